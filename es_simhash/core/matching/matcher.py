"""Finds the keeper of each document in a batch, exactly as if they came one at a time."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.fingerprinting.sketch import similarities
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Entry, Link
from es_simhash.core.matching.rule import distances
from es_simhash.core.matching.table import matching_pairs, may_match

if TYPE_CHECKING:
    from es_simhash.core.matching.threshold import ThresholdRule


class ThresholdMatcher:
    """A `Matcher`. Rows are the candidates followed by the batch, so a lower row came earlier."""

    def __init__(self, rule: "ThresholdRule", batch: Entries, candidates: Entries) -> None:
        self._batch = batch
        self._linked: set[int] = set()
        self._first = len(candidates.members)
        self._rows = [*candidates.members, *batch.members]
        self._has_text = batch.signatures["has_fingerprint"].tolist()
        self._keeper_rows = {keeper.identity: row for row, keeper in enumerate(candidates.members)}
        self._signatures = Entries.joined([candidates, batch]).signatures
        self._rank(*self._matching_rows(rule))

    def closest(self, position: int) -> Link | None:
        row = self._first + position
        for pair in range(self._bounds[position], self._bounds[position + 1]):
            other = self._others[pair]
            identity = self._rows[other].identity
            if self._keeper_rows.get(identity) == other and identity != self._rows[row].identity:
                distance, similarity, has_texts, figures_differ = self._evidence[pair].item()
                likeness = (similarity, figures_differ) if has_texts else (None, None)
                return Link(self._rows[other], distance, *likeness)
        return None

    def store(self, position: int, link: Link | None, group: str = "", kept: bool = True) -> bool:
        row = self._first + position
        id, identity, *_ = self._rows[row]
        was_keeper = self._keeper_rows.pop(identity, None) is not None
        if link or not self._has_text[position]:
            self._linked.add(position)
            return was_keeper
        self._keeper_rows[identity] = row
        self._rows[row] = Entry(id, identity, group)
        return True

    def holders(self) -> Entries:
        return self._batch.only([at for at in range(len(self._has_text)) if at not in self._linked])

    def held_marks(self) -> list[tuple[int, Json]]:
        return []

    def positions(self) -> list[int]:
        later = np.flatnonzero(np.diff(self._bounds)).tolist()
        earlier = (other - self._first for other in set(self._others) if other >= self._first)
        return sorted({*later, *earlier})

    def related(self, position: int) -> Iterator[Hashable]:
        others = self._others[self._bounds[position] : self._bounds[position + 1]]
        return (self._rows[other].identity for other in others)

    def _matching_rows(self, rule: "ThresholdRule") -> tuple[Array, Array]:
        """Pairs of a row of the batch and an earlier row that it matches."""
        first = self._first
        rows = may_match(self._signatures, rule)
        rows = rows[rows >= first]
        batch = self._signatures.take(rows)
        positions, candidates = matching_pairs(batch, self._signatures[:first], rule)
        # A copy of a keeper that this batch leaves alone can never be a keeper itself, so such
        # copies need not be compared with each other.
        rewritten = {document.identity for document in self._rows[first:]}
        lasting = np.array([k.identity not in rewritten for k in self._rows[:first]], bool)
        may_keep = np.ones(len(batch), bool)
        may_keep[positions[lasting[candidates]]] = False
        if len(batch) <= 1:
            return rows[positions], candidates
        one, other = matching_pairs(batch, batch[may_keep], rule)
        other = np.flatnonzero(may_keep)[other]
        once = (other < one) | ~may_keep[one]
        later, earlier = np.maximum(one, other)[once], np.minimum(one, other)[once]
        return rows[np.append(positions, later)], np.append(candidates, rows[earlier])

    def _rank(self, rows: Array, others: Array) -> None:
        """Sort each row's matches by distance, then by falling similarity, then by id."""
        found = _evidence(self._signatures, rows, others)
        matched = distinct(others)
        ids = [self._rows[row].id for row in matched.tolist()]
        by_id = sorted(range(len(ids)), key=ids.__getitem__)
        id_ranks = np.argsort(by_id)[np.searchsorted(matched, others)]
        order = np.lexsort((id_ranks, 2.0 * found["distance"] - found["similarity"], rows))
        self._evidence = found[order]
        self._others: list[int] = others[order].tolist()
        self._bounds: list[int] = np.searchsorted(
            rows[order], np.arange(self._first, len(self._rows) + 1)
        ).tolist()


_EVIDENCE = np.dtype(
    [("distance", "u1"), ("similarity", "f8"), ("has_texts", "?"), ("figures_differ", "?")]
)


def _evidence(signatures: Array, rows: Array, others: Array, step: int = 1 << 16) -> Array:
    found = np.empty(len(rows), _EVIDENCE)
    for start in range(0, len(rows), step):
        some = found[start : start + step]
        left, right = (signatures.take(side[start : start + step]) for side in (rows, others))
        some["distance"] = distances(left, right)
        some["similarity"] = similarities(left["sketch"], right["sketch"])
        some["has_texts"] = left["has_sketch"] & right["has_sketch"]
        some["figures_differ"] = left["figures"] != right["figures"]
    return found
