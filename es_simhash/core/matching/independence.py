"""Splits documents into sets with no match between them, which can be judged at the same time."""

import heapq
from collections.abc import Iterator

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import blank_signatures
from es_simhash.core.matching.rule import Rule
from es_simhash.core.matching.table import Pairs, SignatureTable
from es_simhash.core.matching.threshold import ThresholdRule
from es_simhash.core.story.holders import MOST_HOLDERS

_PROBED_AT_ONCE = 500
"""Bounds the memory that the pairs of a template take."""
_RARE, _COMMON, _ENOUGH = 4, 1, 8
"""Two rare passage keys tie two documents. So do eight common ones, as in a much-copied story."""


def independent_sets(signatures: Array, rule: Rule, ties: Pairs | None = None) -> Array:
    """For each document, the position of the first in its set. `ties` share a set in any case.

    Under the story rule, a pair that shares little can match and yet be in two sets.
    """
    rows = np.flatnonzero(signatures["has_fingerprint"])
    sets = np.arange(len(signatures))
    for left, right in _may_match(signatures[rows], rule):
        sets = _joined(sets, rows[left], rows[right])
    return _joined(sets, *ties) if ties else sets


def shared_out(sets: Array, shares: int) -> list[Array]:
    """The positions, in order, for each of up to so many even shares. No set is split."""
    _, sets, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    owners = np.zeros(len(sizes), np.intp)
    loads = [(0, share) for share in range(shares)]
    larger = np.flatnonzero(sizes > 1)
    for one in larger[np.argsort(-sizes[larger], kind="stable")].tolist():
        load, share = loads[0]
        owners[one] = share
        heapq.heapreplace(loads, (load + int(sizes[one]), share))
    # Most documents are alone in their set. They fill the shares up to one level.
    alone, ordered = np.flatnonzero(sizes == 1), np.array(sorted(loads))
    level = ((len(alone) + ordered[:, 0].cumsum()) // np.arange(1, shares + 1)).min() + 1
    room = np.maximum(level - ordered[:, 0], 0)
    owners[alone] = np.repeat(ordered[:, 1], room)[: len(alone)]
    found = (np.flatnonzero(owners[sets] == share) for share in range(shares))
    return [positions for positions in found if len(positions)]


def _may_match(signatures: Array, rule: Rule) -> Iterator[Pairs]:
    """Enough pairs to connect all that match: a thousand copies need not give a million."""
    everyone = np.arange(len(signatures))
    if not isinstance(rule, ThresholdRule):
        yield everyone, _first_holders(signatures["wording"])[0]
        yield _sharing_passages(signatures["passages"])
        rule = ThresholdRule()
    fingerprints, originals, twins = np.unique(
        signatures["fingerprint"], return_index=True, return_inverse=True
    )
    yield everyone, originals[twins]
    bare, table = blank_signatures(len(originals)), SignatureTable(ThresholdRule(rule.reach))
    bare["fingerprint"], bare["has_fingerprint"] = fingerprints, True
    table.add(bare)
    for start in range(0, len(bare), _PROBED_AT_ONCE):
        probers, rows = table.matches(bare[start : start + _PROBED_AT_ONCE])
        yield originals[start + probers], originals[rows]
    for keys in signatures["keys"].T if rule.uses_keys else ():
        yield everyone, _first_holders(keys)[0]


def _sharing_passages(passages: Array) -> Pairs:
    """Each document with the first holders of its keys, where they share enough of them."""
    rows = passages.nonzero()[0]
    firsts, holders = _first_holders(passages[passages != 0])
    pairs, which = np.unique(rows << 32 | rows[firsts], return_inverse=True)
    weights = np.bincount(which, np.where(holders > MOST_HOLDERS, _COMMON, _RARE))
    left, right = pairs >> 32, pairs & 0xFFFFFFFF
    # A short text has few keys to share.
    counts = np.count_nonzero(passages, axis=1)
    tied = weights >= np.minimum(_ENOUGH, np.minimum(counts[left], counts[right]) / 2)
    return left[tied], right[tied]


def _first_holders(values: Array) -> tuple[Array, Array]:
    """For each value, where it first occurs and how often."""
    _, firsts, which, counts = np.unique(
        values, return_index=True, return_inverse=True, return_counts=True
    )
    return firsts[which], counts[which]


def _joined(sets: Array, left: Array, right: Array) -> Array:
    while (apart := sets[left] != sets[right]).any():
        left, right = left[apart], right[apart]
        ours, theirs = sets[left], sets[right]
        np.minimum.at(sets, np.maximum(ours, theirs), np.minimum(ours, theirs))
        while not np.array_equal(firsts := sets[sets], sets):
            sets = firsts
    return sets
