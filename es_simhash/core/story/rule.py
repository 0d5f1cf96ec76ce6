"""The story rule: candidates are found by passage keys, and their texts are read."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.fingerprinting.sketch import pairs_reaching, similarities
from es_simhash.core.format.terms import (
    passage_marks,
    passage_terms,
    read_story_signatures,
    spare_key_marks,
)
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Fetch
from es_simhash.core.matching.rule import Matcher, Rule, Table
from es_simhash.core.matching.threshold import ThresholdRule
from es_simhash.core.story.matcher import StoryMatcher
from es_simhash.core.story.model import Model, released_model
from es_simhash.core.story.passages import SAMPLED
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.signatures import with_passages
from es_simhash.core.story.table import PassageTable
from es_simhash.core.story.unjudged import MatcherWithUnjudged, unjudged_among
from es_simhash.core.verdicts import Relation

_RESERVED_KEYS = 24
"""Few duplicates ever need their keys, so they hold fewer than a keeper, to spare the disk."""


@dataclass(frozen=True)
class StoryRule(Rule):
    model: Model = field(default_factory=released_model)
    searched: str = "passages"
    """The mark in which candidates are looked up."""
    executor: Executor | None = field(default=None, compare=False)

    reads_texts = True

    def sign(self, texts: Sequence[str], recipe: str) -> Array:
        return with_passages(text_signatures(texts, recipe), texts)

    def signatures_from(self, marks: Sequence[Mapping[str, Any]]) -> Array:
        return read_story_signatures(marks)

    def key_marks(self, signatures: Array) -> list[Json]:
        first = signatures.copy()
        first["passages"][np.cumsum(first["passages"] != 0, axis=1) > _RESERVED_KEYS] = 0
        spare, reserves = spare_key_marks(first), enumerate(passage_marks(first))
        return [{"reserve": terms, **spare.get(position, {})} for position, terms in reserves]

    def terms(self, signatures: Array) -> dict[str, list[str]]:
        return {self.searched: passage_terms(signatures)}

    @property
    def reach(self) -> None:
        return None

    @property
    def most_terms(self) -> int:
        return SAMPLED + 1

    @property
    def among_duplicates(self) -> "StoryRule":
        return replace(self, searched="reserve")

    def is_holder(self, marks: Mapping[str, Any]) -> bool:
        """A duplicate is one if it stands for its wording, and so is one from `index_fields`."""
        return "passages" in marks or ("keys" in marks and not marks.get("duplicate"))

    def with_similarity(self, min_similarity: float) -> ThresholdRule:
        rule = _SimilarStories(None, min_similarity)
        rule.warn_if_lossy()
        return rule

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        return [reading.relation for reading in read_pairs(pairs, self.model)]

    def helped_by(self, executor: Executor) -> "StoryRule":
        return replace(self, executor=executor)

    def table(self) -> PassageTable:
        return PassageTable(self)

    def matcher(
        self, batch: Entries, texts: Sequence[str], candidates: Entries, fetch: Fetch
    ) -> Matcher:
        if unjudged_among(candidates):
            return MatcherWithUnjudged(self, self.model, batch, texts, candidates, fetch)
        return StoryMatcher(self, self.model, batch, texts, candidates, fetch, self.executor)

    def as_keepers(self, batch: Entries, table: Table) -> Entries:
        matcher = StoryMatcher(
            self, self.model, batch, (), table.matching(batch.signatures), lambda _: ()
        )
        for position, keeper in enumerate(batch.members):
            matcher.store(position, None, str(keeper.identity))
        return matcher.holders()


class _SimilarStories(ThresholdRule):
    """Searches by similarity among documents that hold passage keys in place of sketch keys."""

    def sign(self, texts: Sequence[str], recipe: str) -> Array:
        return StoryRule().sign(texts, recipe)

    def terms(self, signatures: Array) -> dict[str, list[str]]:
        passages = passage_terms(signatures)
        return super().terms(signatures) | {"passages": passages, "reserve": passages}

    @property
    def most_terms(self) -> int:
        return SAMPLED + 1

    def holds(self, left: Array, right: Array) -> Array:
        found: Array = similarities(left["sketch"], right["sketch"]) >= (self.min_similarity or 0)
        found &= Rule.holds(self, left, right)
        return found

    def pairs(self, left: Array, right: Array) -> tuple[Array, Array]:
        if not len(right):
            return Rule.pairs(self, left, right)
        rows, columns = pairs_reaching(left["sketch"], right["sketch"], self.min_similarity or 0)
        found = self.holds(left.take(rows), right.take(columns))
        return rows[found], columns[found]
