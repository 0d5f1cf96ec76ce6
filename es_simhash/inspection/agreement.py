"""How far a rule's verdicts agree with an editor's decisions."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.errors import InputError, SimhashWarning
from es_simhash.files.overrides import read_overrides
from es_simhash.inspection.corpus import Corpus

Decided = str | os.PathLike[str] | Iterable[Override]
"""The decisions, or a file of them."""


def decided_pairs(overrides: Decided) -> list[Override]:
    """The last decision on each pair. A promotion says nothing about a rule."""
    if isinstance(overrides, str | os.PathLike):
        overrides = read_overrides(os.fspath(overrides))
    last = {one.id: one for one in OverrideSet(overrides) if one.action != "promote"}
    if not last:
        raise InputError(
            "the overrides hold no merge or separate; decide some pairs in the console"
        )
    return list(last.values())


class Decisions(NamedTuple):
    positions: Array
    """A row for each pair, with the places of its two documents in a corpus."""
    is_merge: Array

    @classmethod
    def within(cls, corpus: Corpus, overrides: Sequence[Override], required: bool) -> "Decisions":
        places = corpus.positions_of({id for override in overrides for id in override.ids})
        known = [override for override in overrides if all(id in places for id in override.ids)]
        if len(known) < len(overrides):
            lacking = next(id for override in overrides for id in override.ids if id not in places)
            message = (
                f"{len(overrides) - len(known):,} of {len(overrides):,} decisions name a document "
                f"that was not read, first {lacking!r}; check --id-field, --query and --limit"
            )
            if required and not known:
                raise InputError(message)
            warnings.warn(message, SimhashWarning, stacklevel=2)
        positions = np.array([[places[id] for id in one.ids] for one in known], np.intp)
        return cls(positions.reshape(-1, 2), np.array([o.action == "merge" for o in known], bool))

    def only(self, chosen: Array) -> "Decisions":
        return Decisions(self.positions[chosen], self.is_merge[chosen])

    def agreeing(self, matches: Array) -> int:
        return len(self.is_merge) - sum(self.mistakes(matches))

    def mistakes(self, matches: Array) -> tuple[int, int]:
        """How many pairs these matches wrongly put in one story, and how many in two."""
        matches = matches[np.isin(matches["position"], self.positions)]
        keepers = dict(matches[["position", "keeper"]].tolist())
        pairs = self.positions.tolist()
        is_merged = np.array([keepers.get(a, a) == keepers.get(b, b) for a, b in pairs], bool)
        return int((is_merged & ~self.is_merge).sum()), int((~is_merged & self.is_merge).sum())
