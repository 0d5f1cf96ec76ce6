"""Lays the two texts of each pair side by side, and says of every word how it fares."""

from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, mix64, ranges
from es_simhash.core.story.english import GRAMMAR, SPELT_FIGURES, is_listed
from es_simhash.core.story.pairs import Pairs, sizes_of
from es_simhash.core.story.passages import SHORT

ANCHOR = (3, 5)
"""So many words or characters in a row count as shared."""
_PASSAGE_ANCHORS = 9
"""So many anchors in a row, in step on both sides, make a passage."""
_TOPIC_LETTERS = 4
_STRESS = 3
_CONTEXT = 2
_MOST_REPEATS = 8
"""An anchor that a text has more often than this proves nothing outside a passage."""


class Alignment(NamedTuple):
    """Masks of words."""

    shared: Array
    in_passage: Array
    """Shared as part of a long passage."""
    repeated: Array
    """In a passage that its own text has had before."""
    seen: Array
    """Somewhere in the other text. Characters count two at a time."""
    respelt: Array
    """In the place of a word that begins or ends alike. In short texts, only one letter differs."""
    replaced: Array
    """In a stretch of its own, at a place where the other text has one too."""
    new: Array
    """Nowhere in the other text, and no figure, respelling, initial or single character."""
    recurring: Array
    """New, and three times or more in its own text."""
    stressed: Array
    """Unshared, and used again by its own text, several times as often as by the other."""
    name: Array
    """New, and capitalised or in a script without capitals."""
    name_conflict: Array
    """The edge of a name that stands where the other text has another."""
    topic: Array
    """Unshared, and likely to say what its text is about."""
    figure: Array
    lone_figure: Array
    """A figure that the other text has not."""
    moved_figure: Array
    """An unshared figure in the slot of another, even if the other text has it elsewhere."""
    figure_conflict: Array
    """A lone figure that stands where the other text has another."""
    far_conflict: Array
    """A conflict that is no mere rounding or correction: the figures begin differently."""


def align(pairs: Pairs, is_capital: Array) -> Alignment:
    words = pairs.words
    is_character, lengths = words.is_character, sizes_of(words.offsets)
    anchors = pairs.occurrences(words.run_hashes(*ANCHOR), words.overruns(*ANCHOR))
    in_step = _in_step(pairs, anchors.opposite)
    is_anchor = in_step | (anchors.opposite >= 0) & (anchors.times <= _MOST_REPEATS)
    shared = _covered(is_anchor, is_character)

    asked = ~(shared & np.roll(shared, -1))
    terms = pairs.occurrences(words.run_hashes(1, 2), words.overruns(1, 2), asked)
    seen = terms.opposite >= 0
    seen[1:] |= seen[:-1] & is_character[:-1]
    seen |= shared

    slots = _Slots(pairs)
    # One edit spoils every anchor of a headline, so short texts share words two at a time.
    is_short = sizes_of(words.bounds).reshape(-1, 2).max(axis=1) < SHORT
    in_short = words.spread(is_short.repeat(2))
    at = np.flatnonzero(in_short & ~words.is_figure)
    shared[at[slots.facing(at, slots.hashes[at] * 3)]] = True

    figure = words.is_figure | is_listed(SPELT_FIGURES, slots.hashes, ~is_character)
    at = np.flatnonzero(~shared & ~is_character)
    lone = at[~pairs.in_other(slots.hashes[at], at)]
    lone_figures, lone_words = lone[figure[lone]], lone[~figure[lone]]
    unshared_figures = at[figure[at]]
    conflicts = slots.facing(lone_figures)
    is_near = pairs.in_other(slots.beginnings(lone_figures), lone_figures)
    lone_words = lone_words[terms.times[lone_words] < _STRESS]  # a slip is not made again and again
    of_short, of_long = lone_words[in_short[lone_words]], lone_words[~in_short[lone_words]]
    respelt = pairs.mask(slots.misspelt(of_short))
    for ends in (slots.beginnings, slots.endings):
        respelt[of_long[slots.facing(of_long, ends(of_long))]] = True

    new = ~(seen | shared | figure | respelt)
    beside = np.zeros(pairs.size, bool)
    beside[1:] = new[:-1]
    beside[pairs.firsts] = False
    beside[:-1] |= beside[1:] & new[1:]
    new &= np.where(is_character, beside, lengths > 2)
    name = new & (is_capital | is_character)
    names = np.flatnonzero(name)
    topic = (is_character | (lengths >= _TOPIC_LETTERS)) & ~(shared | figure)
    topic &= ~is_listed(GRAMMAR, slots.hashes, topic & ~is_character)
    at = np.flatnonzero(~(shared | figure | respelt) & (terms.times > 1) & (topic | (lengths > 2)))
    elsewhere = np.where(terms.opposite[at] < 0, 0, terms.times[terms.opposite[at]])
    return Alignment(
        shared=shared,
        in_passage=_covered(in_step, is_character),
        repeated=_covered(_in_step(pairs, anchors.first), is_character),
        seen=seen,
        respelt=respelt,
        replaced=_replaced(pairs, ~(shared | respelt)),
        new=new,
        stressed=pairs.mask(at[terms.times[at] >= _STRESS * elsewhere]),
        recurring=new & (terms.times >= 3),
        name=name,
        name_conflict=pairs.mask(names[slots.facing(names)]),
        topic=topic,
        figure=figure,
        lone_figure=pairs.mask(lone_figures),
        moved_figure=pairs.mask(unshared_figures[slots.facing(unshared_figures)]),
        figure_conflict=pairs.mask(lone_figures[conflicts]),
        far_conflict=pairs.mask(lone_figures[conflicts & ~is_near]),
    )


class _Slots:
    """A word's slot is the word before it or the word after it."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        self.hashes = pairs.words.run_hashes(1, 1)
        self._before, self._after = np.roll(self.hashes, 1), np.roll(self.hashes, -1)
        self._before[pairs.firsts] = self._after[pairs.lasts] = 0

    def facing(self, at: Array, likeness: Array | int = 0) -> Array:
        """For each of these words, whether one of them with that likeness has its slot opposite."""
        before, after = (
            self._pairs.in_other(side[at] + likeness, at) for side in (self._before, self._after)
        )
        found: Array = before | after
        return found

    def misspelt(self, at: Array) -> Array:
        """Those of these words that face one with the same letters, but for one on each side."""
        words = self._pairs.words
        at = at[words.offsets[at + 1] - words.offsets[at] > 2]
        if not len(at):
            return np.zeros(0, np.intp)
        sizes = words.offsets[at + 1] - words.offsets[at]
        letters = mix64(words.letters[ranges(words.offsets[at], sizes)])
        wholes = np.add.reduceat(letters, bounds_of(sizes)[:-1])
        # Each word once whole, and once without each of its letters, in any order.
        spellings = np.repeat(wholes, sizes + 1)
        spellings[ranges(bounds_of(sizes + 1)[:-1], sizes)] -= letters
        each = np.repeat(at, sizes + 1)
        found: Array = each[self.facing(each, spellings)]
        return found

    def beginnings(self, at: Array) -> Array:
        offsets = self._pairs.words.offsets
        return self._two_letters(offsets[at], np.minimum(offsets[at] + 1, offsets[at + 1] - 1))

    def endings(self, at: Array) -> Array:
        offsets = self._pairs.words.offsets
        return self._two_letters(np.maximum(offsets[at + 1] - 2, offsets[at]), offsets[at + 1] - 1)

    def _two_letters(self, one: Array, other: Array) -> Array:
        letters = self._pairs.words.letters
        return mix64(letters[one].astype(np.uint64) << 32 | letters[other])


def _replaced(pairs: Pairs, own: Array) -> Array:
    """The stretches of `own` that follow or precede the same two words as one in the other text."""
    starts, ends = pairs.stretches(own)
    texts = np.searchsorted(pairs.words.bounds, starts, "right")
    first, last = pairs.words.bounds[texts - 1], pairs.words.bounds[texts]
    before = pairs.words.hashes(np.maximum(starts - _CONTEXT, first), starts)
    after = pairs.words.hashes(ends, np.minimum(ends + _CONTEXT, last))
    is_faced = pairs.in_other(before, starts) | pairs.in_other(after, starts)
    return pairs.spans(starts[is_faced], ends[is_faced])


def _in_step(pairs: Pairs, partners: Array) -> Array:
    """The anchors in a long row whose partners follow one another too."""
    goes_on = np.zeros(pairs.size, bool)
    goes_on[:-1] = (sizes_of(partners) == 1) & (partners[:-1] >= 0)
    starts, ends = pairs.stretches(goes_on)
    is_long = ends + 1 - starts >= _PASSAGE_ANCHORS
    return pairs.spans(starts[is_long], ends[is_long] + 1)


def _covered(is_anchor: Array, is_character: Array) -> Array:
    """All the words of these anchors."""
    covered, of_characters = is_anchor.copy(), is_anchor & is_character
    for offset in range(1, ANCHOR[1]):
        covered[offset:] |= (is_anchor if offset < ANCHOR[0] else of_characters)[:-offset]
    return covered
