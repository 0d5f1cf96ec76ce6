"""Reads stored groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.filters import Select, all_of, term, terms, with_ids
from es_simhash.core.groups import StoredGroup, Trigger
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.documents import in_place
from es_simhash.stores.protocol import Store

_READ_AT_ONCE = 200


@dataclass(frozen=True)
class GroupReader:
    """Searches give the marks of judged documents. `read` and `load` give whole documents."""

    store: Store
    settings: Settings
    show_writes: Callable[[], None] = lambda: None
    """Called before each search."""

    @property
    def select(self) -> Select:
        return Select(self.store.target, self.settings)

    def members(self, groups: Iterable[str]) -> list[Stored]:
        """Keepers and duplicates."""
        return self._search(self.select.judged, self.select.in_groups, groups)

    def duplicates(self, groups: Iterable[str]) -> list[Stored]:
        return self._search(self.select.duplicates, self.select.in_groups, groups)

    def keepers(self, groups: Iterable[str]) -> list[Stored]:
        """A group has none if its keeper was deleted, and two after a race."""
        select = self.select
        is_keeper = all_of(select.judged_or_indexed, term(select.field("duplicate"), False))
        return self._search(is_keeper, select.in_groups, groups)

    def copies_of(self, ids: Iterable[str]) -> list[Stored]:
        """The duplicates that name one of these as their keeper."""
        naming = partial(terms, self.select.field("duplicate_of"))
        return self._search(self.select.duplicates, naming, ids)

    def with_ids(self, ids: Iterable[str]) -> list[Stored]:
        return self._search(self.select.judged, with_ids, ids)

    def read(self, found: Iterable[Stored | Result]) -> list[Document]:
        """The documents as they are now, less those that are gone or have lost their verdict."""
        addresses, documents = [stored.address for stored in found], []
        for start in range(0, len(addresses), _READ_AT_ONCE):
            for now in self.store.get(addresses[start : start + _READ_AT_ONCE]):
                if now and now.marks.stamp == self.settings.stamp:
                    with suppress(InputError):
                        documents.append(in_place(now, self.settings, self.store.target))
        return documents

    def load(self, triggers: Sequence[Trigger], overrides: OverrideSet) -> list[StoredGroup]:
        """A group for each trigger. Stories that an editor separated never come as one."""
        by_group = defaultdict(list)
        for member in self.read(self.members(id for one in triggers for id in one.groups)):
            by_group[member.marks.group].append(member)
        apart = self._apart(by_group, overrides)
        groups = []
        for trigger in triggers:
            ids: list[str] = []
            for id in trigger.groups:
                if trigger.is_merge or apart[id].isdisjoint(ids):
                    ids.append(id)
            members = [member for id in ids for member in by_group[id]]
            members.sort(key=lambda d: (not d.marks.is_keeper, d.address.id, d.address.index))
            read_only = frozenset(d.address for d in members if not self.can_update(d.address))
            others = frozenset().union(*(apart[id] for id in ids)).difference(ids)
            trigger = trigger._replace(groups=tuple(ids))
            groups.append(StoredGroup(trigger, [*members, *trigger.unstored], read_only, others))
        return groups

    def can_update(self, address: Address) -> bool:
        return self.store.can_update(address.index)

    def _apart(
        self, members: dict[str, list[Document]], overrides: OverrideSet
    ) -> defaultdict[str, set[str]]:
        """For each group, those that were separated from it or now hold a separated document."""
        ids = (d.address.id for some in members.values() for d in some)
        separations = [one for one in overrides.on_any(ids, members) if one.action == "separate"]
        named = self.with_ids(id for one in separations for id in one.ids)
        now = {stored.address.id: stored.marks.group for stored in named}
        apart: defaultdict[str, set[str]] = defaultdict(set)
        for separation in separations:
            for one, other in separation.pairs_of_groups(now):
                apart[one].add(other)
                apart[other].add(one)
        return apart

    def _search(
        self, where: Json, among: Callable[[list[str]], Json], values: Iterable[str]
    ) -> list[Stored]:
        if not (wanted := sorted(set(values))):
            return []
        self.show_writes()
        return self.store.fetch(all_of(among(wanted), where), fields=[])
