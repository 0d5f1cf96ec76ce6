"""Who holds which key, at one point in a batch."""

from collections.abc import Hashable
from copy import copy
from typing import TypeVar

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, run_starts
from es_simhash.core.matching.keepers import Keeper

MOST_HOLDERS = 8
"""A key is stored on no more keepers than this, so common text never makes a look-up dear."""
_MOST_READ = 3
_RARE = 840
"""The weight of a key that one keeper holds. Every number of holders divides it."""
GATE = [1.0, 2]

Rows = tuple[int, ...]
K = TypeVar("K")


class Holders:
    """Rows are the stored documents followed by the batch.

    A keeper holds its wording and its passage keys. The first duplicate with a wording holds that
    too, so that identical texts stay together however common their passages become.
    """

    def __init__(self, members: list[Keeper], signatures: Array, within_ms: int | None) -> None:
        self.members = list(members)
        self._within_ms = within_ms
        self._times: list[int] = signatures["time"].tolist()
        # With the scope mixed into each key, documents of two scopes never meet.
        scopes, passages = signatures["scope"], signatures["passages"]
        self._wordings: list[int] = (signatures["wording"] ^ scopes).tolist()
        self._key_counts: list[int] = np.count_nonzero(passages, axis=1).tolist()
        rows, bins = np.nonzero(passages)
        keys = passages[rows, bins] ^ scopes[rows]
        order = np.argsort(keys)
        is_first = run_starts(keys[order])
        # Only a key that another row has too can matter, and most are not.
        meets = np.ones(len(keys), bool)
        meets[order[is_first & np.roll(is_first, -1)]] = False
        bounds = bounds_of(np.bincount(rows[meets], minlength=len(members))).tolist()
        spans = list(map(slice, bounds, bounds[1:]))
        self._keys: list[list[int]] = list(map(keys[meets].tolist().__getitem__, spans))
        self._bins: list[list[int]] = list(map(bins[meets].tolist().__getitem__, spans))

        self._by_key: dict[int, Rows] = {}
        self._by_wording: dict[int, Rows] = {}
        self._by_group: dict[str, Rows] = {}
        self._by_identity: dict[Hashable, int] = {}

    def copy(self) -> "Holders":
        twin = copy(self)
        for name in ("members", "_by_key", "_by_wording", "_by_group", "_by_identity"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def add(self, row: int, member: Keeper, keys: list[int] | None = None) -> None:
        """Let it hold its wording and, if it is a keeper, these keys or else all of its own."""
        self.members[row] = member
        self._by_identity[member.identity] = row
        wording, by_key, itself = self._wordings[row], self._by_key, (row,)
        self._by_wording[wording] = self._by_wording.get(wording, ()) + itself
        if member.relation is None:
            self._by_group[member.group] = self._by_group.get(member.group, ()) + itself
            for key in self._keys[row] if keys is None else keys:
                by_key[key] = by_key.get(key, ()) + itself

    def admit(self, row: int, keeper: Keeper) -> list[int]:
        """Add a new keeper. Returns the bins of the keys that have too many holders already."""
        keys, full = [], []
        for bin, key, rows in zip(
            self._bins[row], self._keys[row], self.postings(row), strict=True
        ):
            if len(rows) < MOST_HOLDERS:
                keys.append(key)
            else:
                full.append(bin)
        self.add(row, keeper, keys)
        return full

    def remove(self, identity: Hashable) -> int | None:
        """Take out the document's earlier version, and return its row."""
        row = self._by_identity.pop(identity, None)
        if row is not None:
            _discard(row, self._by_key, self._keys[row])
            _discard(row, self._by_wording, [self._wordings[row]])
            _discard(row, self._by_group, [self.members[row].group])
        return row

    def postings(self, row: int) -> list[Rows]:
        """For each of the row's keys, the keepers that hold it and count for it."""
        by_key = self._by_key
        postings = [by_key.get(key, ()) for key in self._keys[row]]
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
            keepers = self._by_group.get(member.group, ()) if member.relation else (holder,)
            for keeper in self._counting(row, keepers):
                found.append((holder != keeper, self.members[keeper].id, holder, keeper))
        return [one[2:] for one in sorted(found)]

    def others(self, pair: tuple[int, int], postings: list[Rows], bins: list[int]) -> list[int]:
        """For each of these bins of a document, how many stories beside the keeper hold its key."""
        row, keeper = pair
        counts = dict.fromkeys(bins, 0)
        for bin, rows in zip(self._bins[row], postings, strict=True):
            if rows and bin in counts:
                counts[bin] = min(len(rows) - (keeper in rows), MOST_HOLDERS)
        return list(counts.values())

    def candidates(self, row: int, postings: list[Rows]) -> list[tuple[int, int]]:
        """The few keepers worth reading, each with the weight of the keys that it shares."""
        weights: dict[int, int] = {}
        full = 0
        for rows in postings:
            if rows:
                full += len(rows) >= MOST_HOLDERS
                weight = _RARE // min(len(rows), MOST_HOLDERS)
                for other in rows:
                    weights[other] = weights.get(other, 0) + weight
        if not weights:
            return []
        enough = min(GATE[0] * _RARE, _RARE * max(self._key_counts[row] - full, 1) / GATE[1])
        found = [(-w, self.members[other].id, other) for other, w in weights.items() if w >= enough]
        return [(other, -weight) for weight, _, other in sorted(found)[:_MOST_READ]]

    def is_mostly(self, row: int, weight: int) -> bool:
        """Whether rare keys of this weight would be most of the row's keys."""
        return 2 * weight > _RARE * self._key_counts[row]

    def share_a_key(self, row: int, other: int) -> bool:
        same_wording = self._wordings[row] == self._wordings[other]
        return same_wording or not set(self._keys[row]).isdisjoint(self._keys[other])

    def _counting(self, row: int, others: Rows) -> Rows:
        """Those within the time window, but for the document's own earlier version."""
        earlier = self._by_identity.get(self.members[row].identity)
        time, times, within = self._times[row], self._times, self._within_ms
        return tuple(
            other
            for other in others
            if other != earlier and (within is None or abs(times[other] - time) <= within)
        )


def _discard(row: int, holders: dict[K, Rows], keys: list[K]) -> None:
    for key in keys:
        holders[key] = tuple(other for other in holders.get(key, ()) if other != row)
