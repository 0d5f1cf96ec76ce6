"""The holders of passage keys, in memory and in little of it."""

import numpy as np

from es_simhash.core.arrays import Array, distinct, mix64, ranges, run_starts
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.rule import Rule
from es_simhash.core.matching.table import FOR_EVER_MS, periods
from es_simhash.core.story.passages import KEY_BITS, SAMPLED
from es_simhash.core.story.signatures import STORY_SIGNATURE, widened

_ROW_BITS = 64 - KEY_BITS
_ROW = (1 << _ROW_BITS) - 1
_LONGEST_RUN = 1 << 23
"""Merging longer ones would double the memory that they take."""
_KEPT = np.dtype(
    [
        (name, STORY_SIGNATURE[name])
        for name in STORY_SIGNATURE.names or ()
        if name not in ("keys", "passages", "places")
    ]
)


class PassageTable:
    """Rows are numbered in the order added, and never removed."""

    def __init__(self, rule: Rule) -> None:
        self._within_ms = None if rule.within_ms is None else min(rule.within_ms, FOR_EVER_MS)
        self._members: list[Entry] = []
        self._signatures = np.zeros(0, _KEPT)
        # Sorted runs of `key << _ROW_BITS | row`, each much shorter than the one before.
        self._runs: list[Array] = []

    def add(self, holders: Entries) -> None:
        start = len(self._members)
        self._members += holders.members
        end = len(self._members)
        if end > len(self._signatures):
            self._signatures.resize(end + start // 4, refcheck=False)
        for name in _KEPT.names or ():
            self._signatures[name][start:end] = holders.signatures[name]

        rows, _, _, terms = self._terms(holders.signatures, [0])
        run = terms | (rows + start).astype(np.uint64)
        while self._runs and len(self._runs[-1]) <= min(4 * len(run), _LONGEST_RUN):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        if len(run):
            self._runs.append(run)

    def matching(self, signatures: Array) -> Entries:
        """Those that hold a key of these signatures, each with only such passage keys."""
        _, bins, keys, terms = self._terms(signatures, [-1, 1])
        order = np.argsort(terms)
        order = order[run_starts(terms[order])]
        bins, keys, terms = bins[order], keys[order], terms[order]
        probes, rows = self._postings(terms)
        if self._within_ms is not None and len(rows):
            times, own = self._signatures["time"][rows], np.sort(signatures["time"])
            reach = self._within_ms
            is_near = np.searchsorted(own, times - reach) < np.searchsorted(
                own, times + reach, "right"
            )
            probes, rows = probes[is_near], rows[is_near]

        found = distinct(rows)
        holders = widened(self._signatures.take(found))
        probes, rows = (side[bins[probes] < SAMPLED] for side in (probes, rows))
        holders["passages"][np.searchsorted(found, rows), bins[probes]] = keys[probes]
        return Entries([self._members[row] for row in found.tolist()], holders)

    def _postings(self, terms: Array) -> tuple[Array, Array]:
        """Each (position in `terms`, row that holds that term)."""
        probes, rows = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for run in self._runs:
            starts = np.searchsorted(run, terms)
            present = np.flatnonzero(run.take(starts, mode="clip") ^ terms <= _ROW)
            starts = starts[present]
            lengths = np.searchsorted(run, terms[present] | _ROW, "right") - starts
            probes.append(np.repeat(present, lengths))
            rows.append((run[ranges(starts, lengths)] & _ROW).astype(np.intp))
        return np.concatenate(probes), np.concatenate(rows)

    def _terms(self, signatures: Array, ways: list[int]) -> tuple[Array, Array, Array, Array]:
        """For every key: its row, its bin (one more for the wording), itself, and its term.

        With a time window, there is a term for the period that lies a window away in each way. So
        a text that recurs outside the window does not look up all its past.
        """
        keys = np.column_stack([signatures["passages"], signatures["wording"]])
        rows, bins = np.nonzero(keys)
        salts = signatures["scope"][rows]
        if (within := self._within_ms) is not None:
            times = signatures["time"][rows]
            salts = np.concatenate(
                [salts ^ mix64(periods(times + w * within, within)) for w in ways]
            )
            rows, bins = np.tile(rows, len(ways)), np.tile(bins, len(ways))
        keys = keys[rows, bins]
        return rows, bins, keys, (keys ^ salts) << _ROW_BITS
