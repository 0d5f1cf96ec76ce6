"""Reads pairs of texts: whether they tell one story, how they are related, and why."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.measures import Findings, measure
from es_simhash.core.story.model import Model
from es_simhash.core.story.pairs import MOST_PAIRS, Pairs
from es_simhash.core.story.passages import PASSAGE, PHRASE_KEY, SAMPLED, wording_keys
from es_simhash.core.verdicts import Relation

_CHUNK_CHARACTERS = 200_000
_LEAST_SHARE = 0.35
"""Of the shorter text. The model has seen no pair with much less in common."""


class Reading(NamedTuple):
    """What two texts say of each other. A is the keeper, and B the later document."""

    is_identical: bool
    relation: Relation
    """Of B to A. It is `longer` whenever B has substantial text that A lacks."""
    share_of_a: float
    share_of_b: float
    figure_conflicts: int
    name_conflicts: int
    margins: list[float]
    shared_bins: list[int]
    """Those of B's passage keys that lie in the shared text."""
    best_chance: float
    """That it is one story, if no other story has the shared text."""

    def chance(self, model: Model, holders: Sequence[int] = ()) -> float:
        """That it is one story. `holders` has the number of other stories for each shared key."""
        if self.is_identical or not self.best_chance:
            return self.best_chance
        return model.chance(self.margins, commonness(holders))


def commonness(holders: Sequence[int]) -> float:
    return sum(map(math.log1p, holders)) / (len(holders) + 1)


def read_pairs(
    texts: Sequence[tuple[str, str]], model: Model, signatures: Array | None = None
) -> list[Reading]:
    """One reading a pair. With the signature of each B, it says which keys are shared."""
    readings: list[Reading] = []
    for pairs in chunks_of_pairs(texts):
        found = measure(pairs)
        wordings = wording_keys(pairs.words).reshape(-1, 2)
        is_identical = (wordings[:, 0] == wordings[:, 1]) & (wordings[:, 0] != 0)
        has_more = found.has_more & ~is_identical[:, None]
        rows = slice(len(readings), len(readings) + len(wordings))
        margins = model.margins(found.measures)
        chances = model.chances(margins) * (found.shares.max(axis=1) >= _LEAST_SHARE)
        columns = (
            is_identical,
            np.select([has_more[:, 1], has_more[:, 0]], ["longer", "shorter"], "copy"),
            *np.where(is_identical, 1, found.shares.T),
            found.figure_conflicts.astype(int),
            found.name_conflicts.astype(int),
            margins,
        )
        if signatures is None:
            bins: list[list[int]] = [[] for _ in margins]
        else:
            bins = _shared_bins(pairs, found, signatures[rows])
        best = np.where(is_identical, 1, chances).tolist()
        readings += map(Reading, *(column.tolist() for column in columns), bins, best)
    return readings


def chunks_of_pairs(texts: Sequence[tuple[str, str]]) -> Iterator[Pairs]:
    chunk: list[str] = []
    characters = 0
    for number, pair in enumerate(texts, 1):
        chunk += pair
        characters += len(pair[0]) + len(pair[1])
        if characters >= _CHUNK_CHARACTERS or len(chunk) == 2 * MOST_PAIRS or number == len(texts):
            yield Pairs(chunk)
            chunk, characters = [], 0


def _shared_bins(pairs: Pairs, found: Findings, signatures: Array) -> list[list[int]]:
    bounds, places, keys = pairs.words.bounds, signatures["places"], signatures["passages"]
    at = (bounds[1::2, None] + places)[..., None] + np.arange(PASSAGE[0])
    at = np.minimum(at, bounds[2::2, None, None] - 1)
    # Any phrase is common, so only passages can tell that a text is.
    counts = np.append(found.shared, False)[at].all(axis=2) & (keys != 0) & (keys & PHRASE_KEY == 0)
    return [list(compress(range(SAMPLED), row)) for row in counts.tolist()]
