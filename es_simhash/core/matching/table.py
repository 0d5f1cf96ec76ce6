"""An in-memory table of signatures that finds every match of many others at once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, distinct, mix64, ranges
from es_simhash.core.fingerprinting.blocks import searched_blocks
from es_simhash.core.fingerprinting.signatures import blank_signatures
from es_simhash.core.fingerprinting.sketch import KEYS, pairs_reaching
from es_simhash.core.matching.entries import Entries, Entry

if TYPE_CHECKING:
    from es_simhash.core.matching.threshold import ThresholdRule

_ROW = 0xFFFFFFFF
_PAIRS_AT_ONCE = 1 << 16
_SWEPT_AT_ONCE = 1 << 22
_SCANNED_UP_TO = 12_000
"""So many pairs are quicker to check than to look up, which matters to a single `add`."""
_CROWDED = 16
"""A term that more rows share than this suggests a template."""
_SWEEP_ADVANTAGE = 12
"""How many pairs a sweep checks in the time it takes to pick out and check one."""
FOR_EVER_MS = 1 << 50
"""Longer than any two times are apart, and short enough to calculate with."""

Pairs = tuple[Array, Array]


class _Postings(NamedTuple):
    """Where the rows that share a term with each probing signature lie in one run."""

    run: Array
    probers: Array
    starts: Array
    lengths: Array

    def only(self, which: Array | slice) -> "_Postings":
        return _Postings(self.run, self.probers[which], self.starts[which], self.lengths[which])

    def rows(self) -> Array:
        return (self.run[ranges(self.starts, self.lengths)] & _ROW).astype(np.intp)


class SignatureTable:
    """Rows are numbered in the order added, and never removed."""

    def __init__(self, rule: "ThresholdRule") -> None:
        self._rule = rule
        self._signatures = blank_signatures(0)
        self._size = self._indexed = 0
        self._within = min(rule.within_ms or 0, FOR_EVER_MS)
        # Sorted runs of `term << 32 | row`, each much shorter than the one before.
        self._runs: list[Array] = []

    def __len__(self) -> int:
        return self._size

    def signatures(self, rows: Array) -> Array:
        return self._signatures.take(rows)

    def add(self, signatures: Array) -> None:
        start, self._size = self._size, self._size + len(signatures)
        if self._size > len(self._signatures):
            # In place, since a copy would double the peak memory. No view of it is ever kept.
            self._signatures.resize(self._size + start // 4, refcheck=False)
        self._signatures[start : self._size] = signatures

    def matches(self, signatures: Array) -> Pairs:
        """Every (position in `signatures`, row) that matches under the rule, in that order."""
        found = [np.empty(0, np.intp)]
        is_few = len(signatures) * self._size <= _SCANNED_UP_TO
        for probers, rows in self._scan(signatures) if is_few else self._candidates(signatures):
            hold = self._rule.holds(signatures.take(probers), self._signatures.take(rows))
            found.append(probers[hold] << 32 | rows[hold])
        pairs = distinct(np.concatenate(found))
        return pairs >> 32, pairs & _ROW

    def _scan(self, signatures: Array) -> Iterator[Pairs]:
        """The pairs that are within reach or share a key, found with no index."""
        if not self._size:
            return
        held = self._signatures[: self._size]
        changed = signatures["fingerprint"][:, None] ^ held["fingerprint"]
        near = np.bitwise_count(changed) <= self._rule.reach
        if self._rule.uses_keys:
            shared = np.flatnonzero(signatures["keys"][:, None] == held["keys"])
            near.ravel()[shared // KEYS] = True
        if near.any():
            probers, rows = near.nonzero()
            yield probers, rows

    def _index_new_rows(self) -> None:
        start, self._indexed = self._indexed, self._size
        signatures = self._signatures[start : self._size]
        terms = searched_blocks(signatures["fingerprint"], self._rule.reach)
        if self._rule.uses_keys:
            terms = np.hstack([terms, signatures["keys"]])
        own = periods(signatures["time"], self._within)
        run = self._entries(terms, signatures, own, start)[signatures["has_fingerprint"]].ravel()
        while self._runs and len(self._runs[-1]) <= 4 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        if len(run):
            self._runs.append(run)

    def _entries(self, terms: Array, signatures: Array, periods: Array, first_row: int) -> Array:
        """A row of `term << 32 | row` for each signature."""
        # Salting keeps apart at no cost what could never match. A chance collision of the low
        # 32 bits only adds a candidate.
        if self._rule.same_scope:
            terms = terms ^ signatures["scope"][:, None]
        if self._rule.same_figures:
            terms = terms ^ signatures["figures"][:, None]
        if self._rule.within_ms is not None:
            terms = terms ^ mix64(periods)[:, None]
        rows = np.arange(first_row, first_row + len(terms), dtype=np.uint64)
        entries: Array = terms << 32 | rows[:, None]
        return entries

    def _probes(self, signatures: Array) -> Array:
        """The entries to look up, in order."""
        terms, wanted = np.hstack(self._rule.probes(signatures)), signatures["has_fingerprint"]
        times, within = signatures["time"], self._within
        first, last = (periods(times + way * within, within) for way in (-1, 1))
        probes = self._entries(terms, signatures, first, 0)[wanted]
        if (straddles := wanted & (last != first)).any():
            probes = np.vstack([probes, self._entries(terms, signatures, last, 0)[straddles]])
        return np.sort(probes, axis=None)

    def _candidates(self, signatures: Array) -> Iterator[Pairs]:
        """A superset of the matching pairs, a bounded number at a time."""
        if self._indexed < self._size:
            self._index_new_rows()
        probes = self._probes(signatures)
        for run in self._runs:
            postings = _look_up(run, probes)
            crowded = postings.only(postings.lengths > _CROWDED)
            probers = distinct(crowded.probers)
            _, firsts = np.unique(crowded.starts, return_index=True)
            rows = distinct(crowded.only(firsts).rows())
            if len(probers) * len(rows) < _SWEEP_ADVANTAGE * crowded.lengths.sum():
                yield from self._sweep(signatures, probers, rows)
                postings = postings.only(postings.lengths <= _CROWDED)
            yield from self._pick(signatures, postings)

    def _pick(self, signatures: Array, postings: _Postings) -> Iterator[Pairs]:
        """The pairs that share a term."""
        total = bounds_of(postings.lengths)
        cuts = np.searchsorted(total, np.arange(0, total[-1], _PAIRS_AT_ONCE)).tolist()
        for start, end in pairwise([*cuts, len(total)]):
            part = postings.only(slice(start, end))
            probers, rows = np.repeat(part.probers, part.lengths), part.rows()
            if not self._rule.uses_keys:
                changed = signatures["fingerprint"][probers] ^ self._signatures["fingerprint"][rows]
                near = np.bitwise_count(changed) <= self._rule.reach
                probers, rows = probers[near], rows[near]
            pairs = distinct(probers << 32 | rows)
            yield pairs >> 32, pairs & _ROW

    def _sweep(self, signatures: Array, probers: Array, rows: Array) -> Iterator[Pairs]:
        """Of all pairs of these probers and rows, those that pass a quick test."""
        rule, left = self._rule, signatures.take(probers)
        width = max(1, _SWEPT_AT_ONCE // len(probers))
        for start in range(0, len(rows), width):
            some_rows = rows[start : start + width]
            right = self._signatures.take(some_rows)
            if rule.uses_keys and rule.min_similarity:
                i, j = pairs_reaching(left["sketch"], right["sketch"], rule.min_similarity)
            else:
                changed = left["fingerprint"][:, None] ^ right["fingerprint"]
                i, j = np.nonzero(np.bitwise_count(changed) <= rule.reach)
            for first in range(0, len(i), _PAIRS_AT_ONCE):
                part = slice(first, first + _PAIRS_AT_ONCE)
                yield probers[i[part]], some_rows[j[part]]


class EntryTable:
    """Keepers held in memory."""

    def __init__(self, rule: "ThresholdRule") -> None:
        self._members: list[Entry] = []
        self._table = SignatureTable(rule)

    def add(self, keepers: Entries) -> None:
        self._members += keepers.members
        self._table.add(keepers.signatures)

    def matching(self, signatures: Array) -> Entries:
        """Those that match any of the signatures."""
        rows = distinct(self._table.matches(signatures)[1])
        return Entries([self._members[row] for row in rows.tolist()], self._table.signatures(rows))


def periods(times: Array, within_ms: int) -> Array:
    """Time in stretches so long that all within reach of a moment lies in one or two."""
    return times // (4 * within_ms + 1)


def _look_up(run: Array, probes: Array) -> _Postings:
    starts = np.searchsorted(run, probes >> 32 << 32)
    present = np.flatnonzero(run.take(starts, mode="clip") >> 32 == probes >> 32)
    probes, starts = probes[present], starts[present]
    ends = np.searchsorted(run, probes | _ROW, side="right")
    return _Postings(run, (probes & _ROW).astype(np.intp), starts, ends - starts)


def may_match(signatures: Array, rule: "ThresholdRule") -> Array:
    """In order, a superset of the positions that match another: those that share a term."""
    # A rule without keys may look up so many short blocks that hardly anything is left out.
    if not rule.uses_keys or len(signatures) ** 2 <= _SCANNED_UP_TO:
        return np.arange(len(signatures))
    terms = np.hstack(rule.probes(signatures))
    entries = np.sort(terms << 32 | np.arange(len(terms), dtype=np.uint64)[:, None], axis=None)
    repeats = np.flatnonzero(entries[1:] ^ entries[:-1] <= _ROW)
    return distinct(entries[[repeats, repeats + 1]] & _ROW).astype(np.intp)


def matching_pairs(left: Array, right: Array, rule: "ThresholdRule") -> Pairs:
    """Every (position in `left`, position in `right`) that matches."""
    table = SignatureTable(rule)
    table.add(right)
    return table.matches(left)
