"""Array helpers. Many texts share one flat array, in which text i is `bounds[i]:bounds[i + 1]`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BLOCK = 1 << 20
"""Longer arrays are worked on in blocks, where whole ones would take much memory."""


def bounds_of(lengths: Iterable[int] | Array) -> Array:
    """The bounds of consecutive segments with these lengths."""
    sizes = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.intp)
    bounds = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def ranges(starts: Array, lengths: Array) -> Array:
    """`range(start, start + length)` for each pair, end to end."""
    bounds = bounds_of(lengths)
    indices: Array = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
    return indices


def select(values: Array, bounds: Array, keep: Array) -> tuple[Array, Array]:
    """The values where `keep` holds, and their new bounds."""
    if len(keep) > 2 * BLOCK:  # slower, but it spares an index of eight bytes a value
        counts = (np.count_nonzero(keep[start:end]) for start, end in pairwise(bounds.tolist()))
        return values[keep], bounds_of(map(int, counts))
    kept = np.flatnonzero(keep)
    return values.take(kept), np.searchsorted(kept, bounds)


def run_starts(values: Array) -> Array:
    """True where a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(values: Array) -> Array:
    """The distinct values in order; quicker on integers than `np.unique`, which hashes."""
    ordered = np.sort(values, axis=None)
    unique: Array = ordered[run_starts(ordered)]
    return unique


def mix32(values: Array) -> Array:
    """MurmurHash3's 32-bit finaliser, in place."""
    values ^= values >> 16
    values *= 0x85EBCA6B
    values ^= values >> 13
    values *= 0xC2B2AE35
    values ^= values >> 16
    return values


def mix64(values: Array) -> Array:
    """The output of SplitMix64 seeded with each value."""
    mixed = values.astype(np.uint64)
    mixed += 0x9E3779B97F4A7C15
    mixed ^= mixed >> 30
    mixed *= 0xBF58476D1CE4E5B9
    mixed ^= mixed >> 27
    mixed *= 0x94D049BB133111EB
    mixed ^= mixed >> 31
    return mixed
