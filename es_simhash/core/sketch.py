"""A small MinHash sketch that estimates similarity (Jaccard), and the keys that look it up.

Both come from one pass over a text's sorted shingle hashes: the top bits of a hash name its bin,
and the smallest hash in each bin stands for the bin (one-permutation hashing).
"""

from functools import cache

import numpy as np

from es_simhash.core.arrays import Array, mix64, run_starts
from es_simhash.core.text.shingles import Shingles

_BIN_BITS = 9
BINS = 1 << _BIN_BITS
SKETCH_WORDS = 2 * BINS // 64
"""Two bits a bin, as two planes: 0 for an empty bin, else one of three symbols."""
_PLANE = SKETCH_WORDS // 2

KEYS = 12
KEY_BITS = 42
"""Four bits of position, then 38 of hash."""
_VALUES_PER_KEY = 4
_KEY_BINS = 64
_EMPTY = 0xFFFFFFFF


def sketches_and_keys(shingles: Shingles) -> tuple[Array, Array]:
    """A row of `SKETCH_WORDS` and a row of `KEYS` a text. No shingles give a sketch of zeros."""
    count = len(shingles.bounds) - 1
    slots = np.repeat(np.arange(count, dtype=np.uint32) * BINS, np.diff(shingles.bounds))
    slots += shingles.hashes >> (32 - _BIN_BITS)
    firsts = np.flatnonzero(run_starts(slots))
    slots, smallest = slots.take(firsts), shingles.hashes.take(firsts)

    symbols = np.zeros((count, 1, BINS), np.uint8)
    symbols.ravel()[slots] = (((smallest & 0xFF) * 3 >> 8) + 1).astype(np.uint8)
    planes = np.packbits(symbols & np.array([[1], [2]], np.uint8), axis=-1)

    slots //= BINS // _KEY_BINS
    firsts = np.flatnonzero(run_starts(slots))
    minima = np.full((count, _KEY_BINS), _EMPTY, np.uint32)
    minima.ravel()[slots.take(firsts)] = smallest.take(firsts)
    return planes.view("<u8").reshape(count, SKETCH_WORDS), _keys(minima)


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
    # Numbered, since a server with synthetic `_source` gives arrays back in another order.
    keys: Array = np.arange(KEYS, dtype=np.uint64) << (KEY_BITS - 4) | hashes >> (68 - KEY_BITS)
    return keys


def similarities(left: Array, right: Array) -> Array:
    """The estimated Jaccard similarity of each pair of rows, to four decimals."""
    filled_left, filled_right = (rows[:, :_PLANE] | rows[:, _PLANE:] for rows in (left, right))
    changed = left ^ right
    differing = _count_bits(changed[:, :_PLANE] | changed[:, _PLANE:])
    one_sided = _count_bits(filled_left ^ filled_right)
    # Two different shingles show the same symbol one time in three, so two seen stand for three.
    unequal = one_sided + 1.5 * (differing - one_sided)
    estimate: Array = 1 - unequal / np.maximum(_count_bits(filled_left | filled_right), 1)
    return estimate.clip(0, 1).round(4)


def may_reach(left: Array, right: Array, similarity: float) -> tuple[Array, Array]:
    """Of all pairs of a left and a right row, a superset of those that are this similar.

    With `d` differing bins and `a` and `b` filled ones, at most `(a + b + d) / 2` are filled in
    either, and fewer than that are unequal. That bounds the estimate with one bit count, not three.
    """
    slack = 1 - similarity + 1e-4
    filled_left, filled_right = (
        _count_bits(rows[:, :_PLANE] | rows[:, _PLANE:]) for rows in (left, right)
    )
    limits = slack * np.minimum(BINS, (filled_left + filled_right.max(initial=0)) / (2 - slack))
    columns = np.ascontiguousarray(right.T)
    differing = np.zeros((len(left), len(right)), np.uint16)
    for low, high in zip(range(_PLANE), range(_PLANE, SKETCH_WORDS), strict=True):
        changed = left[:, low, None] ^ columns[low]
        changed |= left[:, high, None] ^ columns[high]
        differing += np.bitwise_count(changed)
    pairs = np.flatnonzero(differing <= limits.astype(np.uint16)[:, None])
    return np.divmod(pairs, len(right))


def key_recall(similarity: float) -> float:
    """The chance that two texts of this similarity share a key."""
    return 1 - (1 - similarity**_VALUES_PER_KEY) ** KEYS


def _count_bits(rows: Array) -> Array:
    counts: Array = np.bitwise_count(rows).sum(axis=1, dtype=np.int32)
    return counts
