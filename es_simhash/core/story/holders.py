"""Who holds which key, at one point in a batch."""

from collections import Counter
from collections.abc import Hashable
from copy import copy
from itertools import chain, pairwise, repeat

import numpy as np

from es_simhash.core.arrays import Array, run_starts
from es_simhash.core.matching.entries import Entries, Entry

MOST_HOLDERS = 8
"""A key is stored on no more keepers than this, so common text never makes a look-up dear."""
_MOST_READ = 3
_RARE = 840
"""The weight of a key that one keeper holds. Every number of holders divides it."""
_ENOUGH = 2 * _RARE
"""A keeper is read if it shares this weight, or that of an eighth of the keys that are not full."""

Rows = tuple[int, ...]
Pair = tuple[int, int]
"""The row of a document, and that of a keeper."""


class Holders:
    """Rows are the stored documents followed by the batch.

    A keeper holds its wording and its passage keys. The first duplicate with a wording holds that
    too, so that identical texts stay together however common their passages become.
    """

    def __init__(self, everyone: Entries, stored: int, within_ms: int | None) -> None:
        """The first `stored` rows hold their keys already."""
        members, signatures = everyone
        self.members = list(members)
        self._within_ms = within_ms
        self._times: list[int] = signatures["time"].tolist()
        # With the scope mixed into each key, documents of two scopes never meet.
        scopes, passages = signatures["scope"], signatures["passages"]
        times, wordings = signatures["time"], signatures["wording"]
        wordings = np.where(wordings, _by_stretch(wordings ^ scopes, times, within_ms), 0)
        self._wordings: list[int] = wordings.tolist()
        self._key_counts: list[int] = np.count_nonzero(passages, axis=1).tolist()
        rows, bins = np.nonzero(passages)
        keys = _by_stretch(passages[rows, bins] ^ scopes[rows], times[rows], within_ms)
        meets = _meeting(keys, rows >= stored)
        rows, bins, keys = rows[meets], bins[meets], keys[meets]
        bounds = np.searchsorted(rows, np.arange(len(members) + 1))
        self._all_keys, self._all_bins = keys.tolist(), bins.tolist()
        self._bounds: list[int] = bounds.tolist()

        held = np.argsort(keys[: bounds[stored]], kind="stable")
        starts = np.flatnonzero(run_starts(keys[held]))
        holders = tuple(rows[held].tolist())
        postings = (holders[start:end] for start, end in pairwise([*starts.tolist(), len(held)]))
        self._by_key: dict[int, Rows] = dict(
            zip(keys[held[starts]].tolist(), postings, strict=True)
        )
        earlier = members[:stored]
        self._by_identity = {member.identity: row for row, member in enumerate(earlier)}
        self._by_group = {one.group: row for row, one in enumerate(earlier) if not one.relation}
        self._by_wording: dict[int, Rows] = {}
        wanted = set(self._wordings[stored:]) - {0}
        for row, wording in enumerate(self._wordings[:stored]):
            if wording in wanted:
                self._by_wording[wording] = (*self._by_wording.get(wording, ()), row)
        self._ranked: dict[int, tuple[list[Rows], dict[Pair, int]]] = {}

    def copy(self) -> "Holders":
        twin = copy(self)
        for name in ("members", "_by_key", "_by_wording", "_by_group", "_by_identity"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def add(self, row: int, member: Entry) -> None:
        """Let it hold its wording. A keeper's passage keys are for the caller to post."""
        self.members[row] = member
        self._by_identity[member.identity] = row
        wording, itself = self._wordings[row], (row,)
        self._by_wording[wording] = self._by_wording.get(wording, ()) + itself
        if member.relation is None:
            self._by_group[member.group] = row

    def admit(self, row: int, keeper: Entry, postings: list[Rows]) -> list[int]:
        """Add a new keeper. Returns the bins of the keys that have too many holders already."""
        self.add(row, keeper)
        by_key, itself, full = self._by_key, (row,), []
        for bin, key, rows in zip(self._bins(row), self._keys(row), postings, strict=True):
            if len(rows) < MOST_HOLDERS:
                by_key[key] = by_key.get(key, ()) + itself
            else:
                full.append(bin)
        return full

    def remove(self, identity: Hashable) -> int | None:
        """Take out the document's earlier version, and return its row."""
        row = self._by_identity.pop(identity, None)
        if row is not None:
            _discard(row, self._by_key, self._keys(row))
            _discard(row, self._by_wording, [self._wordings[row]])
            if self._by_group.get(group := self.members[row].group) == row:
                del self._by_group[group]
        return row

    def postings(self, row: int) -> list[Rows]:
        """For each of the row's keys, the keepers that hold it and count for it."""
        postings = list(map(self._by_key.get, self._keys(row), repeat(())))
        if self._within_ms is None and self.members[row].identity not in self._by_identity:
            return postings
        return [self._counting(row, rows) for rows in postings]

    def with_wording(self, row: int) -> list[tuple[int, int]]:
        """Each holder of the very same words with its keeper, those that are keepers first."""
        if self._wordings[row] not in self._by_wording:
            return []
        found = []
        for holder in self._counting(row, self._by_wording[self._wordings[row]]):
            member = self.members[holder]
            keeper = self._by_group.get(member.group) if member.relation else holder
            if keeper is not None and self._counting(row, (keeper,)):
                found.append((holder != keeper, self.members[keeper].id, holder, keeper))
        return [one[2:] for one in sorted(found)]

    def others(self, pair: Pair, postings: list[Rows], bins: list[int]) -> list[int]:
        """For each of these bins of a document, how many stories beside the keeper hold its key."""
        row, keeper = pair
        counts = dict.fromkeys(bins, 0)
        for bin, rows in zip(self._bins(row), postings, strict=True):
            if rows and bin in counts:
                counts[bin] = min(len(rows) - (keeper in rows), MOST_HOLDERS)
        return list(counts.values())

    def candidates(self, row: int, postings: list[Rows]) -> dict[Pair, int]:
        """The few keepers worth reading, best first, with the weight of their shared keys."""
        known = self._ranked.get(row)
        if known is None or known[0] != postings:  # looking ahead has mostly ranked them already
            known = self._ranked[row] = postings, self._rank(row, postings)
        return known[1]

    def alike(self, row: int, postings: list[Rows]) -> list[Pair]:
        """The candidates, and every keeper that holds most of the row's keys, however common."""
        shared = Counter(chain.from_iterable(postings))
        most = ((row, other) for other, keys in shared.items() if self.is_mostly(row, keys * _RARE))
        return sorted({*self.candidates(row, postings), *most})

    def _rank(self, row: int, postings: list[Rows]) -> dict[Pair, int]:
        # A full key weighs nothing: it is common text, which makes no match.
        open_postings = [rows for rows in postings if len(rows) < MOST_HOLDERS]
        full = len(postings) - len(open_postings)
        enough = min(_ENOUGH, _RARE * max(self._key_counts[row] - full, 1) // 8)
        weights: dict[int, int] = {}
        for rows in filter(None, open_postings):
            weight = _RARE // len(rows)
            for other in rows:
                weights[other] = weights.get(other, 0) + weight
        if (best := max(weights.values(), default=0)) < enough:
            return {}
        enough = max(enough, best // 2)
        found = [(-w, self.members[other].id, other) for other, w in weights.items() if w >= enough]
        return {(row, other): -weight for weight, _, other in sorted(found)[:_MOST_READ]}

    def is_mostly(self, row: int, weight: int) -> bool:
        """Whether rare keys of this weight would be most of the row's keys."""
        return 2 * weight > _RARE * self._key_counts[row]

    def share_a_key(self, row: int, other: int) -> bool:
        same_wording = self._wordings[row] == self._wordings[other]
        return same_wording or not set(self._keys(row)).isdisjoint(self._keys(other))

    def _keys(self, row: int) -> list[int]:
        keys: list[int] = self._all_keys[self._bounds[row] : self._bounds[row + 1]]
        return keys

    def _bins(self, row: int) -> list[int]:
        bins: list[int] = self._all_bins[self._bounds[row] : self._bounds[row + 1]]
        return bins

    def _counting(self, row: int, others: Rows) -> Rows:
        """Those within the time window, but for the document's own earlier version."""
        earlier = self._by_identity.get(self.members[row].identity)
        time, times, within = self._times[row], self._times, self._within_ms
        return tuple(
            other
            for other in others
            if other != earlier and (within is None or abs(times[other] - time) <= within)
        )


def _by_stretch(keys: Array, times: Array, within_ms: int | None) -> Array:
    """A key becomes another after each gap that is longer than the window.

    So a text that recurs outside the window does not meet all its past.
    """
    if within_ms is None:
        return keys
    order = np.lexsort((times, keys))
    starts = run_starts(keys[order])
    starts[1:] |= np.diff(times[order]) > within_ms
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = np.cumsum(starts)
    return numbers


def _meeting(keys: Array, is_of_batch: Array) -> Array:
    """Which keys are had by two rows, one of them in the batch. No others can matter."""
    order = np.argsort(keys)
    starts = np.flatnonzero(run_starts(keys[order]))
    sizes = np.diff(starts, append=len(keys))
    meets = np.empty(len(keys), bool)
    meets[order] = np.repeat(
        (sizes > 1) & np.logical_or.reduceat(is_of_batch[order], starts), sizes
    )
    return meets


def _discard(row: int, holders: dict[int, Rows], keys: list[int]) -> None:
    for key in keys:
        holders[key] = tuple(other for other in holders.get(key, ()) if other != row)
