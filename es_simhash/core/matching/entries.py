"""What a matcher knows of a document: of a keeper, a duplicate or a query alike."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import blank_signatures
from es_simhash.core.verdicts import Relation


class Entry(NamedTuple):
    id: str
    identity: Hashable
    """Equal for two versions of one document, and for nothing else."""
    group: str = ""
    relation: Relation | None = None
    """Set if it is no keeper but a duplicate, which the story rule remembers for its wording."""
    digest: str = ""


class Link(NamedTuple):
    """The keeper that a document duplicates, and how closely."""

    keeper: Entry
    distance: int
    similarity: float | None
    figures_differ: bool | None
    relation: Relation | None = None


Fetch = Callable[[list[Entry]], Sequence[str | None]]
"""Gives the texts of stored keepers, and None for one that is gone."""


class Entries(NamedTuple):
    """Some documents, and their signatures in the same order."""

    members: list[Entry]
    signatures: Array

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        parts = [part for part in parts if part.members] or [cls([], blank_signatures(0))]
        if len(parts) == 1:
            return parts[0]
        members = [keeper for part in parts for keeper in part.members]
        arrays = [part.signatures for part in parts]
        # Given the type, NumPy does not work it out field by field.
        return cls(members, np.concatenate(arrays, dtype=arrays[0].dtype))

    def only(self, positions: list[int]) -> "Entries":
        return Entries([self.members[at] for at in positions], self.signatures[positions])
