"""A digest of the numbers in a text, in order, with their signs and decimal points.

Digits of any script count, and so do Chinese numerals. `1,000` is `1000` and `+5` is `5`. A hyphen
is a minus unless it joins two things, as in `1986-87` or `COVID-19`.
"""

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, mix64
from es_simhash.core.text.characters import CODE_POINT, LETTER, NUMERAL, WIDE, Folded

_CONTINUES, _STARTS, _AFTER_POINT, _NEGATIVE = 0, 1, 2, 4


def figure_digests(folded: Folded) -> Array:
    """One 32-bit digest a text, 0 where it has no figures."""
    # Padding makes a space of every neighbour that would lie outside the array.
    entries = np.concatenate([folded.entries, np.full(3, ord(" "), np.uint32)])
    at = np.flatnonzero((entries & NUMERAL) != 0)
    # On its own, 一 is mostly part of a word (一些, 统一). Another number in its place shows.
    ones = np.flatnonzero(entries[at] & CODE_POINT == ord("一"))
    beside = entries[at[ones] - 1] | entries[at[ones] + 1]
    at = np.delete(at, ones[(beside & NUMERAL) == 0])

    bounds = np.searchsorted(at, folded.bounds)
    places = np.arange(len(at)) - np.repeat(bounds[:-1], np.diff(bounds))
    tokens = mix64(places << 24 | _roles(entries, at) << 21 | entries[at] & CODE_POINT)
    totals = bounds_of(tokens.view(np.int64))[bounds]
    return np.diff(totals).astype(np.uint32)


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
