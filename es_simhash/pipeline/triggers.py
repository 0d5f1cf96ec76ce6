"""Names the groups that may need mending. What is to be done with them is left to the plan."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Document, Stored
from es_simhash.core.groups import Trigger, broken_groups
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.preference import is_preferred
from es_simhash.core.records import values_at
from es_simhash.errors import SimhashWarning
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.double_keepers import matching_keepers
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.orphans import Judged, Orphans, is_new_keeper, loses_keepers
from es_simhash.pipeline.recent import Recent


class StoredBatch(NamedTuple):
    """A batch that has just been stored, and what it was judged against."""

    documents: list[Document]
    signatures: Array
    results: list[Result]
    found: list[Stored]
    recent: Recent

    def latest(self) -> dict[int, Judged]:
        """By position, the last record of each id that has a verdict."""
        last = {result.address.id: at for at, result in enumerate(self.results) if result.marks}
        return {at: (self.documents[at], self.results[at]) for at in last.values()}


def changed_keepers(reader: GroupReader, batch: StoredBatch, groups: set[str]) -> list[Trigger]:
    """Those of these groups that have copies, which most replaced keepers do not."""
    if not groups:
        return []
    unrefreshed = GroupReader(reader.store, reader.settings)
    copies = {d.marks.group for d in (*unrefreshed.duplicates(groups), *batch.recent.duplicates())}
    # A later copy in the batch has found no keeper, and made a story of its own.
    founders = (r for r in batch.results if is_new_keeper(r) and r.marks.group not in groups)
    newcomers = frozenset(result.address for result in founders)
    return [Trigger((group,), newcomers) for group in sorted(groups & copies)]


def better_copies(reader: GroupReader, batch: StoredBatch) -> list[Trigger]:
    """One read shows that most duplicates are no better than the keeper that they name."""
    judged = batch.latest().values()
    settings, sources = reader.settings, [document.source for document, _ in judged]
    field = settings.prefer_field
    if field and len(sources) > 1 and next(values_at(sources, field), None) is None:
        message = f"a whole batch lacks the field {field!r}, so none of it can take over"
        warnings.warn(f"{message}; check --prefer", SimhashWarning, stacklevel=2)
    ids = {result.verdict.duplicate_of or "" for _, result in judged}
    named = {stored.address: stored for stored in batch.found if stored.address.id in ids}
    named |= {at: stored for id in ids for at, stored in batch.recent.with_id(id).items()}
    keepers = {d.marks.group: d for d in reader.read(named.values()) if d.marks.is_keeper}
    better = defaultdict(list)
    # Of equally good copies, one that is stored comes first.
    for document, result in sorted(judged, key=lambda pair: pair[1].verdict.skipped):
        if result.marks.is_duplicate and not result.marks.is_merged:
            keeper = keepers.get(result.marks.group)
            if keeper is None or is_preferred(document, keeper, settings):
                better[result.marks.group].append((document, result))
    return [
        Trigger(
            (group,),
            first=tuple(result.address for _, result in some),
            unstored=tuple(replace(d, mode="tag") for d, result in some if result.verdict.skipped),
        )
        for group, some in better.items()
    ]


def copies_of_orphans(
    reader: GroupReader, batch: StoredBatch, overrides: OverrideSet
) -> list[Trigger]:
    """New keepers that belong to a story whose keeper is gone, or that an editor merged."""
    if not (overrides or reader.settings.prefer or loses_keepers(reader.store)):
        return []
    if not (new := {at: pair for at, pair in batch.latest().items() if is_new_keeper(pair[1])}):
        return []
    just_judged = {result.address for result in batch.results if result.is_new}
    orphans = Orphans(reader.store, batch.recent, batch.found, just_judged)
    copies = orphans.of(list(new.values()), batch.signatures[list(new)])
    keepers = reader.keepers(some[0].marks.group for some in copies.values())
    standing = {keeper.marks.group for keeper in keepers if keeper.address not in copies}
    found = []
    for result in (result for _, result in new.values() if result.address in copies):
        group, newcomer = copies[result.address][0].marks.group, result.address
        members = [stored for stored in copies[newcomer] if stored.marks.group == group]
        trigger = Trigger(distinct(group, result.marks.group), frozenset([newcomer]))
        if group not in standing:
            is_named = any(stored.marks.keeper_id == newcomer.id for stored in members)
            first = [newcomer] if is_named else [stored.address for stored in members]
            found.append(trigger._replace(first=tuple(first)))
        elif any(stored.marks.is_merged for stored in members):
            found.append(trigger._replace(is_merge=True))
    return found


def unmet_overrides(
    reader: GroupReader, overrides: OverrideSet, ids: Iterable[str]
) -> list[Trigger]:
    """The groups in which an override on one of these documents is not in effect."""
    concerned = overrides.on_any(ids)
    named = reader.with_ids(id for override in concerned for id in override.ids)
    marks = {stored.address.id: stored.marks for stored in named}
    return [
        Trigger(distinct(*(marks[id].group for id in one.ids)), is_merge=one.action == "merge")
        for one in concerned
        if marks.keys() >= set(one.ids) and not one.holds_for([marks[id] for id in one.ids])
    ]


def lost_sides(
    reader: GroupReader, overrides: OverrideSet, results: Sequence[Result]
) -> dict[str, str]:
    """Groups with no keeper, each with the group of a new duplicate that it was separated from.

    That duplicate had only one side to choose.
    """
    joined = {r.marks.group for r in results if r.is_new and r.marks.is_duplicate}
    separations = [one for one in overrides.on_any((), joined) if one.action == "separate"]
    sides = (pair for one in separations for pair in (one.groups, one.groups[::-1]))
    other_sides = {other: side for side, other in sides if side in joined}
    unrefreshed = GroupReader(reader.store, reader.settings)
    kept = {keeper.marks.group for keeper in unrefreshed.keepers(other_sides)}
    lost = {stored.marks.group for stored in unrefreshed.duplicates(other_sides.keys() - kept)}
    return {group: other_sides[group] for group in sorted(lost)}


def broken(reader: GroupReader, documents: list[Stored], *, exactly: bool = False) -> list[Trigger]:
    """The groups of these documents that have no keeper, several, or one that they do not fit."""
    documents = [stored for stored in documents if reader.can_update(stored.address)]
    keepers = reader.keepers(stored.marks.group for stored in documents)
    groups = broken_groups(documents, keepers, reader.settings, exactly=exactly)
    members = defaultdict(list)
    for stored in documents if exactly else ():
        members[stored.marks.group].append(stored.address)
    return [Trigger((id,), first=tuple(members[id]), relinks_all=exactly) for id in groups]


def double_keepers(reader: GroupReader, documents: list[Stored]) -> list[Trigger]:
    """The groups of those that are keepers, with the groups of the keepers that they match."""
    keepers = [d for d in documents if d.marks.is_keeper and d.marks.has_fingerprint]
    reader.show_writes()
    found = zip(keepers, matching_keepers(reader.store, reader.settings, keepers), strict=True)
    stories = {frozenset([d.marks.group, *others.values()]) for d, others in found if others}
    return [Trigger(groups) for groups in sorted(tuple(sorted(story)) for story in stories)]


def distinct(*groups: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(groups))
