"""Judges a batch exactly as if its records came one at a time, though any write may fail.

A record's ruling can hang on an earlier record: that one becomes its keeper only if it gets stored.
So a trial goes in rounds. Each round rules on every record that hangs on nothing; the caller stores
those and reports back; the next round takes up the records that were waiting.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.sketch import similarities
from es_simhash.core.matching.keepers import Keeper, Keepers
from es_simhash.core.matching.rule import Rule, distances, evidence
from es_simhash.core.matching.table import matching_pairs


class Ruling(NamedTuple):
    """The keeper that a record duplicates, and how closely."""

    keeper: Keeper
    distance: int
    similarity: float | None
    figures_differ: bool | None


class Trial:
    """Nodes are the stored keepers followed by the records, so a lower node came earlier."""

    def __init__(
        self, rule: Rule, records: Sequence[Keeper], signatures: Array, stored: Keepers
    ) -> None:
        self._first = len(stored.members)
        self._nodes = [*stored.members, *records]
        self._signatures = np.concatenate([stored.signatures, signatures])
        self._open = dict.fromkeys(range(self._first, len(self._nodes)))
        self._keeps = [True] * self._first + [False] * len(records)
        self._may_keep = [False] * self._first + signatures["has_fingerprint"].tolist()
        self._replaced_by: dict[int, int] = {}
        self._latest = {keeper.identity: node for node, keeper in enumerate(stored.members)}
        self._link(rule)

    def next_round(self) -> list[tuple[int, Ruling | None]]:
        """Positions whose ruling is certain (None: no duplicate). `settle` them all next."""
        waiting: set[Hashable] = set()
        found: dict[int, int | None] = {}
        for node in self._open:
            identity = self._nodes[node].identity
            if identity not in waiting:
                is_certain, link = self._best_link(node, waiting)
                if is_certain:
                    found[node] = link
                    self._may_keep[node] &= link is None
            waiting.add(identity)

        duplicates = {node: link for node, link in found.items() if link is not None}
        keepers = [self._targets[link] for link in duplicates.values()]
        pairs = evidence(self._signatures[list(duplicates)], self._signatures[keepers])
        rulings = {
            node: Ruling(self._nodes[keeper], *pair)
            for node, keeper, pair in zip(duplicates, keepers, pairs, strict=True)
        }
        return [(node - self._first, rulings.get(node)) for node in found]

    def settle(self, position: int, *, stored: bool, group: str = "") -> None:
        """Report whether the ruling was stored. If not, the document stays as it was before."""
        node = self._first + position
        del self._open[node]
        if stored:
            record = self._nodes[node]
            if record.identity in self._latest:
                self._replaced_by[self._latest[record.identity]] = node
            self._latest[record.identity] = node
            self._keeps[node] = self._may_keep[node]
            if group:
                self._nodes[node] = Keeper(record.id, record.identity, group)
        self._may_keep[node] = False

    def _best_link(self, node: int, waiting: set[Hashable]) -> tuple[bool, int | None]:
        """Whether we can tell yet, and the closest link to what is a keeper in this node's turn."""
        identity = self._nodes[node].identity
        for link in range(self._bounds[node], self._bounds[node + 1]):
            target = self._targets[link]
            if self._may_keep[target]:
                return False, None
            if self._keeps[target] and self._replaced_by.get(target, node) >= node:
                owner = self._nodes[target].identity
                if owner != identity:
                    return owner not in waiting, link
        return True, None

    def _link(self, rule: Rule) -> None:
        """Find, for each record, the earlier nodes that it matches, closest first."""
        records = self._signatures[self._first :]
        sources, targets = matching_pairs(records, self._signatures[: self._first], rule)
        # A copy of a keeper that this batch leaves alone can never be a keeper itself.
        touched = {record.identity for record in self._nodes[self._first :]}
        lasting = np.array([k.identity not in touched for k in self._nodes[: self._first]], bool)
        contenders = np.delete(np.arange(len(records)), sources[lasting[targets]])
        later, earlier = matching_pairs(records, records[contenders], rule)
        earlier = contenders[earlier]
        in_order = earlier < later
        sources = np.concatenate([sources, later[in_order]]) + self._first
        targets = np.concatenate([targets, earlier[in_order] + self._first])

        by_id = sorted(range(len(self._nodes)), key=lambda node: self._nodes[node].id)
        id_ranks = np.argsort(by_id)[targets]
        order = np.lexsort((id_ranks, _remoteness(self._signatures, sources, targets), sources))
        self._targets: list[int] = targets[order].tolist()
        self._bounds: list[int] = np.searchsorted(
            sources[order], np.arange(len(self._nodes) + 1)
        ).tolist()


def _remoteness(signatures: Array, sources: Array, targets: Array, step: int = 1 << 16) -> Array:
    """A number for each pair that sorts by distance, then by falling similarity."""
    remoteness = np.empty(len(sources))
    for start in range(0, len(sources), step):
        left, right = (signatures.take(nodes[start : start + step]) for nodes in (sources, targets))
        similarity = similarities(left["sketch"], right["sketch"])
        remoteness[start : start + step] = 2.0 * distances(left, right) - similarity
    return remoteness
