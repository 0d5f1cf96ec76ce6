"""The threshold rule: documents match if their fingerprints or sketches are close enough."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.fingerprinting.blocks import MAX_DISTANCE, probe_blocks
from es_simhash.core.fingerprinting.signatures import blank_signatures, text_signatures
from es_simhash.core.fingerprinting.sketch import key_recall, similarities
from es_simhash.core.format.terms import key_terms, read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Fetch
from es_simhash.core.matching.matcher import ThresholdMatcher
from es_simhash.core.matching.rule import Rule, distances
from es_simhash.core.matching.table import EntryTable, matching_pairs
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
class ThresholdRule(Rule):
    """Each threshold that is set must hold."""

    max_distance: int | None = None
    min_similarity: float | None = None

    reads_texts = False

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

    def warn_if_lossy(self) -> None:
        if self.uses_keys and self.min_similarity and self.min_similarity < DEFAULT_SIMILARITY:
            warnings.warn(
                f"at min_similarity {self.min_similarity:g} the expected recall is "
                f"{key_recall(self.min_similarity):.0%}: only that share of pairs at the threshold "
                f"have a sketch key in common; {DEFAULT_SIMILARITY} or more finds nearly all",
                SimhashWarning,
                stacklevel=2,
            )

    def sign(self, texts: Sequence[str], recipe: str) -> Array:
        return text_signatures(texts, recipe)

    def signatures_from(self, marks: Sequence[Mapping[str, Any]]) -> Array:
        return read_signatures(marks)

    def key_marks(self, signatures: Array) -> list[Json]:
        return [{"keys": " ".join(terms)} for terms in key_terms(signatures["keys"])]

    def terms(self, signatures: Array) -> dict[str, list[str]]:
        return {"keys": key_terms(distinct(signatures["keys"]))} if self.uses_keys else {}

    @property
    def uses_keys(self) -> bool:
        """Whether the sketch keys bring in candidates too."""
        return self.max_distance is None

    @property
    def reach(self) -> int:
        return _BACKSTOP_DISTANCE if self.max_distance is None else self.max_distance

    @property
    def most_terms(self) -> int:
        return max(terms.size for terms in self.probes(blank_signatures(1)))

    def probes(self, signatures: Array) -> tuple[Array, Array]:
        """The blocks and the sketch keys to look up: a row of each for each signature."""
        keys = signatures["keys"]
        blocks = probe_blocks(signatures["fingerprint"], self.reach)
        return blocks, keys if self.uses_keys else keys[:, :0]

    def is_holder(self, marks: Mapping[str, Any]) -> bool:
        return "fingerprint" in marks and not marks.get("duplicate")

    def holds(self, left: Array, right: Array) -> Array:
        found = distances(left, right) <= self.reach
        if self.uses_keys:
            found |= (left["keys"] == right["keys"]).any(axis=1)
        if self.min_similarity is not None:
            found &= similarities(left["sketch"], right["sketch"]) >= self.min_similarity
        found &= super().holds(left, right)
        return found

    def pairs(self, left: Array, right: Array) -> tuple[Array, Array]:
        return matching_pairs(left, right, self) if len(left) > 1 else super().pairs(left, right)

    def with_similarity(self, min_similarity: float) -> "ThresholdRule":
        rule = ThresholdRule(None, min_similarity)
        rule.warn_if_lossy()
        return rule

    def table(self) -> EntryTable:
        return EntryTable(self)

    def matcher(
        self, batch: Entries, texts: Sequence[str], candidates: Entries, fetch: Fetch
    ) -> ThresholdMatcher:
        return ThresholdMatcher(self, batch, candidates)
