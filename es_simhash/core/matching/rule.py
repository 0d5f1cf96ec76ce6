"""What every match rule can do. The two rules are `ThresholdRule` and `StoryRule`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.sketch import similarities
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Fetch, Link
from es_simhash.core.verdicts import Relation


class Table(Protocol):
    """Holds in memory the documents that later ones are judged against."""

    def add(self, holders: Entries, /) -> None: ...

    def matching(self, signatures: Array) -> Entries:
        """At least those that have a bearing on the verdict of one of these signatures."""


class Matcher(Protocol):
    """Serves one batch. Ask for each position's `closest` keeper in order, and `store` it."""

    def closest(self, position: int) -> Link | None:
        """The best match among those that are keepers by now. No document is its own keeper."""

    def store(self, position: int, link: Link | None, group: str = "", kept: bool = True) -> bool:
        """Let the document replace its earlier version. Returns whether the holders changed."""

    def related(self, position: int) -> Iterator[Hashable]:
        """The earlier documents that have a bearing on this one's verdict, or it on theirs."""

    def positions(self) -> Iterable[int]:
        """Those to ask for and store. Any others are keepers that nothing in the batch matches."""

    def holders(self) -> Entries:
        """Those of the batch that belong in a `Table`, once all have been stored."""

    def held_marks(self) -> Iterable[tuple[int, Json]]:
        """The positions whose keys depend on their verdict, each with the marks for those keys."""


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """When one document is a near-duplicate of another. Under any rule, all limits must hold."""

    same_figures: bool = False
    same_scope: bool = False
    within_ms: int | None = None

    reads_texts: ClassVar[bool]
    """Whether a match takes the texts. Signatures alone then show only that there may be one."""

    @abstractmethod
    def sign(self, texts: Sequence[str], recipe: str) -> Array:
        """One signature a text. Scope and time are left for the caller to fill in."""

    @abstractmethod
    def signatures_from(self, marks: Sequence[Mapping[str, Any]]) -> Array:
        """The signatures of stored documents."""

    @abstractmethod
    def key_marks(self, signatures: Array) -> list[Json]:
        """The marks by whose terms each document can be looked up, whatever its verdict."""

    @abstractmethod
    def terms(self, signatures: Array) -> dict[str, list[str]]:
        """For each mark, the terms that make a stored document a candidate."""

    @property
    @abstractmethod
    def reach(self) -> int | None:
        """Every document within this many bits is a candidate too."""

    @property
    @abstractmethod
    def most_terms(self) -> int:
        """How many terms of one mark the look-up of one signature can have."""

    @property
    def among_duplicates(self) -> "Rule":
        """The same rule, with the look-up that finds duplicates."""
        return self

    @abstractmethod
    def is_holder(self, marks: Mapping[str, Any]) -> bool:
        """Whether later documents are judged against one with these marks."""

    def holds(self, left: Array, right: Array) -> Array:
        """For each pair of signatures, whether they match, as far as signatures can show."""
        found: Array = left["has_fingerprint"] & right["has_fingerprint"]
        if self.same_figures:
            found &= left["figures"] == right["figures"]
        if self.same_scope:
            found &= left["scope"] == right["scope"]
        if self.within_ms is not None:
            found &= np.abs(left["time"] - right["time"]) <= self.within_ms
        return found

    def pairs(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Every (position in `left`, position in `right`) for which the rule `holds`."""
        rows, columns = np.indices((len(left), len(right))).reshape(2, -1)
        found = self.holds(left.take(rows), right.take(columns))
        return rows[found], columns[found]

    @abstractmethod
    def with_similarity(self, min_similarity: float) -> "Rule":
        """The rule for a search by similarity alone, in an index that this one has judged."""

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        """For each keeper's text and its duplicate's, what the second is to the first."""
        return [None] * len(pairs)

    def helped_by(self, executor: Executor) -> "Rule":
        """The same rule, whose matchers may hand work to other processes."""
        return self

    @abstractmethod
    def table(self) -> Table:
        """An empty one."""

    @abstractmethod
    def matcher(
        self, batch: Entries, texts: Sequence[str], candidates: Entries, fetch: Fetch
    ) -> Matcher:
        """`fetch` is called only by a rule that reads texts, for the few that it needs.

        If it raises, the same position can be asked for again.
        """

    def as_keepers(self, batch: Entries, table: Table) -> Entries:
        """What to add to the table to make keepers of all these, whatever they match."""
        return batch


def distances(left: Array, right: Array) -> Array:
    """The Hamming distance of each pair of signatures."""
    counts: Array = np.bitwise_count(left["fingerprint"] ^ right["fingerprint"])
    return counts


def evidence(left: Array, right: Array) -> list[tuple[int, float | None, bool | None]]:
    """For each pair: distance, similarity and whether figures differ. The last two need texts."""
    has_texts = left["has_sketch"] & right["has_sketch"]
    if not has_texts.any():
        return [(distance, None, None) for distance in distances(left, right).tolist()]
    columns = zip(
        distances(left, right).tolist(),
        similarities(left["sketch"], right["sketch"]).tolist(),
        (left["figures"] != right["figures"]).tolist(),
        has_texts.tolist(),
        strict=True,
    )
    return [(d, s, f) if known else (d, None, None) for d, s, f, known in columns]
