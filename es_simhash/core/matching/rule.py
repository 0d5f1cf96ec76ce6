"""The match rule: when one document is a near-duplicate of another."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.blocks import MAX_DISTANCE, probe_blocks
from es_simhash.core.fingerprinting.sketch import key_recall, similarities
from es_simhash.errors import SimhashWarning, UsageError

DEFAULT_SIMILARITY = 0.7
BARE_DISTANCE = 7
"""The default where there is a fingerprint but no text."""
NEEDS_TEXT = (
    "a bare fingerprint has no sketch and no figures, so min_similarity and same_figures cannot "
    "apply; use max_distance, or give the text"
)
_BACKSTOP_DISTANCE = 3
"""Texts this close are candidates even if they share no sketch key."""


@dataclass(frozen=True)
class Rule:
    """Either `is_story` or a threshold is set, and all that is set must hold."""

    max_distance: int | None = None
    min_similarity: float | None = None
    same_figures: bool = False
    same_scope: bool = False
    within_ms: int | None = None
    is_story: bool = False
    """Whether the texts are read, by `core.story`. Signatures alone then show no match."""
    uses_reserve: bool = False
    """Whether a story's candidates are found by the keys that duplicates hold in reserve."""

    def __post_init__(self) -> None:
        distance, similarity = self.max_distance, self.min_similarity
        if distance is not None and not (isinstance(distance, Integral) and distance >= 0):
            raise UsageError(
                f"max_distance is a number of bits, 0 to {MAX_DISTANCE}, not {distance!r}"
            )
        if distance is not None and distance > MAX_DISTANCE:
            raise UsageError(
                f"max_distance {distance} is more than {MAX_DISTANCE}, the most that the stored "
                "blocks can search without missing a match; use min_similarity for looser matches"
            )
        if similarity is not None and not (isinstance(similarity, Real) and 0 < similarity <= 1):
            raise UsageError(f"min_similarity is above 0 and at most 1, not {similarity!r}")

    @property
    def uses_keys(self) -> bool:
        """Whether the sketch keys bring in candidates too."""
        return self.max_distance is None

    @property
    def reach(self) -> int:
        """Every document within this many bits is a candidate."""
        return _BACKSTOP_DISTANCE if self.max_distance is None else self.max_distance

    def probes(self, signatures: Array) -> tuple[Array, Array]:
        """The blocks and the sketch keys to look up: a row of each for each signature."""
        keys = signatures["keys"]
        blocks = probe_blocks(signatures["fingerprint"], self.reach)
        return blocks, keys if self.uses_keys else keys[:, :0]

    def holds(self, left: Array, right: Array) -> Array:
        """For each pair of signatures, whether they match. Of a story, only whether they may."""
        found = distances(left, right) <= self.reach
        if self.is_story:
            found[:] = True
        elif self.uses_keys:
            found |= (left["keys"] == right["keys"]).any(axis=1)
        found &= left["has_fingerprint"] & right["has_fingerprint"]
        if self.min_similarity is not None:
            found &= similarities(left["sketch"], right["sketch"]) >= self.min_similarity
        if self.same_figures:
            found &= left["figures"] == right["figures"]
        if self.same_scope:
            found &= left["scope"] == right["scope"]
        if self.within_ms is not None:
            found &= np.abs(left["time"] - right["time"]) <= self.within_ms
        return found

    def warn_if_lossy(self) -> None:
        if self.uses_keys and self.min_similarity and self.min_similarity < DEFAULT_SIMILARITY:
            warnings.warn(
                f"at min_similarity {self.min_similarity:g} the expected recall is "
                f"{key_recall(self.min_similarity):.0%}: only that share of pairs at the threshold "
                f"have a sketch key in common; {DEFAULT_SIMILARITY} or more finds nearly all",
                SimhashWarning,
                stacklevel=2,
            )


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
