"""Folds away what a reader would not call a difference: case, width, script, invisible characters.

The folding is a frozen table (see scripts/make_character_table.py), so that no upgrade of Python or
of a library can change a stored fingerprint. It gives each code point one 32-bit entry: the folded
code point and the flags below.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, ranges, select
from es_simhash.core.text.slices import is_long, slices

CODE_POINT = (1 << 21) - 1
LETTER = 1 << 21
"""A letter, digit or combining mark of any script."""
WIDE = 1 << 22
"""Han or kana, in which one character says about as much as two letters."""
NUMERAL = 1 << 23
_COMBINING_ORDER = 0x3F << 24
CAPITAL = 1 << 24
"""Set on request, on what folding replaced with another letter. On a mark it means nothing."""
MARK = 1 << 30
_EXPANDS = 1 << 31
"""Folds to none or several characters; the low bits say which run of `pieces`."""


class Folded(NamedTuple):
    """The table entries of several texts, each followed by a space."""

    entries: Array
    bounds: Array


class _Table(NamedTuple):
    entries: Array
    pieces: Array
    piece_bounds: Array


@cache
def _table() -> _Table:
    with np.load(Path(__file__).with_name("characters-1.npz")) as file:
        entries = np.repeat(file["run_offsets"], file["run_lengths"])
        entries += np.arange(len(entries), dtype=np.uint32)
        return _Table(entries, file["pieces"], bounds_of(file["piece_counts"]))


def fold(texts: Sequence[str], *, capitals: bool = False) -> Folded:
    """Fold many texts at once."""
    if not is_long(max(texts, key=len, default="")):
        return _fold(texts, capitals)
    space = _fold([""], capitals).entries
    parts = [
        [*(_fold([piece], capitals).entries[:-1] for piece in slices(text)), space]
        for text in texts
    ]
    lengths = (sum(map(len, own)) for own in parts)
    return Folded(np.concatenate([part for own in parts for part in own]), bounds_of(lengths))


def _fold(texts: Sequence[str], capitals: bool) -> Folded:
    joined = " ".join([*texts, ""])
    if joined.isascii():
        codes: Array = np.frombuffer(joined.encode("ascii"), np.uint8)
    else:
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
    folded = Folded(
        _table().entries.take(codes, mode="wrap"), bounds_of(len(text) + 1 for text in texts)
    )
    if capitals:
        is_capital = (folded.entries >> 21 == LETTER >> 21) & (folded.entries & CODE_POINT != codes)
        folded.entries[is_capital] |= CAPITAL
    if folded.entries.max(initial=0) >= _EXPANDS:
        folded = _expand(folded)
    if folded.entries.max(initial=0) >= MARK:
        _settle_marks(folded.entries)
    return folded


def origins(text: str) -> Array:
    """For each entry of the folded text but the last, the character that it comes from."""
    table = _table()
    entries = table.entries.take(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"))
    counts, expands = np.ones(len(text), np.intp), entries >= _EXPANDS
    counts[expands] = np.diff(table.piece_bounds)[entries[expands] & CODE_POINT]
    return np.arange(len(text)).repeat(counts)


def letters(folded: Folded) -> tuple[Array, Array]:
    """The entries without spaces, punctuation and symbols, and their bounds."""
    return select(folded.entries, folded.bounds, (folded.entries & LETTER) != 0)


def spaced_letters(folded: Folded) -> list[str]:
    """Each folded text as a string, with a space for everything that is not a letter."""
    codes = np.where(folded.entries & LETTER, folded.entries & CODE_POINT, ord(" "))
    joined = codes.astype("<u4").tobytes().decode("utf-32-le")
    bounds = folded.bounds.tolist()
    return [joined[start:end] for start, end in pairwise(bounds)]


@cache
def han_variants() -> dict[str, str]:
    """For each Simplified character, the others that fold to it."""
    entries = _table().entries[:0x40000]
    is_replaced = entries & CODE_POINT != np.arange(len(entries))
    variants: dict[str, str] = {}
    for code in np.flatnonzero(is_replaced & (entries & WIDE != 0) & (entries < MARK)).tolist():
        folded = chr(entries[code] & CODE_POINT)
        variants[folded] = variants.get(folded, "") + chr(code)
    return variants


def _expand(folded: Folded) -> Folded:
    table = _table()
    at = np.flatnonzero(folded.entries >= _EXPANDS)
    runs = folded.entries[at] & CODE_POINT
    starts = table.piece_bounds[runs]
    lengths = table.piece_bounds[runs + 1] - starts
    places = np.repeat(at - np.arange(len(at)), lengths)
    entries = np.insert(
        np.delete(folded.entries, at), places, table.pieces[ranges(starts, lengths)]
    )
    growth = bounds_of(lengths - 1)
    return Folded(entries, folded.bounds + growth[np.searchsorted(at, folded.bounds)])


def _settle_marks(entries: Array) -> None:
    """Put stacked marks in Unicode's canonical order, and blank those that sit on no letter."""
    at = np.flatnonzero(entries >= MARK)
    marks = entries[at]
    starts_stack = np.diff(at, prepend=-2) > 1
    order = marks & _COMBINING_ORDER
    # A mark of combining class 0 stays where it is, and no other mark moves past it.
    marks = marks[np.lexsort((order, np.cumsum(starts_stack | (order == 0))))]
    bases = entries[at[starts_stack] - 1][np.cumsum(starts_stack) - 1]
    entries[at] = np.where(bases & LETTER, marks, ord(" "))
