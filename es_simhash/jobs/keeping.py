"""Finds the keeper of each duplicate, and the keepers that match each other."""

from collections.abc import Sequence
from typing import cast

from es_simhash.core.content import read_content, signatures_of
from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import Select, all_of, term
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.matching.keepers import Keeper, Keepers
from es_simhash.core.settings import Settings
from es_simhash.jobs.scanning import is_as_judged
from es_simhash.pipeline.stories import read_candidates
from es_simhash.stores.protocol import Store


def keepers_of(
    store: Store, settings: Settings, duplicates: Sequence[Stored]
) -> list[Stored | None]:
    """For each duplicate its keeper (marks only), or None if that is gone or no longer matches.

    After a takeover in a large story, it is not the one that the duplicate names.
    """
    found = group_keepers(store, settings, {duplicate.marks["group"] for duplicate in duplicates})
    by_group = {keeper.marks["group"]: keeper for keeper in found}
    by_name = {(keeper.marks["group"], keeper.address.id): keeper for keeper in found}
    keepers = [
        by_name.get((d.marks["group"], d.marks["duplicate_of"])) or by_group.get(d.marks["group"])
        for d in duplicates
    ]
    holds = settings.rule.holds(
        read_signatures([duplicate.marks for duplicate in duplicates]),
        read_signatures([keeper.marks if keeper else {} for keeper in keepers]),
    )
    return [
        keeper if matches or duplicate.marks.get("merged") else None
        for duplicate, keeper, matches in zip(duplicates, keepers, holds, strict=True)
    ]


def group_keepers(store: Store, settings: Settings, groups: set[str]) -> list[Stored]:
    select = Select(store.target, settings)
    is_first = term(select.field("duplicate"), False)
    where = all_of(select.in_groups(groups), select.judged_or_indexed, is_first)
    return store.fetch(where, fields=[]) if groups else []


def matching_keepers(
    store: Store, settings: Settings, keepers: Sequence[Stored]
) -> list[set[Address]]:
    """For each keeper, the others that it matches. The story rule needs their `source_fields`.

    Under that rule a match can be one way only. Two keepers are double if each matches the other.
    """
    matching: list[set[Address]] = [set() for _ in keepers]
    if settings.match:
        readable = [at for at, stored in enumerate(keepers) if is_as_judged(stored, settings)]
        contents = [read_content(keepers[at].source, settings) for at in readable]
        members = [Keeper(keepers[at].address.id, keepers[at].address) for at in readable]
        batch = Keepers(members, signatures_of(contents, settings))
        texts = [content.text for content in contents]
        found = read_candidates(store, settings, settings.rule, batch, texts)
        for at, candidates in zip(readable, found, strict=True):
            matching[at] = {cast(Address, c.link.keeper.identity) for c in candidates if c.is_match}
        return matching
    rule, judged = settings.rule, Select(store.target, settings).judged
    signatures = read_signatures([stored.marks for stored in keepers])
    others = list(store.candidates(signatures, rule, judged, keepers_only=True))
    pairs = rule.pairs(signatures, read_signatures([other.marks for other in others]))
    for at, other in zip(*(side.tolist() for side in pairs), strict=True):
        if others[other].address != keepers[at].address:
            matching[at].add(others[other].address)
    return matching
