"""The set of character shingles of each text, as sorted 32-bit hashes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, mix32, run_starts, select
from es_simhash.core.text.characters import CODE_POINT, WIDE, Folded, letters

WIDE_WIDTH = 3
NARROW_WIDTH = 5
_BASE = 0x9E3779B1


class Shingles(NamedTuple):
    hashes: Array
    bounds: Array


def shingle_sets(folded: Folded) -> Shingles:
    """A shingle starts at every letter, and that letter's script sets its width.

    Shingles that would run past the end are left out, but for the first: a text shorter than a
    shingle is its own single shingle.
    """
    entries, bounds = letters(folded)
    is_wide = (entries & WIDE) != 0
    codes = np.zeros(len(entries) + NARROW_WIDTH, np.uint32)
    np.bitwise_and(entries, CODE_POINT, out=codes[: len(entries)])
    del entries  # here and below: each array of a long text is tens of megabytes
    hashes = _rolling_hashes(codes, is_wide)
    _mend_ends(hashes, codes, is_wide, bounds)
    del codes, is_wide

    mix32(hashes)
    for start, end in pairwise(bounds.tolist()):
        hashes[start:end].sort()
    is_new = run_starts(hashes)
    is_new[bounds[bounds < len(hashes)]] = True
    return Shingles(*select(hashes, bounds, is_new))


def _rolling_hashes(codes: Array, is_wide: Array) -> Array:
    count = len(is_wide)
    hashes = codes[:count].copy()
    wide_hashes = None
    for offset in range(1, NARROW_WIDTH):
        if offset == WIDE_WIDTH and is_wide.any():
            wide_hashes = hashes.copy()
        hashes *= _BASE
        hashes += codes[offset : offset + count]
    if wide_hashes is not None:
        wide_hashes -= hashes  # a select without branches or copies
        wide_hashes *= is_wide
        hashes += wide_hashes
    return hashes


def _mend_ends(hashes: Array, codes: Array, is_wide: Array, bounds: Array) -> None:
    """Overwrite each shingle that ran into the next text with its own text's first."""
    lengths = np.diff(bounds)
    starts, lengths = bounds[:-1][lengths > 0], lengths[lengths > 0]
    too_short = lengths < np.where(is_wide[starts], WIDE_WIDTH, NARROW_WIDTH)
    for start, length in zip(starts[too_short].tolist(), lengths[too_short].tolist(), strict=True):
        whole = 0
        for code in codes[start : start + length].tolist():
            whole = (whole * _BASE + code) & 0xFFFFFFFF
        hashes[start] = whole

    remaining = np.arange(1, NARROW_WIDTH)[:, None]
    at = np.maximum(starts + lengths - remaining, starts)
    overruns = remaining < np.where(is_wide[at], WIDE_WIDTH, NARROW_WIDTH)
    hashes[at[overruns]] = np.broadcast_to(hashes[starts], at.shape)[overruns]
