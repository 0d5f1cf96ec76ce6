"""What a job may ask of a store. `where` is always a filter as built by `core.filters`."""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.query import Plan
from es_simhash.core.settings import Settings

T = TypeVar("T")


class Order(NamedTuple):
    field: str
    descending: bool = False


AS_WRITTEN = Order("_seq_no")
"""A server knows this order within each shard only."""


@dataclass
class Turn:
    """A stretch of time in which no other writer that takes turns may write."""

    shows_every_write: bool
    """Whether searches see all that was written before it, our own writes too."""
    is_transaction: bool = False
    """Whether an error takes back all that was written in it."""
    was_overrun: bool = False
    """Known at its end: we took so long that another writer may have begun."""
    send: Callable[[Callable[[], list[Outcome]]], list[Outcome]] = lambda write: write()
    """Runs a write, so that the turn does not end while the write may still be applied."""


class Background(Protocol):
    """Runs a task beside the caller. A store starts no thread of its own."""

    def __call__(self, task: Callable[[], T]) -> Future[T]: ...


class Store(Protocol):
    name: str
    target: str
    """The field under which documents hold our marks."""
    update_side_effects: str | None
    """What the user should know before documents are updated in place."""

    def settings(self) -> Settings | None:
        """The stored settings, read afresh. None if there are none, or no index yet."""

    def require_installed(self) -> None:
        """Raise `UnsuitableIndexError` unless the index exists and can hold marks."""

    def keeps(self, fields: Sequence[str]) -> bool:
        """Whether these fields can be read back from a stored document."""

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        """Create the index or add what it lacks. If `thorough`, check what is rarely amiss too."""

    def remove_settings(self) -> None: ...

    def overrides(self) -> OverrideSet:
        """Editors' decisions, read afresh."""

    def change_overrides(
        self, added: Sequence[Override] = (), removed: Sequence[Override] = ()
    ) -> None:
        """The stored settings must have a key for them. One with a known id replaces the old."""

    def indices(self) -> dict[str, bool]:
        """The concrete indices behind the name, each with whether it takes writes."""

    def can_update(self, index: str) -> bool:
        """Whether the marks of this concrete index's documents can be changed without harm."""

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
        ids: Collection[str] = (),
    ) -> Iterator[Stored]:
        """Every document that matches a signature, or has one of the `ids`, with its marks.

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

    def addresses(
        self, where: Json, order: Sequence[Order], page_size: int
    ) -> Generator[Address, None, None]:
        """Like `scan` and in the same order, but it reads no document."""

    def get(
        self, addresses: Sequence[Address], fields: Sequence[str] | None = None
    ) -> list[Stored | None]:
        """Documents as they are this instant, refreshed or not."""

    def count(self, where: Json) -> int: ...

    def tally(self, where: Json, mark: str, limit: int) -> dict[Any, int]:
        """The commonest values of a mark with their counts, commonest first."""

    def parents(self, documents: Sequence[Stored]) -> set[Address]:
        """Those of these whole documents that others may depend on, as on a join parent."""

    def write(
        self, changes: Sequence[Change], background: Background | None = None
    ) -> list[Outcome]:
        """One outcome a change, in order. No two have one address, so they apply in any order.

        With `background`, the store may send two requests at once.
        """

    def exclusive(self, background: Background) -> AbstractContextManager[Turn | None]:
        """Wait for our turn among the writers. Gives None at once if they do not take turns."""

    def refresh(self, *, patient: bool = True) -> None:
        """Let searches see all that was written. Unless `patient`, try only once."""

    def close(self) -> None: ...
