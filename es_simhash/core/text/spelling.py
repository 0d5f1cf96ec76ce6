"""Folds the choices that a script leaves to the writer: optional marks and look-alike letters.

Marks that make another word (Vietnamese, Hindi, French, й) stay. The characters are listed here,
not asked of Python, because stored fingerprints depend on them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, select
from es_simhash.core.text.characters import CODE_POINT, LETTER, MARK, Folded

_FIRST, _END = 0x131, 0x900
"""Every character that is dropped or replaced lies in this range."""

_ALWAYS_OPTIONAL = (
    (0x0591, 0x05BD),  # Hebrew cantillation and points, around three signs of punctuation
    (0x05BF, 0x05BF),
    (0x05C1, 0x05C2),
    (0x05C4, 0x05C5),
    (0x05C7, 0x05C7),
    (0x0610, 0x061A),  # Arabic honorifics
    (0x0640, 0x0640),  # tatweel
    (0x064B, 0x0653),  # harakat and madda
    (0x0656, 0x065F),
    (0x0670, 0x0670),  # dagger alef
    (0x06D6, 0x06DC),  # Quranic signs
    (0x06DF, 0x06E8),
    (0x06EA, 0x06ED),
    (0x0730, 0x074A),  # Syriac points
    (0x08CA, 0x08E1),  # more Quranic signs and vowels
    (0x08E3, 0x08FF),
)
_OPTIONAL_ON = {
    # Stress and tone. On г and к an acute makes a Macedonian letter.
    "аеиоуыэюяієъѣр": "\u0300\u0301\u030f\u0311",
    "е": "\u0308",
    # Greek capitals drop accents and breathings, and may gain a diaeresis in their place.
    "αεηιουωρ": "\u0300\u0301\u0304\u0306\u0308\u0313\u0314\u0342",
    "i": "\u0307",  # what folding the case of İ leaves
    "\u0627\u0647": "\u0654\u0655",  # hamza on alef and heh
}
_LOOKALIKES = {
    "i": "ı",  # both have the capital I, in one language or another
    "\u0627": "\u0671\u0672\u0673",  # alef
    "\u0643": "\u06a9\u06aa",  # kaf
    "\u0647": "\u0629\u06be\u06c1\u06c3\u06d5",  # heh and teh marbuta
    "\u064a": "\u0649\u06cc",  # yeh and alef maksura
}


class _Tables(NamedTuple):
    """By code point. Bit n of `bases` and `marks` is set for those of rule n in `_OPTIONAL_ON`."""

    dropped: Array
    replacements: Array
    bases: Array
    marks: Array


@cache
def _tables() -> _Tables:
    tables = _Tables(*np.zeros((4, _END + 1), np.uint32))
    for first, last in _ALWAYS_OPTIONAL:
        tables.dropped[first : last + 1] = True
    for letter, others in _LOOKALIKES.items():
        tables.replacements[list(map(ord, others))] = ord(letter) | LETTER
    for rule, (bases, marks) in enumerate(_OPTIONAL_ON.items()):
        tables.bases[list(map(ord, bases))] |= 1 << rule
        tables.marks[list(map(ord, marks))] |= 1 << rule
    return tables


def plain_spelling(folded: Folded) -> Folded:
    """The folded texts without optional marks, and with one letter for each set of look-alikes."""
    entries, keep = respelt(folded)
    return folded if keep is None else Folded(*select(entries, folded.bounds, keep))


def respelt(folded: Folded) -> tuple[Array, Array | None]:
    """The entries in their plain spelling, and which of them stay. None if nothing changes."""
    codes = folded.entries & CODE_POINT
    at = np.flatnonzero((codes >= _FIRST) & (codes < _END))
    if not len(at):
        return folded.entries, None
    tables = _tables()
    replacements = tables.replacements[codes[at]]
    entries = folded.entries.copy()
    entries[at] = np.where(replacements, replacements, entries[at])

    keep = np.ones(len(entries), bool)
    keep[at] = tables.dropped[codes[at]] == 0
    marks = np.flatnonzero(entries >= MARK)
    starts_stack = np.diff(marks, prepend=-2) > 1
    bases = entries[marks[starts_stack] - 1][np.cumsum(starts_stack) - 1] & CODE_POINT
    rules = tables.bases.take(bases, mode="clip") & tables.marks.take(codes[marks], mode="clip")
    keep[marks] &= rules == 0
    return entries, keep
