"""Cuts folded texts into words, and hashes any run of them in constant time.

A figure is one word with its sign and decimal point. Where a script has no spaces, as Chinese and
Thai have not, each character stands for a word.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.text.characters import CODE_POINT, LETTER, NUMERAL, WIDE, Folded

_BASE = 0x9E3779B97F4A7C15
_WRAP = 1 << 64
_INVERSE = pow(_BASE, -1, _WRAP)
_BLOCK = 1 << 19
_STARTS_FIGURE = 1 << 21
"""Spaces do not count in a hash, but `3 45` must not be `34 5`."""
_UNSPACED = ((0x0E00, 0x10A0), (0x1780, 0x1800))
"""Thai, Lao, Tibetan and Myanmar; Khmer."""


class Words(NamedTuple):
    """The words of several texts, end to end."""

    bounds: Array
    places: Array
    """Where each word starts in the folded text."""
    is_character: Array
    """Whether it is one character of a script without spaces."""
    is_figure: Array
    letters: Array
    """The code points of all the words, with nothing between them."""
    offsets: Array
    """Where each word starts in `letters`, and then where the last one ends."""
    sums: Array
    """At each of those offsets, the sum of `letter * BASE ** offset` over the letters before it."""
    scales: Array
    """At each of those offsets, `BASE ** -offset`."""

    def hashes(self, starts: Array, ends: Array) -> Array:
        """The hash of the words from each start up to its end. Its high bits are the best."""
        return _stirred((self.sums[ends] - self.sums[starts]) * self.scales[starts])

    def run_hashes(self, words: int, characters: int) -> Array:
        """The hash of the run that starts at each word, whose kind sets the run's length."""
        count = len(self.places)
        sums = np.append(self.sums, np.zeros(max(words, characters), np.uint64))
        hashes = np.where(self.is_character, sums[characters:][:count], sums[words:][:count])
        hashes -= sums[:count]
        hashes *= self.scales[:count]
        return _stirred(hashes)

    def overruns(self, words: int, characters: int) -> Array:
        """The words whose run would pass the end of their text."""
        left = np.arange(1, max(words, characters))[:, None]
        at = self.bounds[1:] - left
        left, at = (part[at >= self.bounds[:-1]] for part in np.broadcast_arrays(left, at))
        found: Array = at[left < np.where(self.is_character[at], characters, words)]
        return found

    def spread(self, values: Array) -> Array:
        """Each text's value, once for each of its words."""
        return np.repeat(values, np.diff(self.bounds))


def words_of(folded: Folded) -> Words:
    entries = folded.entries
    codes = entries & CODE_POINT
    is_letter = (entries & LETTER) != 0
    is_digit = entries & (NUMERAL | WIDE) == NUMERAL
    is_character = (entries & WIDE) != 0
    for first, end in _UNSPACED:
        is_character |= codes - np.uint32(first) < end - first
    is_character &= is_letter & ~is_digit
    commas = _join_figures(entries, is_letter, is_digit)

    starts = is_letter.copy()
    starts[1:] &= ~is_letter[:-1] | (is_digit[1:] != is_digit[:-1]) | is_character[:-1]
    starts |= is_character
    is_letter[commas] = False
    places = np.flatnonzero(starts)
    letters = codes[is_letter]
    offsets = np.flatnonzero(np.append(starts[is_letter], True))
    is_figure = is_digit.take(places)
    letters[offsets[:-1][is_figure]] |= _STARTS_FIGURE

    return Words(
        np.searchsorted(places, folded.bounds),
        places,
        is_character.take(places),
        is_figure,
        letters,
        offsets,
        *_sums_and_scales(letters, offsets),
    )


def _sums_and_scales(letters: Array, offsets: Array) -> tuple[Array, Array]:
    """A block of letters at a time, as one word can be megabytes long."""
    sums, scales, total = [], [], 0
    for start in range(0, len(letters) + 1, _BLOCK):
        block = letters[start : start + _BLOCK]
        running = np.zeros(len(block) + 1, np.uint64)
        np.multiply(block, _powers(_BASE)[: len(block)], out=running[1:])
        np.cumsum(running, out=running)
        if len(letters) < _BLOCK:
            return running.take(offsets), _powers(_INVERSE).take(offsets)
        at = offsets[slice(*offsets.searchsorted([start, start + _BLOCK]))] - start
        power = pow(_BASE, start, _WRAP)
        sums.append(running.take(at) * np.uint64(power) + np.uint64(total))
        scales.append(_powers(_INVERSE).take(at) * np.uint64(pow(_INVERSE, start, _WRAP)))
        total = (total + int(running[-1]) * power) % _WRAP
    return np.concatenate(sums), np.concatenate(scales)


def joined_hash(pieces: Iterable[tuple[int, int]]) -> Array:
    """The hash of all the words of some pieces, given each one's sum and number of letters."""
    total = length = 0
    for its_sum, its_length in pieces:
        total, length = total + its_sum * pow(_BASE, length, _WRAP), length + its_length
    return _stirred(np.array([total % _WRAP], np.uint64))


def _join_figures(entries: Array, is_letter: Array, is_digit: Array) -> Array:
    """Count the signs, points and thousands commas of figures as digits; return those commas."""
    at = np.flatnonzero(is_digit[1:] & ~is_letter[:-1])
    signs, follows_digit = entries[at] & CODE_POINT, is_digit[at - 1]
    second, third, fourth = (is_digit.take(at + ahead, mode="clip") for ahead in (2, 3, 4))
    is_comma = (signs == ord(",")) & follows_digit & second & third & ~fourth
    is_point = (signs == ord(".")) & follows_digit
    before = entries[at - 1]
    joins = (before & (LETTER | WIDE) == LETTER) | (before & CODE_POINT == ord("-"))
    joined = at[is_comma | is_point | ((signs == ord("-")) & ~joins)]
    is_letter[joined] = is_digit[joined] = True
    commas: Array = at[is_comma]
    return commas


def _stirred(hashes: Array) -> Array:
    hashes *= 0xBF58476D1CE4E5B9
    hashes ^= hashes >> 32
    hashes *= 0x94D049BB133111EB
    return hashes


@cache
def _powers(base: int) -> Array:
    powers = np.full(_BLOCK, base, np.uint64)
    powers[0] = 1
    return np.cumprod(powers, out=powers)
