"""The numbers by which the story rule weighs a pair of texts. docs/stories.md explains them."""

from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, bounds_of
from es_simhash.core.story.alignment import Alignment, align
from es_simhash.core.story.layout import Layout, layout_of
from es_simhash.core.story.pairs import WEIGHT_OF_WORD, Pairs

_LEAD = 60
_FIRST_WORDS = 4
_TOPIC_LETTERS = 6
"""Shorter words are mostly grammar, which any two texts share."""
_EXACT_DIGITS = 4
_SUBSTANTIAL_STRETCH, _SUBSTANTIAL_TOTAL, _FEW_WORDS = 12, 30, 5


class Findings(NamedTuple):
    """A value or a row of two for each pair."""

    measures: dict[str, Array]
    shares: Array
    """How much of each text is in the other."""
    has_more: Array
    """Whether each text has substantial text that the other lacks."""
    figure_conflicts: Array
    name_conflicts: Array
    shared: Array
    """The mask of the shared words."""


def measure(pairs: Pairs) -> Findings:
    layout = layout_of(pairs)
    aligned = align(pairs, layout.is_capital)
    shared, new, words = aligned.shared, aligned.new, pairs.words
    once = ~aligned.repeated

    def length(mask: Array) -> Array:
        return pairs.length(mask & once)

    def in_both(mask: Array) -> Array:
        return _least(length(mask))

    lengths, whole_lengths = length(once), pairs.length(np.ones(pairs.size, bool))
    rows, shorter = np.arange(len(lengths)), lengths.argmin(axis=1)
    of_shorter, of_longer = (rows, shorter), (rows, 1 - shorter)
    short, long = np.maximum(lengths[of_shorter], 1), np.maximum(lengths[of_longer], 1)
    shared_lengths = length(shared)

    sentence, own_sentence = _sentences(pairs, layout, shared | aligned.respelt)
    own_sentences = length(own_sentence)
    lead = pairs.opening(_LEAD, sentence & once)
    before = _before_first(pairs, aligned.in_passage)
    unquoted = ~layout.is_quoted
    letters = np.diff(words.offsets)
    own_topic = (words.is_character | (letters >= _TOPIC_LETTERS)) & ~aligned.figure & ~shared
    echoes = (length(own_topic & aligned.seen) + 1) / (length(own_topic) + 5)

    figure_conflicts = _least(pairs.count(aligned.figure_conflict))
    far_conflicts = _least(pairs.count(aligned.far_conflict))
    agreeing = _least(pairs.count(aligned.figure & ~aligned.lone_figure))
    exact = words.is_figure & (letters >= _EXACT_DIGITS) & ~_is_year(pairs, letters)
    name_conflicts = _least(pairs.count(aligned.name_conflict))
    measures = {
        "shared": (
            (length(shared & unquoted) + shared_lengths / 9)
            / np.maximum(length(unquoted) + lengths / 9, 1)
        )[of_shorter],
        "shared_passages": length(aligned.in_passage)[of_shorter] / short,
        "shared_of_longer": shared_lengths[of_longer] / long,
        "shared_sentences": in_both(shared & sentence) / (_least(shared_lengths) + 1),
        "respelt": in_both(aligned.respelt) / short,
        "brevity": 1 / np.sqrt(short),
        "growth": np.log(long / short - 0.97),
        "added": np.log1p((lengths - shared_lengths)[of_longer]),
        "prose": length(sentence)[of_shorter] / short,
        "repeats": (1 - lengths / np.maximum(whole_lengths, 1))[of_shorter],
        "figure_conflicts": np.sqrt(figure_conflicts / short),
        "far_conflicts": far_conflicts / (far_conflicts + agreeing + 1),
        "exact_figures": _least(pairs.count(exact & aligned.seen))
        / (_least(pairs.count(exact)) + 1),
        "name_conflicts": np.sqrt(name_conflicts / short),
        "new_names": np.minimum(in_both(aligned.name), 3) / np.sqrt(short),
        "new_words": np.sqrt(in_both(new) / short),
        "recurring_words": np.log1p(in_both(aligned.recurring)),
        "first_names": np.log1p(_least(pairs.count(aligned.name & pairs.opening(_FIRST_WORDS)))),
        "new_lead": _least(length(lead & new) / (length(lead) + 2)),
        "new_openings": np.log1p(in_both(before & new & sentence)),
        "own_sentences": np.log1p(_least(own_sentences)),
        "surplus": np.log1p(own_sentences[of_longer] / (short + 10)),
        "preamble": np.log1p(length(before & own_sentence)[of_longer]),
        "echo": np.sqrt(echoes[of_longer]),
        "echo_of_shorter": np.sqrt(echoes[of_shorter]),
    }
    return Findings(
        measures,
        pairs.length(shared) / np.maximum(whole_lengths, 0.1),
        _has_more(pairs, aligned, own_sentence, whole_lengths),
        figure_conflicts,
        name_conflicts,
        shared,
    )


def _least(of_both: Array) -> Array:
    """What only one text has is an addition. What both have in its place is a difference."""
    least: Array = np.minimum(of_both[:, 0], of_both[:, 1])
    return least


def _sentences(pairs: Pairs, layout: Layout, shared: Array) -> tuple[Array, Array]:
    """The words in sentences, and those in sentences that the other text has under half of."""
    bounds = layout.bounds
    is_own = 2 * pairs.length_between(bounds, shared) < pairs.length_between(bounds)
    sizes = np.diff(bounds)
    return np.repeat(layout.is_sentence, sizes), np.repeat(layout.is_sentence & is_own, sizes)


def _before_first(pairs: Pairs, mask: Array) -> Array:
    starts = np.append(pairs.stretches(mask)[0], pairs.size)
    ends = starts[np.searchsorted(starts, pairs.firsts)]
    return pairs.spans(pairs.firsts, np.minimum(ends, pairs.lasts + 1))


def _is_year(pairs: Pairs, letters: Array) -> Array:
    at = np.flatnonzero(pairs.words.is_figure & (letters == 4))
    return pairs.mask(at[pairs.folded.entries[pairs.words.places[at]] & 0xFF <= ord("2")])


def _has_more(pairs: Pairs, aligned: Alignment, own_sentence: Array, lengths: Array) -> Array:
    """A sentence, a long stretch, many words here and there, or a third of a short text."""
    own = ~(aligned.shared | aligned.respelt)
    starts, ends = pairs.stretches(own)
    before = bounds_of(pairs.weights)
    is_long = before[ends] - before[starts] >= _SUBSTANTIAL_STRETCH * WEIGHT_OF_WORD
    enough = np.clip(lengths / 3, _FEW_WORDS, _SUBSTANTIAL_TOTAL)
    has_piece = pairs.count(own_sentence | pairs.mask(starts[is_long])) > 0
    found: Array = has_piece | (pairs.length(own) >= enough)
    return found
