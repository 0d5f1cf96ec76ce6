"""How many documents other match rules would call duplicates, and what their weakest pairs are.

Judging a sample by itself would hide most duplicates, as a sampled copy's original is rarely in the
sample too. So every document is fingerprinted, and the sample is judged together with the earlier
documents that it matches. The story rule is the exception: what it takes for common text depends on
all the documents, so it judges them all.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, read_content
from es_simhash.core.filters import all_of
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.overrides import Override
from es_simhash.core.records import Record
from es_simhash.core.settings import STORY, Settings, chosen_settings, resolve
from es_simhash.errors import InputError, UsageError
from es_simhash.inspection.agreement import Decided, Decisions, decided_pairs
from es_simhash.inspection.corpus import Corpus, least_similar
from es_simhash.inspection.evidence import Pair
from es_simhash.inspection.learning import Learning, learn
from es_simhash.jobs.scanning import OnProgress
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, Item, take_in
from es_simhash.stores.protocol import Store

_SIMILARITIES = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5)
_DISTANCES = (0, 3, 5, 7, 9, 11)
_ENOUGH_MATCHES = 10
"""A document's keeper is nearly always among the first few documents that it matches."""
_FIRST_STRETCH, _LONGEST_STRETCH = 1 << 10, 1 << 16


@dataclass(frozen=True)
class Threshold:
    """What one match rule would do."""

    min_similarity: float | None
    max_distance: int | None
    is_current: bool
    """Whether this is the rule that was asked for, or else the index's or the default."""
    duplicates: int
    margin: int
    """The 95% sampling error of `duplicates`. Zero if every document was judged."""
    figures_differ: int
    examples: tuple[Pair, ...]
    """The least similar pairs that it accepted."""
    match: str | None = None
    """"story" for the story rule, which has no threshold."""
    wrongly_merged: int = 0
    """Pairs that the editor separated, and that it puts in one story."""
    wrongly_separated: int = 0

    @property
    def mistakes(self) -> int:
        return self.wrongly_merged + self.wrongly_separated


@dataclass(frozen=True)
class Tuning:
    documents: int
    """How many were read. Every count is of these."""
    has_more: bool
    """Whether `limit` left some unread."""
    sampled: int
    no_text: int
    failed: int
    thresholds: tuple[Threshold, ...]
    story: Threshold | None = None
    """The story rule. None for ready fingerprints, which have no text to read."""
    decisions: int = 0
    """How many of the editor's decisions the rules were held against."""
    learning: Learning | None = None
    """The outcome of `save_weights`."""

    @property
    def rules(self) -> tuple[Threshold, ...]:
        return (self.story, *self.thresholds) if self.story else self.thresholds

    @property
    def best(self) -> tuple[Threshold, ...]:
        """The rules that agree with the most decisions. Empty if none were given."""
        fewest = min(rule.mistakes for rule in self.rules)
        return tuple(rule for rule in self.rules if self.decisions and rule.mistakes == fewest)


@dataclass(frozen=True)
class Tuner:
    settings: Settings
    sample: int = 10_000
    limit: int = 1_000_000
    examples: int = 1
    workers: int = 1
    overrides: Decided | None = None
    save_weights: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.save_weights is not None:
            if self.settings.fingerprint_field:
                raise UsageError("weights are learnt from texts; leave out fingerprint_field")
            if (path := Path(self.save_weights)).is_dir() or not path.parent.is_dir():
                raise UsageError(f"cannot save the weights as {path}; name a file in a folder")
        if self.sample < 1 or self.limit < 1 or self.examples < 0:
            raise UsageError(
                "sample and limit are 1 or more and examples 0 or more, "
                f"not {self.sample}, {self.limit} and {self.examples}"
            )

    def on_store(self, store: Store, query: Json | None, on_progress: OnProgress | None) -> Tuning:
        """Reads texts, not marks, so the index needs none and any recipe can be tried."""
        total = min(store.count(all_of(query)), self.limit)

        def items() -> Iterator[Item]:
            for done, stored in enumerate(documents):
                id = stored.address.id
                record = Record(stored.source, origin=f"document {id!r}")
                try:
                    yield Item(id, record, read_content(stored.source, self.settings))
                except InputError as error:
                    yield Item(id, record, Content(), str(error))
                if on_progress and done % 1000 == 0:
                    on_progress(done, max(done, total))

        own = store.overrides() if self.settings.overrides and self.overrides is None else ()
        with closing(store.scan(all_of(query), self.settings.source_fields)) as documents:
            return self.on_items(items(), [one for one in own if one.action != "promote"])

    def on_items(self, items: Iterable[Item], own: Sequence[Override] = ()) -> Tuning:
        """`own` are an index's overrides, which count unless others were given."""
        overrides = own if self.overrides is None else decided_pairs(self.overrides)
        if self.save_weights is not None and not overrides:
            raise UsageError(
                "there are no decisions to learn from; give --overrides, "
                "or an index in which an editor has merged or separated documents"
            )
        items = iter(items)
        batching = Batching(workers=self.workers)
        without_passages = replace(self.settings, match=None)  # which only one rule needs
        with Corpus.of(islice(items, self.limit), without_passages, batching) as corpus:
            has_more = next(items, None) is not None
            if corpus.no_text == len(corpus):
                fields = ", ".join(self.settings.content_fields)
                raise InputError(f"no document has a text in {fields}; check --field")
            size = min(self.sample, len(corpus))
            sample = np.sort(np.random.default_rng(0).choice(len(corpus), size, replace=False))
            is_asked = self.overrides is not None or self.save_weights is not None
            decisions = Decisions.within(corpus, overrides, required=is_asked)
            tried = [self._try(corpus, sample, decisions, rule) for rule in self._rules()]
            return Tuning(
                len(corpus),
                has_more,
                size,
                corpus.no_text,
                corpus.failed,
                thresholds=tuple(rule for rule in tried if not rule.match),
                story=next((rule for rule in tried if rule.match), None),
                decisions=len(decisions.positions),
                learning=self._learn(corpus, decisions),
            )

    def _learn(self, corpus: Corpus, decisions: Decisions) -> Learning | None:
        if self.save_weights is None:
            return None
        learning = learn(corpus, self._story_rule(), decisions)
        Path(self.save_weights).write_text(json.dumps(learning.weights, indent=2) + "\n", "utf-8")
        return learning

    def _story_rule(self) -> Settings:
        return replace(self.settings, match=STORY, min_similarity=None, max_distance=None)

    def _rules(self) -> list[Settings]:
        """By similarity, then by distance, each from strict to loose."""
        current = self.settings
        bare = replace(current, match=None, weights=None, min_similarity=None, max_distance=None)
        rules = {replace(bare, max_distance=distance) for distance in _DISTANCES}
        if not current.fingerprint_field:
            rules |= {replace(bare, min_similarity=similarity) for similarity in _SIMILARITIES}
            rules.add(self._story_rule())
        return sorted(
            rules | {current},
            key=lambda rule: (
                -1 if rule.max_distance is None else rule.max_distance,
                -(rule.min_similarity or 0),
            ),
        )

    def _try(
        self, corpus: Corpus, sample: Array, decisions: Decisions, settings: Settings
    ) -> Threshold:
        if settings.match:
            sample = np.arange(len(corpus))
        judged = _with_context(corpus, np.union1d(sample, decisions.positions), settings.rule)
        matches = corpus.duplicates(judged, settings)
        wrongly_merged, wrongly_separated = decisions.mistakes(matches)
        matches = matches[np.isin(matches["position"], sample)]
        scale = len(corpus) / len(sample)
        return Threshold(
            settings.min_similarity,
            settings.max_distance,
            is_current=settings == self.settings,
            duplicates=round(scale * len(matches)),
            margin=_margin(len(matches), len(sample), len(corpus)),
            figures_differ=round(scale * int(matches["figures_differ"].sum())),
            examples=tuple(corpus.pair(m, settings) for m in least_similar(matches, self.examples)),
            match=settings.match,
            wrongly_merged=wrongly_merged,
            wrongly_separated=wrongly_separated,
        )


def tune(
    documents: Documents,
    *,
    sample: int = Tuner.sample,
    limit: int = Tuner.limit,
    examples: int = Tuner.examples,
    workers: int = 1,
    id_field: str = DEFAULT_ID_FIELD,
    overrides: Decided | None = None,
    save_weights: str | PathLike[str] | None = None,
    **settings: Any,
) -> Tuning:
    """What a range of match rules would do. `settings` are those that `Index` takes.

    It reads up to `limit` documents. If they fit the `sample`, the counts are exactly `dedup`'s.
    Given an editor's `overrides`, or the path of their file, `best` has the rules that agree most.
    `save_weights` then fits the story rule to them, and names the file to write for `weights`.
    """
    resolved = resolve(chosen_settings(**settings))
    tuner = Tuner(resolved, sample, limit, examples, workers, overrides, save_weights)
    return tuner.on_items(take_in(documents, tuner.settings, id_field))


def _with_context(corpus: Corpus, sample: Array, rule: Rule) -> Array:
    """The sample, its possible keepers, and the documents that could stop those being keepers."""
    if len(sample) == len(corpus):
        return sample
    keepers = np.setdiff1d(_earlier_matches(corpus, sample, rule), sample)
    return np.unique(np.concatenate([sample, keepers, _earlier_matches(corpus, keepers, rule)]))


def _earlier_matches(corpus: Corpus, positions: Array, rule: Rule) -> Array:
    """Stretches start short, so the copies of a huge group have enough before their pairs cost."""
    found = [np.empty(0, np.intp)]
    counts = np.zeros(len(positions), np.intp)
    signatures = corpus.signatures(positions)
    start, length = 0, _FIRST_STRETCH
    while len(seekers := np.flatnonzero((counts < _ENOUGH_MATCHES) & (positions > start))):
        stretch = corpus.signatures(slice(start, start + length))
        which, rows = rule.pairs(signatures[seekers], stretch)
        rank = np.arange(len(which)) - np.searchsorted(which, which)
        which, rows = seekers[which], rows + start
        wanted = (rows < positions[which]) & (counts[which] + rank < _ENOUGH_MATCHES)
        found.append(rows[wanted])
        counts += np.bincount(which[wanted], minlength=len(positions))
        start, length = start + length, min(2 * length, _LONGEST_STRETCH)
    return np.concatenate(found)


def _margin(hits: int, sampled: int, documents: int) -> int:
    """Agresti and Coull's, which is above zero for no hits, narrowed for a finite whole."""
    share = (hits + 2) / (sampled + 4)
    variance = share * (1 - share) / (sampled + 4) * (1 - sampled / documents)
    return math.ceil(1.96 * math.sqrt(variance) * documents)
