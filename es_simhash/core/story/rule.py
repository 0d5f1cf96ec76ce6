"""The story rule: candidates are found by passage keys, and their texts are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.format.terms import passage_marks, passage_terms, read_story_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Fetch
from es_simhash.core.matching.rule import Matcher, Rule, Table
from es_simhash.core.story.matcher import StoryMatcher
from es_simhash.core.story.model import Model, released_model
from es_simhash.core.story.passages import SAMPLED
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.signatures import with_passages
from es_simhash.core.story.table import PassageTable
from es_simhash.core.verdicts import Relation

_RESERVED_KEYS = 24
"""Few duplicates ever need their keys, so they hold fewer than a keeper, to spare the disk."""


@dataclass(frozen=True)
class StoryRule(Rule):
    model: Model = field(default_factory=released_model)
    searched: str = "passages"
    """The mark in which candidates are looked up."""

    reads_texts = True

    def sign(self, texts: Sequence[str], recipe: str) -> Array:
        return with_passages(text_signatures(texts, recipe), texts)

    def signatures_from(self, marks: Sequence[Mapping[str, Any]]) -> Array:
        return read_story_signatures(marks)

    def key_marks(self, signatures: Array) -> list[Json]:
        first = signatures.copy()
        first["passages"][np.cumsum(first["passages"] != 0, axis=1) > _RESERVED_KEYS] = 0
        return [{"reserve": terms} for terms in passage_marks(first)]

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
        """A duplicate is one if it stands for its wording."""
        return "passages" in marks

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        return [reading.relation for reading in read_pairs(pairs, self.model)]

    def table(self) -> PassageTable:
        return PassageTable(self)

    def matcher(
        self, batch: Entries, texts: Sequence[str], candidates: Entries, fetch: Fetch
    ) -> Matcher:
        return StoryMatcher(self, self.model, batch, texts, candidates, fetch)

    def as_keepers(self, batch: Entries, table: Table) -> Entries:
        matcher = self.matcher(batch, (), table.matching(batch.signatures), lambda _: ())
        for position, keeper in enumerate(batch.members):
            matcher.store(position, None, str(keeper.identity))
        return matcher.holders()
