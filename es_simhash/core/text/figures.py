"""A digest of the numbers in a text, in order, with their signs and decimal points.

Digits of any script count, and so do Chinese numerals. `1,000` is `1000` and `+5` is `5`. A hyphen
is a minus unless it joins two things, as in `1986-87` or `COVID-19`.
"""

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, mix64
from es_simhash.core.text.characters import CODE_POINT, LETTER, NUMERAL, WIDE, Folded

_CONTINUES, _STARTS, _AFTER_POINT, _NEGATIVE = 0, 1, 2, 4
_WINDOW = 1 << 19
_REACH = 3
"""How far to either side a character can decide what a numeral is."""


def figure_digests(folded: Folded) -> Array:
    """One 32-bit digest a text, 0 where it has no figures."""
    totals, counts = np.zeros((2, len(folded.bounds) - 1), np.int64)
    for start in range(0, len(folded.entries), _WINDOW):
        entries = _with_margins(folded.entries, start)
        at = _numerals(entries)
        bounds = np.searchsorted(at, folded.bounds - (start - _REACH))
        sizes = np.diff(bounds)
        places = np.arange(len(at)) + np.repeat(counts - bounds[:-1], sizes)
        tokens = mix64(places << 24 | _roles(entries, at) << 21 | entries[at] & CODE_POINT)
        totals += np.diff(bounds_of(tokens.view(np.int64))[bounds])
        counts += sizes
    digests: Array = totals.astype(np.uint32)
    return digests


def _with_margins(entries: Array, start: int) -> Array:
    """One window and its neighbours, with a space for each that would lie outside the array."""
    end = min(start + _WINDOW, len(entries))
    spaces = np.full(_REACH, ord(" "), np.uint32)
    before = entries[start - _REACH : start] if start else spaces
    padded: Array = np.concatenate([before, entries[start : end + _REACH], spaces])
    return padded[: end - start + 2 * _REACH]


def _numerals(entries: Array) -> Array:
    """Where they are, outside the margins."""
    at = np.flatnonzero((entries[_REACH:-_REACH] & NUMERAL) != 0) + _REACH
    # On its own, 一 is mostly part of a word (一些, 统一). Another number in its place shows.
    ones = np.flatnonzero(entries[at] & CODE_POINT == ord("一"))
    beside = entries[at[ones] - 1] | entries[at[ones] + 1]
    return np.delete(at, ones[(beside & NUMERAL) == 0])


def _roles(entries: Array, at: Array) -> Array:
    """What each numeral is to its number."""
    roles = np.full(len(at), _CONTINUES)
    first = np.flatnonzero((entries[at - 1] & NUMERAL) == 0)
    at = at[first]
    before, earlier = entries[at - 1], entries[at - 2]

    follows_numeral = (earlier & NUMERAL) != 0
    second, third, fourth = (
        entries[at + ahead] & (NUMERAL | WIDE) == NUMERAL for ahead in (1, 2, 3)
    )
    thousands = _is(before, ",") & follows_numeral & second & third & ~fourth
    point = _is(before, ".点") & follows_numeral
    bare_point = _is(before, ".") & ((earlier & LETTER) == 0) & ~_is(earlier, ".")

    sign_at = at - 1 - (bare_point | _is(before, "$¥€£"))
    joins = (entries[sign_at - 1] & (LETTER | WIDE) == LETTER) | _is(entries[sign_at - 1], "-%")
    negative = _is(entries[sign_at], "-负") & ~joins

    role = np.where(point, _AFTER_POINT, _STARTS + _AFTER_POINT * bare_point + _NEGATIVE * negative)
    roles[first] = np.where(thousands, _CONTINUES, role)
    return roles


def _is(entries: Array, characters: str) -> Array:
    codes = entries & CODE_POINT
    found: Array = codes == ord(characters[0])
    for character in characters[1:]:
        found |= codes == ord(character)
    return found
