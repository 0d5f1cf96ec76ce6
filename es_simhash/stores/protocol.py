"""What a job may ask of a store. `where` is always a filter as built by `core.filters`."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.query import Plan
from es_simhash.core.settings import Settings


class Order(NamedTuple):
    field: str
    descending: bool = False


class Store(Protocol):
    name: str
    target: str
    """The field under which documents hold our marks."""
    is_realtime: bool
    """Whether searches see a write at once, rather than after `refresh`."""

    def settings(self) -> Settings | None:
        """The stored settings, read afresh. None if there are none, or no index yet."""

    def require_installed(self) -> None:
        """Raise `UnsuitableIndexError` unless the index exists and can hold marks."""

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        """Create the index or add what it lacks. If `thorough`, check what is rarely amiss too."""

    def remove_settings(self) -> None: ...

    def require_updatable(self, where: Json) -> None:
        """Raise `UnsuitableIndexError` if rewriting these documents would fail or lose data."""

    def candidates(
        self,
        signatures: Array,
        rule: Rule,
        where: Json,
        *,
        keepers_only: bool = False,
        plan: Plan = "blocks",
    ) -> Iterator[Stored]:
        """Every document that matches a signature, with its marks.

        Others may come too, and some twice. The search is complete, or it raises.
        """

    def scan(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        page_size: int = 500,
    ) -> Generator[Stored, None, None]:
        """Every document, with its marks, version and these fields (None for all).

        Raises `IncompleteSearchError` if it loses its place.
        """

    def fetch(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        limit: int | None = None,
    ) -> list[Stored]:
        """Like `scan`, but quicker for an answer that fits in memory."""

    def get(self, addresses: Sequence[Address]) -> list[Stored | None]:
        """Whole documents as they are this instant, refreshed or not."""

    def count(self, where: Json) -> int: ...

    def tally(self, where: Json, mark: str, limit: int) -> dict[Any, int]:
        """The commonest values of a mark with their counts, commonest first."""

    def write(self, changes: Sequence[Change]) -> list[Outcome]:
        """One outcome a change, in order. No two have one address, so they apply in any order."""

    def transaction(self) -> AbstractContextManager[None]:
        """Keep other writers out, where the store can."""

    def refresh(self, *, patient: bool = True) -> None:
        """Let searches see all that was written. Unless `patient`, try only once."""

    def close(self) -> None: ...
