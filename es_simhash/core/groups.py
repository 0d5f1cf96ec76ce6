"""The one way to choose a keeper: a group goes in, and the changes that it needs come out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cmp_to_key
from typing import NamedTuple

from es_simhash.core.content import digest_of, signatures_of
from es_simhash.core.documents import Address, Change, Document, Stored
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.judging import Judge, merged_marks
from es_simhash.core.marks import Marks
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.rule import evidence
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.preference import is_preferred
from es_simhash.core.settings import Settings

RELINKED_UP_TO = 100
"""In a larger story, the members that stay go on naming their former keeper for a while."""


class Trigger(NamedTuple):
    """Names a group that may need mending, or several that may be one story."""

    groups: tuple[str, ...]
    """If none of them has a keeper, the story goes on under the first."""
    newcomers: frozenset[Address] = frozenset()
    """Keepers that came last, and so yield to an equally good member."""
    first: tuple[Address, ...] = ()
    """Among equally good members, these come first."""
    unstored: tuple[Document, ...] = ()
    """Copies that `skip` left out. One is stored if it becomes the keeper."""
    is_merge: bool = False
    """The other groups join the first on an editor's word, whatever their texts."""
    relinks_all: bool = False
    """However large the story is, every member is to name the present keeper."""


@dataclass
class StoredGroup:
    """The documents that a trigger names, as they are now."""

    trigger: Trigger
    members: list[Document]
    read_only: frozenset[Address] = frozenset()
    apart: frozenset[str] = frozenset()
    """The groups that an editor has separated from it."""
    unfit: set[str] = field(default_factory=set)
    """The digests of texts that may not take over, as they would join this story to another."""

    @property
    def keepers(self) -> list[Document]:
        return [member for member in self.members if member.marks.is_keeper]

    def only(self, ids: Sequence[str]) -> "StoredGroup":
        members = [d for d in self.members if not d.stored or d.marks.group in ids]
        return replace(self, trigger=self.trigger._replace(groups=tuple(ids)), members=members)


class Relink(NamedTuple):
    """The change that makes a member a duplicate of the keeper."""

    member: Document
    change: Change


class Plan(NamedTuple):
    """Carried out in this order, so a story that had a keeper has one at every moment."""

    keeper: Document | None = None
    """Who is to become the keeper, with the `group` that it is to have."""
    is_editors_choice: bool = False
    """It becomes the keeper even if it matches another."""
    links: Sequence[Relink] = ()
    leaving: Sequence[Document] = ()
    """Members that do not match the keeper, and are to be judged anew."""
    demotions: Sequence[Relink] = ()
    """The links of former keepers."""


def plan(group: StoredGroup, settings: Settings, overrides: OverrideSet) -> Plan:
    """The next changes that the group needs. It is as it should be once there are none."""
    if group.trigger.is_merge:
        target = group.only(group.trigger.groups[:1])
        if len(target.keepers) == 1:
            return _merge(group, target.keepers[0], settings, overrides)
        group = target
    if (keeper := choose_keeper(group, settings, overrides)) is None:
        return Plan()
    if group.keepers == [keeper] and (split := _separate(group, keeper, settings, overrides)):
        return split
    return _gather(group, keeper, settings, overrides)


def choose_keeper(
    group: StoredGroup, settings: Settings, overrides: OverrideSet
) -> Document | None:
    """The order is the same for every writer and store, so those that race agree."""
    newcomers, first = group.trigger.newcomers, group.trigger.first
    places = {address: place for place, address in enumerate(first)}

    def before_preference(d: Document) -> tuple[bool, str, bool]:
        is_fixed = d.address in group.read_only
        return is_fixed, overrides.promoted_at(d.address.id), not d.marks.is_merged

    def after_preference(d: Document) -> tuple[object, ...]:
        is_new = d.address in newcomers
        is_standing = d.marks.is_keeper and not is_new
        place = places.get(d.address, len(first))
        return not is_standing, place, is_new, -d.marks.similarity, d.address.id, d.address.index

    def compare(one: Document, other: Document) -> int:
        ours, theirs = before_preference(one), before_preference(other)
        if ours != theirs:
            return -1 if ours > theirs else 1
        return is_preferred(other, one, settings) - is_preferred(one, other, settings)

    def may_keep(d: Document) -> bool:
        is_fit = d.content.digest not in group.unfit or bool(overrides.promoted_at(d.address.id))
        return d.marks.is_keeper or (is_fit and d.address not in group.read_only)

    able = sorted(filter(may_keep, group.members), key=after_preference)
    return min(able, key=cmp_to_key(compare), default=None)


def _gather(
    group: StoredGroup, keeper: Document, settings: Settings, overrides: OverrideSet
) -> Plan:
    """Make it the story's only keeper. Another group whose keeper it does not match stays."""
    standing = {d.marks.group for d in group.keepers if d.address not in group.trigger.newcomers}
    id = keeper.marks.group
    if id not in standing:
        id = min(standing, default=group.trigger.groups[0])
    others = [d for d in group.members if d.stored and d is not keeper]
    keeper = replace(keeper, group=id)

    stale = _outdated([d for d in others if d.address not in group.read_only], keeper, settings)
    # If the keeper itself was merged into the story, only the editor's word holds it together.
    merged = [d for d in stale if d.marks.is_merged or keeper.marks.is_merged]
    links = _links_by_editor(merged, keeper, settings)
    links |= _links([d for d in stale if d.address not in links], keeper, settings)
    staying = {
        d.marks.group
        for d in others
        if d.marks.is_keeper and (d.address not in links or overrides.promoted_at(d.address.id))
    } - {id}
    moving = [d for d in stale if d.marks.group not in staying]
    if len(others) > RELINKED_UP_TO and not group.trigger.relinks_all:
        moving = [d for d in moving if _would_mislead(d, links.get(d.address), id)]
    return Plan(
        None if keeper.marks.is_keeper_of(id) else keeper,
        bool(overrides.promoted_at(keeper.address.id)),
        [links[d.address] for d in moving if d.address in links and d.marks.is_duplicate],
        [replace(d, group=group_apart(d)) for d in moving if d.address not in links],
        [links[d.address] for d in moving if d.address in links and d.marks.is_keeper],
    )


def _merge(
    group: StoredGroup, keeper: Document, settings: Settings, overrides: OverrideSet
) -> Plan:
    """All join the keeper, but for any that an editor has separated from its story."""
    id = keeper.marks.group
    inside = {d.address.id for d in group.members if d.marks.group == id}
    outside = [d for d in group.members if d.marks.group != id]
    joining = [d for d in outside if not overrides.separated_from(d.address.id) & inside]
    asked = {
        other for one in overrides.on_any(inside) if one.action == "merge" for other in one.ids
    }
    if not any(d.address.id in asked or d.address in group.trigger.newcomers for d in joining):
        return Plan()
    joining = [d for d in joining if d.address not in group.read_only]
    links = _links_by_editor(joining, replace(keeper, group=id), settings)
    return Plan(
        links=[links[d.address] for d in joining if d.marks.is_duplicate],
        demotions=[links[d.address] for d in joining if d.marks.is_keeper],
    )


def _separate(
    group: StoredGroup, keeper: Document, settings: Settings, overrides: OverrideSet
) -> Plan | None:
    """Of two that an editor separated, the one less like the keeper leaves with those like it."""
    id = keeper.marks.group
    members = {d.address.id: d for d in group.members if d.marks.group == id}
    for override in overrides.on_any(members):
        if override.action != "separate" or not members.keys() >= set(override.ids):
            continue
        pair = [members[named] for named in reversed(override.ids)]
        able = [d for d in pair if d is not keeper and d.address not in group.read_only]
        if not able:
            continue
        leaver = min(able, key=lambda d: _closeness([d], keeper, settings))
        free = [
            d
            for d in members.values()
            if d.marks.is_duplicate
            and d.address not in group.read_only
            and d.address.id not in override.ids
            and not _is_held(d.address.id, leaver.address.id, overrides)
        ]
        stayer = pair[pair[0] is leaver]
        sides = (_closeness(free, side, settings) for side in (leaver, stayer, keeper))
        closer = [d for d, own, *rest in zip(free, *sides, strict=True) if own > max(rest)]
        leaver = replace(leaver, group=_group_of_leaver(leaver, override))
        return Plan(leaver, True, list(_links(closer, leaver, settings).values()))
    return None


def _is_held(id: str, leaver: str, overrides: OverrideSet) -> bool:
    """Whether an editor wants this member to stay behind."""
    return any(one.action != "separate" or leaver in one.ids for one in overrides.on(id))


def _group_of_leaver(leaver: Document, override: Override) -> str:
    """One that was judged back into the other story returns to its own."""
    its_own = dict(zip(override.ids, override.groups, strict=False)).get(leaver.address.id)
    return its_own if its_own and its_own != leaver.marks.group else group_apart(leaver)


def _closeness(
    documents: list[Document], other: Document, settings: Settings
) -> list[tuple[bool, float, int]]:
    """Higher is closer."""
    return [
        (d.content.digest == other.content.digest, similarity or 0, -distance)
        for d, (distance, similarity, _) in zip(
            documents, _evidence(documents, other, settings), strict=True
        )
    ]


def _evidence(
    documents: list[Document], other: Document, settings: Settings
) -> list[tuple[int, float | None, bool | None]]:
    signatures = signatures_of([d.content for d in (other, *documents)], settings)
    return evidence(signatures[1:], signatures[:1].repeat(len(documents)))


def _outdated(members: list[Document], keeper: Document, settings: Settings) -> list[Document]:
    """Those whose verdict was not made against this keeper as it is now."""
    ours = (keeper.group, keeper.address.id)
    naming = [d for d in members if keeper.stored and (d.marks.group, d.marks.keeper_id) == ours]
    marks = [d.marks for d in naming]
    holding = _hold(marks, [keeper.marks] * len(naming), settings, exactly=True)
    current = {d.address for d, holds in zip(naming, holding, strict=True) if holds}
    return [d for d in members if d.address not in current]


def _links(members: list[Document], keeper: Document, settings: Settings) -> dict[Address, Relink]:
    """For those that match the keeper."""
    if not members:
        return {}
    signatures = signatures_of([d.content for d in (keeper, *members)], settings)
    only = Entries([Entry(keeper.address.id, keeper.address, keeper.group or "")], signatures[:1])
    judge = Judge(members, signatures[1:], only, settings)
    judge.decide({keeper.address: keeper.content.text})
    links, undecided = {}, []
    for member, decision in zip(members, judge.decisions, strict=True):
        if decision.keeper == keeper.address and isinstance(decision.change, Change):
            links[member.address] = Relink(member, decision.change)
        elif decision.keeper:  # it is closer to one that does not match, but may match as well
            undecided.append(member)
    return links | _links(undecided, keeper, settings)


def _links_by_editor(
    members: list[Document], keeper: Document, settings: Settings
) -> dict[Address, Relink]:
    marks = merged_marks(members, keeper, settings) if members else []
    return {
        d.address: Relink(d, Change("mark", d.address, marks=new, version=d.version))
        for d, new in zip(members, marks, strict=True)
    }


def _would_mislead(member: Document, link: Relink | None, group: str) -> bool:
    """Whether it must be written, though the story is large."""
    if link is None or member.marks.is_keeper or member.marks.group != group:
        return True
    # Later copies of a member that holds a wording take its relation.
    relation = (link.change.marks or {}).get("relation")
    return member.marks.holds_wording and member.marks.relation != relation


def group_apart(document: Document) -> str:
    """A group for one that leaves its story, whose text may be the very one that founded it."""
    first, second = groups_apart(document)
    return second if document.marks.group == first else first


def groups_apart(document: Document) -> tuple[str, str]:
    """Two, since it may have to leave a story that began when it left another."""
    first = digest_of(f"apart\n{document.address.id}\n{document.content.digest}")
    return first, digest_of(first)


def broken_groups(
    documents: Iterable[Stored], keepers: Sequence[Stored], settings: Settings, *, exactly: bool
) -> list[str]:
    """Of the documents' groups, those whose marks alone show that they need a plan.

    `keepers` are all that those groups have. Unless `exactly`, members of a large story may name
    a former keeper.
    """
    documents = list(documents)
    counts = Counter(keeper.marks.group for keeper in keepers)
    sizes = Counter(d.marks.group for d in documents)
    broken = {group for group in sizes if counts[group] != 1}
    keeper_of = {keeper.marks.group: keeper for keeper in keepers}
    duplicates = [
        d.marks for d in documents if d.marks.is_duplicate and d.marks.group not in broken
    ]
    for is_exact in (False, True):
        some = [m for m in duplicates if (exactly or sizes[m.group] <= RELINKED_UP_TO) == is_exact]
        holding = _hold(some, [keeper_of[m.group].marks for m in some], settings, exactly=is_exact)
        for marks, holds in zip(some, holding, strict=True):
            if not holds or (is_exact and marks.keeper_id != keeper_of[marks.group].address.id):
                broken.add(marks.group)
    return sorted(broken)


def _hold(
    duplicates: list[Marks], keepers: list[Marks], settings: Settings, *, exactly: bool
) -> list[bool]:
    """Whether each may be its keeper's duplicate and, if `exactly`, has the evidence for it."""
    if not duplicates:
        return []
    ours, theirs = read_signatures(duplicates), read_signatures(keepers)
    rows = zip(duplicates, settings.rule.holds(ours, theirs), evidence(ours, theirs), strict=True)
    return [
        bool(holds or marks.is_merged) and (not exactly or marks.evidence == found)
        for marks, holds, found in rows
    ]
