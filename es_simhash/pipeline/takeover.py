"""Gives stories a new keeper. A story keeps its group, and has a keeper at every moment."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.preference import is_preferred
from es_simhash.core.settings import Settings
from es_simhash.pipeline.regrouping import Regrouping, group_apart, marks_of

RELINKED_UP_TO = 100
"""In a larger story, the members that stay go on naming their former keeper until `repair`."""


class Takeover(NamedTuple):
    group: str
    heir: Document
    deposed: list[Document]
    """Keepers that are to be judged again once the heir is one."""


def best(documents: list[Document], settings: Settings, overrides: OverrideSet) -> Document:
    """The latest that an editor promoted, or else the preferred one, or else the first."""

    def compare(one: Document, other: Document) -> int:
        ours, theirs = (overrides.promoted_at(d.address.id) for d in (one, other))
        if ours != theirs:
            return -1 if ours > theirs else 1
        return is_preferred(other, one, settings) - is_preferred(one, other, settings)

    return min(documents, key=cmp_to_key(compare))


def contest(
    regrouping: Regrouping, challengers: Mapping[str, list[Document]], overrides: OverrideSet
) -> None:
    """In each group, let the best of its keepers and these duplicates be its only keeper."""
    takeovers = []
    for group, keepers in regrouping.keepers(challengers).items():
        # Racing writers must agree on the best keeper, or each would depose the other's.
        keepers.sort(key=lambda keeper: (keeper.address.id, keeper.address.index))
        able = [d for d in challengers.get(group, ()) if regrouping.is_writable(d.address)]
        heir = best([*keepers, *able], regrouping.settings, overrides)
        deposed = [keeper for keeper in keepers if keeper.address != heir.address]
        if deposed and all(regrouping.is_writable(keeper.address) for keeper in deposed):
            takeovers.append(Takeover(group, heir, deposed))
    hand_over(regrouping, takeovers, overrides)
    # If the challenger could not take over, one of several keepers must still be chosen.
    if crowded := [t.group for t in takeovers if t.deposed[1:] and challengers[t.group]]:
        contest(regrouping, {group: [] for group in crowded}, overrides)


def hand_over(regrouping: Regrouping, takeovers: list[Takeover], overrides: OverrideSet) -> None:
    """The heirs become keepers before the old keepers stop being so."""
    if not (takeovers := _crown(regrouping, takeovers, overrides)):
        return
    deposed = [keeper for takeover in takeovers for keeper in takeover.deposed]
    without = {keeper.address for keeper in deposed}
    story_of = {
        marks_of(document).get("group", takeover.group): takeover
        for takeover in takeovers
        for document in (takeover.heir, *takeover.deposed)
    } | {takeover.group: takeover for takeover in takeovers}
    members = defaultdict(list)
    for stored in regrouping.members(story_of):
        members[story_of[stored.marks["group"]].group].append(stored)

    moving = []
    for group, heir, its_deposed in takeovers:
        if marks_of(heir).get("merged"):  # only an editor's word holds this story together
            keeper = replace(heir, group=group)
            regrouping.attach([*regrouping.read(members[group]), *its_deposed], keeper)
        else:
            read = _to_judge(regrouping, members[group], without)
            # An editor may just have taken one out of the story.
            moving += [*its_deposed, *(d for d in read if marks_of(d)["group"] in story_of)]
    groups = {takeover.group for takeover in takeovers}
    regrouping.judge(
        [replace(d, group=group_apart(d)) if marks_of(d)["group"] in groups else d for d in moving],
        without,
    )


def _crown(
    regrouping: Regrouping, takeovers: list[Takeover], overrides: OverrideSet
) -> list[Takeover]:
    """Returns those whose heir is a keeper now.

    An heir that also matches another story's keeper would join two stories, so only an editor may
    choose it. One of a story's several keepers joins nothing by staying one.
    """

    def is_settled(takeover: Takeover) -> bool:
        group, heir, deposed = takeover
        is_keeper = marks_of(heir).get("duplicate") is False and marks_of(heir)["group"] == group
        return bool((is_keeper and deposed) or overrides.promoted_at(heir.address.id))

    chosen = [t for t in takeovers if is_settled(t)]
    free = [t for t in takeovers if not is_settled(t)]
    while True:  # each takeover that is dropped leaves a keeper that the other heirs may match
        without = {keeper.address for takeover in (*chosen, *free) for keeper in takeover.deposed}
        rehearsed = regrouping.rehearse([takeover.heir for takeover in free], without)
        unmatched = [
            t for t, r in zip(free, rehearsed, strict=True) if r.verdict.status == "unique"
        ]
        if len(unmatched) == len(free):
            break
        free = unmatched
    regrouping.judge([replace(t.heir, group=t.group) for t in free], without)
    for takeover in chosen:
        regrouping.make_keeper(takeover.heir, takeover.group)
    return [
        takeover
        for takeover in (*free, *chosen)
        if (result := regrouping.results.get(takeover.heir.address))
        and result.verdict.status == "unique"
        and (result.marks or {})["group"] == takeover.group
    ]


def _to_judge(
    regrouping: Regrouping, members: list[Stored], without: set[Address]
) -> list[Document]:
    """All members of a small story. Of a large one, those whose verdict would now mislead."""
    members = [stored for stored in members if not stored.marks.get("merged")]
    if len(members) <= RELINKED_UP_TO:
        return regrouping.read(members)
    distinct = regrouping.read(list({_content(d.marks): d for d in members}.values()))
    rehearsed = zip(distinct, regrouping.rehearse(distinct, without), strict=True)
    verdicts = {_content(marks_of(document)): result.marks or {} for document, result in rehearsed}
    return regrouping.read(
        [d for d in members if _misleads(d.marks, verdicts.get(_content(d.marks), d.marks))]
    )


def _content(marks: Json) -> tuple[object, ...]:
    return marks["digest"], marks.get("scope"), marks.get("time")


def _misleads(old: Json, new: Json) -> bool:
    # Later copies of a member that holds a wording take its relation. And `repair` would not
    # notice a member whose keeper has a new text under the old id.
    lasts = "passages" in old or old["duplicate_of"] == new.get("duplicate_of")
    hides_more = old.get("relation") != new.get("relation") == "longer"
    return (lasts and hides_more) or not new.get("duplicate") or new["group"] != old["group"]
