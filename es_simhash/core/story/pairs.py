"""Many pairs of texts in one array of words, and the sums and joins that compare them at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, bounds_of
from es_simhash.core.story.words import words_of
from es_simhash.core.text.characters import fold
from es_simhash.core.text.spelling import plain_spelling

# A join sorts 64-bit values: the pair, the top of a hash, and the word's number.
MOST_PAIRS = 1 << 9
_PAIR_SHIFT, _WORD_BITS = 55, 27
_WORD = (1 << _WORD_BITS) - 1
_SORTED_AT_ONCE = 512
_CELLS = 1 << 19
WEIGHT_OF_WORD = 5
_LIGHTER_CHARACTER = np.uint8(2)


def sizes_of(bounds: Array) -> Array:
    """As `np.diff`, whose checks take longer than the work on one pair."""
    sizes: Array = bounds[1:] - bounds[:-1]
    return sizes


class Occurrences(NamedTuple):
    """For each word, where else its hash occurs; -1 for nowhere."""

    opposite: Array
    """In the other text. The nth occurrence faces the nth, or else the last."""
    first: Array
    """The first one in its own text, if that is an earlier one."""
    times: Array
    """How often its own text has it."""


class Pairs:
    """Texts 2n and 2n + 1 are pair n. A mask has one truth value for each word of them all."""

    def __init__(self, texts: Sequence[str]) -> None:
        """The texts are prose already."""
        self.folded = plain_spelling(fold(texts, capitals=True))
        self.words = words = words_of(self.folded)
        self.size = len(words.places)
        self.weights: Array = WEIGHT_OF_WORD - words.is_character * _LIGHTER_CHARACTER
        self.before = bounds_of(self.weights)
        """The weight of all the words before each."""
        self._is_second = words.spread(np.arange(len(texts)) % 2 == 1)
        self._labels = words.spread(np.arange(len(texts), dtype=np.uint64) >> 1 << _PAIR_SHIFT)
        self._labels |= np.arange(self.size, dtype=np.uint64)
        self._has_words = sizes_of(words.bounds) > 0
        self.firsts = words.bounds[:-1][self._has_words]
        self.lasts = words.bounds[1:][self._has_words] - 1
        self._extents = list(zip(self.firsts.tolist(), (self.lasts + 1).tolist(), strict=True))

    def count(self, mask: Array) -> Array:
        """Each text's words in the mask, or its sum of small weights: a row for each pair."""
        counts = np.zeros(len(self._has_words))
        counts[self._has_words] = np.add.reduceat(mask.view(np.uint8), self.firsts, dtype=np.uint32)
        return counts.reshape(-1, 2)

    def length(self, mask: Array) -> Array:
        """As `count`, but five characters of a script without spaces make three words."""
        return self.count(self.weights * mask) / WEIGHT_OF_WORD

    def length_between(self, bounds: Array, mask: Array | bool = True) -> Array:
        """The length that the mask has in each of some stretches, which have no gaps between."""
        sums = np.add.reduceat(self.weights * mask, bounds[:-1], dtype=np.uint32)
        lengths: Array = sums / WEIGHT_OF_WORD
        return lengths

    def opening(self, length: int, mask: Array | None = None) -> Array:
        """The words of the mask that start within its first `length` words in their text."""
        before = self.before if mask is None else bounds_of(self.weights * mask)
        ends = np.searchsorted(before, before[self.firsts] + length * WEIGHT_OF_WORD)
        opening = self.spans(self.firsts, np.minimum(ends, self.lasts + 1))
        return opening if mask is None else opening & mask

    def spans(self, starts: Array, ends: Array) -> Array:
        """The mask of some spans of words, which are in order and do not overlap."""
        edges = np.zeros(2 * len(starts) + 2, np.intp)
        edges[1:-1:2], edges[2::2], edges[-1] = starts, ends, self.size
        is_span = np.zeros(len(edges) - 1, bool)
        is_span[1::2] = True
        return is_span.repeat(sizes_of(edges))

    def stretches(self, mask: Array) -> tuple[Array, Array]:
        """The start and end of each unbroken stretch of the mask in a text."""
        starts, ends = mask.copy(), mask.copy()
        starts[1:] &= ~mask[:-1]
        ends[:-1] &= ~mask[1:]
        starts[self.firsts], ends[self.lasts] = mask[self.firsts], mask[self.lasts]
        return np.flatnonzero(starts), np.flatnonzero(ends) + 1

    def before_first(self, mask: Array) -> Array:
        """The words of each text before the first of the mask, or all if it has none."""
        find = mask.tobytes().find
        ends = np.array([find(1, start, end) for start, end in self._extents], np.intp)
        return self.spans(self.firsts, np.where(ends < 0, self.lasts + 1, ends))

    def after_last(self, mask: Array) -> Array:
        find = mask.tobytes().rfind
        lasts = np.array([find(1, start, end) for start, end in self._extents], np.intp)
        return self.spans(np.maximum(lasts + 1, self.firsts), self.lasts + 1)

    def is_cut(self) -> Array:
        """For each pair, whether one text is the other's beginning, to its very last letter."""
        letters, edges = self.words.letters, self.words.offsets[self.words.bounds].tolist()
        is_cut = np.abs(np.diff(self.words.bounds, 2)[::2]) > 1
        for pair in np.flatnonzero(is_cut).tolist():
            a, b, end = edges[2 * pair : 2 * pair + 3]
            size = min(b - a, end - b)
            is_cut[pair] = letters[a : a + size].tobytes() == letters[b : b + size].tobytes()
        found: Array = is_cut
        return found

    def mask(self, at: Array) -> Array:
        mask = np.zeros(self.size, bool)
        mask[at] = True
        return mask

    def in_other(self, hashes: Array, at: Array) -> Array:
        """For each of the words `at`, whether one of those in the other text has its hash."""
        if len(at) < 2:
            return np.zeros(len(at), bool)
        keys = hashes >> 64 - _PAIR_SHIFT + _WORD_BITS << _WORD_BITS | self._labels[at]
        words, starts, sizes = self._groups(keys)
        spans_both = self._is_second[words[starts]] != self._is_second[words[starts + sizes - 1]]
        found: Array = self.mask(words[np.repeat(spans_both, sizes)])[at]
        return found

    def occurrences(
        self, hashes: Array, left_out: Array, asked: Array | None = None
    ) -> Occurrences:
        """Takes a hash for every word, and the numbers of the words to ignore.

        It is quicker if only the words of a mask are `asked` about.
        """
        keys = hashes >> 64 - _PAIR_SHIFT + _WORD_BITS << _WORD_BITS | self._labels
        matters = np.ones(self.size, bool)
        if asked is not None:
            cells = ((keys >> _WORD_BITS ^ keys >> _PAIR_SHIFT) & _CELLS - 1).view(np.int64)
            is_asked = np.zeros(_CELLS, bool)
            is_asked[cells[asked]] = True
            matters = is_asked.take(cells)
        matters[left_out] = False
        at, starts, sizes = self._groups(keys[matters])
        is_second = self._is_second.take(at)
        found = Occurrences(*np.full((3, self.size), [[-1], [-1], [1]], np.int32))

        # Most hashes occur once in a pair, or once in each text; the rest take more work.
        is_simple = (sizes == 2) & (is_second.take(starts) != is_second.take(starts + sizes - 1))
        one, other = at.take(starts[is_simple]), at.take(starts[is_simple] + 1)
        found.opposite[one], found.opposite[other] = other, one

        rest = np.flatnonzero((sizes > 1) & ~is_simple)
        starts, sizes = starts[rest], sizes[rest]
        bounds = bounds_of(sizes)
        members = np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])
        is_second, words = is_second.take(members), at.take(members)
        seconds = np.repeat(np.diff(bounds_of(is_second)[bounds]), sizes)
        starts, firsts = np.repeat(starts, sizes), np.repeat(sizes, sizes) - seconds
        own_start, other_start = starts + firsts * is_second, starts + firsts * ~is_second
        rank, others = members - own_start, np.where(is_second, firsts, seconds)
        facing = at.take(other_start + np.minimum(rank, others - 1), mode="clip")
        found.opposite[words] = np.where(others, facing, -1)
        found.first[words] = np.where(rank, at.take(own_start), -1)
        found.times[words] = firsts + seconds - others
        return found

    def _groups(self, keys: Array) -> tuple[Array, Array, Array]:
        """Sorts them. Gives the word of each, and the start and size of each run of one hash."""
        # They are in order of their pair already, and small sorts are the quickest.
        cuts = keys.searchsorted(keys[::_SORTED_AT_ONCE] >> _PAIR_SHIFT << _PAIR_SHIFT)
        for start, end in pairwise([*cuts.tolist(), len(keys)]):
            keys[start:end].sort()
        is_edge = np.ones(len(keys) + 1, bool)
        hashes = keys >> _WORD_BITS
        np.not_equal(hashes[1:], hashes[:-1], out=is_edge[1:-1])
        (edges,) = is_edge.nonzero()
        return (keys & _WORD).view(np.int64), edges[:-1], sizes_of(edges)
