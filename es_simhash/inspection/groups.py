"""The groups of an index that have a duplicate, largest first."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, between
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError
from es_simhash.inspection.evidence import Group, Member, whole_keepers
from es_simhash.inspection.shown import warn_of_absent
from es_simhash.stores.protocol import Order, Store

_GROUPS_A_TALLY = 10_000
_DOCUMENTS_A_FETCH = 1000

Copies = tuple[str, int]
"""A group's id, and how many duplicates it has."""


@dataclass(frozen=True)
class Groups:
    store: Store
    settings: Settings
    show: tuple[str, ...] = ()

    def listed(self, limit: int | None = None, members: int | None = None) -> Iterator[Group]:
        """The `limit` largest groups, each with up to `members` of its duplicates."""
        for name, value in (("limit", limit), ("members", members)):
            if value is not None and value < 1:
                raise UsageError(f"{name} is 1 or more, not {value}")
        return self._checked(self.described(self.ranked(limit)[1], members))

    def ranked(self, limit: int | None) -> tuple[int, list[Copies]]:
        """How many groups there are, and the `limit` largest. Both are exact on any shards."""
        count = 0
        largest: list[Copies] = []
        for tally in self._tallies():
            count += len(tally)
            largest += tally.items()
            if limit is not None:
                largest = heapq.nsmallest(limit, largest, key=_largest_first)
        return count, sorted(largest, key=_largest_first)

    def described(self, groups: Sequence[Copies], members: int | None) -> Iterator[Group]:
        for batch in _fetchable(groups):
            duplicates = self._duplicates(batch, members)
            shown = list(chain.from_iterable(duplicates.values()))
            keepers: dict[str, Member] = {}
            for start in range(0, len(shown), _DOCUMENTS_A_FETCH):
                some = shown[start : start + _DOCUMENTS_A_FETCH]
                found = zip(some, whole_keepers(self.store, self.settings, some), strict=True)
                by_group = {stored.marks.group: keeper for stored, keeper in found if keeper}
                keepers |= {id: self._member(keeper) for id, keeper in by_group.items()}
            for id, copies in batch:
                listed = tuple(map(self._member, duplicates[id]))
                yield Group(id, copies + (id in keepers), keepers.get(id), listed)

    def _member(self, stored: Stored) -> Member:
        return Member.from_stored(stored, self.settings, self.show).brief()

    def _checked(self, groups: Iterator[Group]) -> Iterator[Group]:
        seen: dict[str, str] = {}
        group = None
        for group in groups:
            for member in filter(None, (group.keeper, *group.duplicates)):
                seen |= member.fields
            yield group
        warn_of_absent(self.show, [seen] if group else [])

    @property
    def _select(self) -> Select:
        return Select(self.store.target, self.settings)

    def _tallies(self, prefix: str = "") -> Iterator[dict[str, int]]:
        """Group ids are hex digests, so a tally that overflows splits evenly by the next digit."""
        select = self._select
        in_range = between(select.field("group"), gte=prefix, lt=f"{prefix}g") if prefix else None
        tally = self.store.tally(all_of(select.duplicates, in_range), "group", _GROUPS_A_TALLY)
        if len(tally) < _GROUPS_A_TALLY:
            yield tally
        else:
            for digit in "0123456789abcdef":
                yield from self._tallies(prefix + digit)

    def _duplicates(self, batch: Sequence[Copies], members: int | None) -> dict[str, list[Stored]]:
        select = self._select
        where = all_of(select.duplicates, select.in_groups(id for id, _ in batch))
        order = [Order(select.field("distance"), descending=True)]
        limit = members if len(batch) == 1 else None
        found = defaultdict(list)
        fields = (*self.settings.content_fields, *self.show)
        for stored in self.store.fetch(where, fields, order, limit):
            found[stored.marks.group].append(stored)
        return {id: sorted(found[id], key=_farthest_first)[:members] for id, _ in batch}


def _fetchable(groups: Sequence[Copies]) -> Iterator[Sequence[Copies]]:
    """Runs of groups whose duplicates fit one request. A larger group comes alone."""
    starts, room = [], 0
    for position, (_, copies) in enumerate(groups):
        if copies > room:
            starts.append(position)
            room = _DOCUMENTS_A_FETCH
        room -= copies
    return (groups[start:end] for start, end in pairwise([*starts, len(groups)]))


def _largest_first(group: Copies) -> tuple[int, str]:
    return -group[1], group[0]


def _farthest_first(stored: Stored) -> tuple[int, float, str]:
    return -stored.marks.distance, stored.marks.similarity, stored.address.id
