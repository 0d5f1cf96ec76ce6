"""A small MinHash sketch that estimates similarity (Jaccard), and the keys that look it up.

Both come from one pass over a text's shingle hashes: the top bits of a hash name its bin,
and the smallest hash in each bin stands for the bin (one-permutation hashing).
"""

from functools import cache, reduce

import numpy as np

from es_simhash.core.arrays import BLOCK, Array, mix64
from es_simhash.core.text.shingles import Shingles

BINS = 384
SKETCH_WORDS = 2 * BINS // 64
"""Two bits a bin, as two planes: 0 for an empty bin, else one of three symbols."""
_PLANE = SKETCH_WORDS // 2

KEYS = 12
_VALUES_PER_KEY = 4
_KEY_BINS = 64
_EMPTY = 0xFFFFFFFF
_TILE = 32_768
"""Pairs compared in one step: as many as stay in the processor's cache."""


def sketches_and_keys(shingles: Shingles) -> tuple[Array, Array]:
    """A row of `SKETCH_WORDS` and a row of `KEYS` a text. No shingles give a sketch of zeros."""
    hashes, bounds = shingles
    count = len(bounds) - 1
    smallest, is_filled = np.full((count, BINS), _EMPTY, np.uint32), np.zeros((count, BINS), bool)
    for start in range(0, len(hashes), BLOCK):
        some = hashes[start : start + BLOCK]
        slots = np.repeat(np.arange(count) * BINS, np.diff(bounds.clip(start, start + BLOCK)))
        slots += (some >> 16) * BINS >> 16
        np.minimum.at(smallest.ravel(), slots, some)
        is_filled.ravel()[slots[some == _EMPTY]] = True
    is_filled |= smallest != _EMPTY

    last_bytes = smallest.astype(np.uint8)
    symbols = is_filled * (np.uint8(1) + (last_bytes > 256 // 3) + (last_bytes > 2 * 256 // 3))
    planes = np.packbits(np.hstack([symbols & 1, symbols & 2]), axis=1)

    step = BINS // _KEY_BINS
    minima = reduce(np.minimum, (smallest[:, first::step] for first in range(step)))
    return planes.view("<u8"), _keys(minima)


@cache
def _preferences() -> Array:
    """For each value of a key, the order in which it tries the bins: its own first."""
    values = np.arange(KEYS * _VALUES_PER_KEY)
    ranks = mix64(values[:, None] * _KEY_BINS + np.arange(_KEY_BINS))
    ranks[values, values] = 0
    return np.argsort(ranks, axis=1)


def _keys(minima: Array) -> Array:
    values = minima[:, : KEYS * _VALUES_PER_KEY].copy()
    # A short text leaves bins empty, and each borrows from the first filled bin that it tries.
    texts, places = np.nonzero((values == _EMPTY) & (minima != _EMPTY).any(axis=1, keepdims=True))
    for choices in _preferences().T[1:]:
        if not len(texts):
            break
        borrowed = values[texts, places] = minima[texts, choices[places]]
        texts, places = texts[borrowed == _EMPTY], places[borrowed == _EMPTY]

    hashes = np.zeros((len(values), KEYS), np.uint64)
    for part in range(_VALUES_PER_KEY):
        hashes = mix64(hashes ^ values[:, part::_VALUES_PER_KEY])
    keys: Array = np.arange(KEYS, dtype=np.uint64) << 32 | hashes >> 32
    return keys


def similarities(left: Array, right: Array) -> Array:
    """The estimated Jaccard similarity of each pair of rows, to four decimals."""
    filled_left, filled_right = (rows[:, :_PLANE] | rows[:, _PLANE:] for rows in (left, right))
    changed = left ^ right
    differing = _count_bits(changed[:, :_PLANE] | changed[:, _PLANE:])
    one_sided = _count_bits(filled_left ^ filled_right)
    # Two different shingles show the same symbol one time in three, so two seen stand for three.
    unequal = one_sided + 1.5 * (differing - one_sided)
    filled = _count_bits(filled_left | filled_right)
    estimate: Array = (filled - unequal) / np.maximum(filled, 1)
    return estimate.clip(0, 1).round(4)


def pairs_reaching(left: Array, right: Array, similarity: float) -> tuple[Array, Array]:
    """Of all pairs of a left and a right row, those that are this similar or a hair less.

    This is `similarities` for a whole grid, laid out for speed. With `a` and `b` filled bins,
    `(a + b + one_sided) / 2` are filled in either, which makes the test linear in two bit counts.
    """
    slack = np.float32(1 - similarity + 1e-3)
    lefts, rights = _planes(left), _planes(right)
    left_limits, right_limits = (
        slack * np.bitwise_count(side[2]).sum(axis=0, dtype=np.float32) for side in (lefts, rights)
    )
    found = [np.empty(0, np.intp)]
    height = max(1, _TILE // len(right))
    with np.errstate():
        np.setbufsize(64)  # or NumPy copies short rows into a buffer, which halves its speed
        for top in range(0, len(left), height):
            tile = lefts[:, :, top : top + height, None]
            counts = np.empty((2, _PLANE, tile.shape[2], len(right)), np.uint8)
            for word in range(_PLANE):
                changed = tile[0, word] ^ rights[0, word]
                changed |= tile[1, word] ^ rights[1, word]
                np.bitwise_count(changed, out=counts[0, word])
                np.bitwise_xor(tile[2, word], rights[2, word], out=changed)
                np.bitwise_count(changed, out=counts[1, word])
            halves = counts.reshape(2, 2, _PLANE // 2, -1).sum(axis=2, dtype=np.uint8)
            differing, one_sided = halves[:, 0].astype(np.float32) + halves[:, 1].astype(np.float32)
            excess = (3 * differing - (1 + slack) * one_sided).reshape(
                -1, len(right)
            ) - right_limits
            reaching = np.flatnonzero(excess <= left_limits[top : top + height, None])
            found.append(reaching + top * len(right))
    return np.divmod(np.concatenate(found), len(right))


def _planes(sketches: Array) -> Array:
    """The two planes and which bins are filled, each as words by sketches."""
    low, high = sketches.T.reshape(2, _PLANE, -1)
    return np.ascontiguousarray([low, high, low | high])


def key_recall(similarity: float) -> float:
    """The chance that two texts of this similarity share a key."""
    return 1 - (1 - similarity**_VALUES_PER_KEY) ** KEYS


def _count_bits(rows: Array) -> Array:
    counts: Array = np.bitwise_count(rows).sum(axis=1, dtype=np.int32)
    return counts
