"""Fits the story rule's weights to an editor's decisions, and checks that it helped."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.story.fitting import fit, measured, released_scales
from es_simhash.core.story.holders import MOST_HOLDERS
from es_simhash.core.story.model import COMMON, THRESHOLD, checked_weights, model_of
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.signatures import with_passages
from es_simhash.inspection.agreement import Decisions
from es_simhash.inspection.corpus import Corpus

_FOLDS = 5
_PENALTY = 1.0
_SAMPLED, _UNDECIDED_IMPORTANCE = 2000, 15
"""Editors mostly mark mistakes, and often of one kind only. So the undecided pairs of a sample keep
their verdicts, and count for so many decisions in all."""
_AT_ONCE = 5000


@dataclass(frozen=True)
class Learning:
    weights: Json
    """The learnt ones, or those that it began with if they were better."""
    before: int
    """With how many decisions the story rule agreed."""
    after: int
    """The same, each judged by weights that were fitted without it."""
    is_changed: bool


def learn(corpus: Corpus, settings: Settings, decisions: Decisions) -> Learning:
    """Agreement is that of the whole rule, so the documents are judged anew for every fold."""

    def judged(weights: Json | None, some: Decisions) -> Array:
        so_far = np.arange(some.positions.max() + 1)  # later documents change no verdict
        return corpus.duplicates(so_far, replace(settings, weights=weights))

    matches = judged(settings.weights, decisions)
    before, examples = decisions.agreeing(matches), _Examples(corpus, settings, decisions, matches)
    # Dealt out in turn, so that each fold has both kinds of decision.
    folds = decisions.is_merge.argsort(kind="stable").argsort() % _FOLDS
    after = 0
    for fold in range(folds.max() + 1):
        unseen = decisions.only(folds == fold)
        after += unseen.agreeing(judged(examples.fitted(folds != fold), unseen))
    learnt = examples.fitted(folds >= 0)
    if after >= before and decisions.agreeing(judged(learnt, decisions)) > before:
        return Learning(learnt, before, after, is_changed=True)
    return Learning(checked_weights(examples.start.tests), before, after, is_changed=False)


class _Examples:
    """The decided pairs, and then a sample of documents, each with its closest earlier keeper."""

    def __init__(
        self, corpus: Corpus, settings: Settings, decisions: Decisions, matches: Array
    ) -> None:
        self.start = start = model_of(settings.weights)
        decided = np.sort(decisions.positions, axis=1)
        keepers = np.arange(decided.max() + 1)
        keepers[matches["position"]] = matches["keeper"]
        others = np.setdiff1d(np.arange(len(keepers)), decided)
        laters = np.append(decided[:, 1], np.random.default_rng(0).permutation(others)[:_SAMPLED])
        signatures = _signatures(corpus, laters)
        postings = _postings(corpus, np.unique(keepers), laters, signatures, settings)
        closest = [*decided[:, 0], *map(_closest, postings[len(decided) :])]
        rows = np.flatnonzero(np.array(closest) >= 0)
        earliers = np.array(closest)[rows]
        texts = list(zip(corpus.texts(earliers), corpus.texts(laters[rows]), strict=True))

        readings = read_pairs(texts, start, signatures[rows])
        holders = [
            [len(postings[row][bin] - {keeper}) for bin in reading.shared_bins]
            for row, keeper, reading in zip(rows, keepers[earliers].tolist(), readings, strict=True)
        ]
        read = list(zip(readings, holders, strict=True))
        self._measures = measured(texts) | {COMMON: np.array([r.commonness(h) for r, h in read])}
        self._is_same = np.array([r.chance(start, h) >= THRESHOLD for r, h in read])
        self._is_same[: len(decided)] = decisions.is_merge
        self._is_weighed = np.array([not (r.is_identical or r.objection) for r in readings])

    def fitted(self, chosen: Array) -> Json:
        """On those of the decisions."""
        importance = 1.0 * self._is_weighed
        importance[: len(chosen)] *= chosen
        undecided = importance[len(chosen) :]
        undecided *= _UNDECIDED_IMPORTANCE / max(undecided.sum(), 4 * _UNDECIDED_IMPORTANCE)
        examples = self._measures, self._is_same, importance
        return checked_weights(fit(self.start, released_scales(), *examples, _PENALTY).tests)


def _signatures(corpus: Corpus, positions: Array) -> Array:
    return with_passages(corpus.signatures(positions), corpus.texts(positions))


def _postings(
    corpus: Corpus, keepers: Array, positions: Array, signatures: Array, settings: Settings
) -> list[list[set[int]]]:
    """For each key of each of these documents, the earlier keepers that held it when it came."""
    wanted = signatures["passages"] ^ signatures["scope"][:, None]
    parts = []
    for start in range(0, len(keepers), _AT_ONCE):
        theirs = _signatures(corpus, some := keepers[start : start + _AT_ONCE])
        keys = theirs["passages"] ^ theirs["scope"][:, None]
        rows, bins = np.nonzero(np.isin(keys, wanted) & (theirs["passages"] != 0))
        parts.append((keys[rows, bins], some[rows], theirs["time"][rows]))
    keys, holders, times = map(np.concatenate, zip(*parts, strict=True))
    order, within = keys.argsort(kind="stable"), settings.rule.within_ms
    starts, ends = (keys[order].searchsorted(wanted, side).tolist() for side in ("left", "right"))

    def held(row: int, start: int, end: int) -> set[int]:
        at = order[start:end]
        at = at[holders[at] < positions[row]]
        if within is not None:
            at = at[np.abs(times[at] - signatures["time"][row]) <= within]
        return set(holders[at[:MOST_HOLDERS]].tolist())

    return [
        [held(row, *span) for span in zip(starts[row], ends[row], strict=True)]
        for row in range(len(positions))
    ]


def _closest(postings: list[set[int]]) -> int:
    """The keeper with the most of these keys, or -1."""
    counts = Counter(keeper for holders in postings for keeper in sorted(holders))
    return max(counts, key=counts.__getitem__, default=-1)
