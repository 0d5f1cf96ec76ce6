"""Block keys: pieces of a fingerprint that are long enough to be rare (multi-index hashing).

A band matches one document in 256 by chance, which is too many in a large index. So a document also
stores twelve blocks, each numbered by its position:

- 0 to 3: the four pairs of adjacent bands (16 bits).
- 4 to 11: for each band, the three other bands of its half of the fingerprint (24 bits).

They are terms of one field, as a server seeks integers or `term` clauses at half the speed. More
stored blocks would spare some seeks, but their disk space is the larger cost.
"""

from functools import cache
from itertools import combinations

import numpy as np

from es_simhash.core.arrays import Array

MAX_DISTANCE = 11
"""At 12 bits a look-up would need 1,108 terms, and unrelated texts begin to match by chance."""
PAIRS_BELOW = 1 << 18
_PAIRS = 4
_PAIR_POSITIONS = np.arange(_PAIRS, dtype=np.uint64) << 16
_TRIPLES_REACH = 3
_TRIPLES = np.array(
    [
        [other for other in range(8) if other != band and other // 4 == band // 4]
        for band in range(8)
    ]
)


def stored_blocks(fingerprints: Array) -> Array:
    """The twelve blocks of each fingerprint."""
    return np.hstack([_pairs(fingerprints), _triples(fingerprints)])


def searched_blocks(fingerprints: Array, distance: int) -> Array:
    """Those of the stored blocks that a search within this distance reads."""
    return _triples(fingerprints) if distance <= _TRIPLES_REACH else _pairs(fingerprints)


def probe_blocks(fingerprints: Array, distance: int) -> Array:
    """For each fingerprint, blocks of which every fingerprint within the distance stores one."""
    if distance <= _TRIPLES_REACH:
        # One half differs in at most one bit, so three of its four bands are equal.
        return _triples(fingerprints)
    positions, flips = _flips(distance)
    probes: Array = _pairs(fingerprints)[:, positions] ^ flips
    return probes


def _bands(fingerprints: Array) -> Array:
    return fingerprints.astype(">u8").view(np.uint8).reshape(-1, 8).astype(np.uint64)


def _pairs(fingerprints: Array) -> Array:
    pairs: Array = _PAIR_POSITIONS | fingerprints.astype(">u8").view(">u2").reshape(-1, _PAIRS)
    return pairs


def _triples(fingerprints: Array) -> Array:
    first, second, third = _bands(fingerprints)[:, _TRIPLES].transpose(2, 0, 1)
    positions = np.arange(_PAIRS, _PAIRS + len(_TRIPLES), dtype=np.uint64)
    triples: Array = positions << 24 | first << 16 | second << 8 | third
    return triples


@cache
def _flips(distance: int) -> tuple[Array, Array]:
    """Share `distance + 1` among the pairs: some pair differs in fewer bits than its share."""
    flips = [
        (position, sum(1 << bit for bit in bits))
        for position in range(_PAIRS)
        for count in range(len(range(position, distance + 1, _PAIRS)))
        for bits in combinations(range(16), count)
    ]
    positions, masks = zip(*flips, strict=True)
    return np.array(positions), np.array(masks, np.uint64)
