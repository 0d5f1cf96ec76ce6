"""Stored stories, pairs and decisions as they stand now, for an editor to review."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, with_ids
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.matching.rule import evidence
from es_simhash.core.overrides import Override
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError
from es_simhash.inspection.evidence import Group, Member, Pair, stored_content
from es_simhash.inspection.explaining import compare_stored
from es_simhash.inspection.provenance import group_of
from es_simhash.stores.protocol import Order, Store

_MOST_MEMBERS = 10_000
_SAMPLED_FOR_FIELDS, _MOST_FIELDS = 50, 500
_DECIDED = {
    "merge": "an editor put them in one story",
    "separate": "an editor put them in two stories",
}


def story(store: Store, settings: Settings, id: str, show: Sequence[str]) -> Group:
    """That of the document or group with this id. It may have no duplicate."""
    select, group = Select(store.target, settings), group_of(store, settings, id)
    members = all_of(select.judged, select.in_groups([group]))
    order = [Order(select.field("duplicate")), Order(select.field("distance"), descending=True)]
    found = store.fetch(members, [*settings.content_fields, *show], order, _MOST_MEMBERS)
    if not found:
        raise UsageError(f"no document or group in {store.name!r} has the id {id!r}")
    listed = [Member.from_stored(stored, settings, show).brief() for stored in found]
    keeper = listed.pop(0) if found[0].marks.is_keeper else None
    return Group(group, store.count(members), keeper, tuple(listed))


def pair(store: Store, settings: Settings, a: Stored, b: Stored, show: Sequence[str]) -> Pair:
    """Any two documents, in one story or not. The second stands in the duplicate's place."""
    first, second = (Member.from_stored(stored, settings, show) for stored in (a, b))
    contents = [stored_content(stored, settings) for stored in (a, b)]
    ids = {a.address.id, b.address.id}
    decided = [_DECIDED[d.action] for d in store.overrides() if set(d.ids) == ids and d.ids[1:]]
    signatures = read_signatures([a.marks, b.marks])
    if not (signatures["has_fingerprint"].all() and all(content.text for content in contents)):
        ((bits, *_),) = evidence(signatures[:1], signatures[1:])
        distance = bits if signatures["has_fingerprint"].all() else None
        second = replace(second, distance=distance, similarity=None)
        return Pair(first, second, (*decided, "there is no text to read"))

    found = compare_stored(store, settings, a, b)
    reasons = [reason for reason in found.reasons if not reason.startswith("the index has them")]
    if not decided and found.duplicate != (a.marks.group == b.marks.group):
        verdict = "one story" if found.duplicate else "two stories"
        reasons.append(f"judged now, they would be {verdict}")
    second = replace(
        second,
        distance=found.distance,
        similarity=found.similarity,
        figures_differ=found.figures_differ,
        relation=second.relation if b.marks.keeper_id == a.address.id else found.relation,
    )
    return Pair(first, second, (*reasons, *decided)).showing(found.passages)


def decisions(store: Store, settings: Settings) -> list[tuple[Override, bool]]:
    """Each with whether it is in effect. One on a document that is gone has nothing to break."""
    overrides = store.overrides()
    ids = overrides.ids
    judged = all_of(with_ids(ids), Select(store.target, settings).judged)
    marks = {stored.address.id: stored.marks for stored in store.fetch(judged, [])}
    return [
        (one, not set(one.ids) <= marks.keys() or one.holds_for([marks[id] for id in one.ids]))
        for one in overrides
    ]


def fields_in(store: Store) -> list[str]:
    """The user's fields in a few documents. A file has no mapping to ask."""
    sample = store.fetch(all_of(), limit=_SAMPLED_FOR_FIELDS)
    names = {name for stored in sample for name in _leaves(stored.source)}
    return sorted(name for name in names if name.split(".")[0] != store.target)[:_MOST_FIELDS]


def _leaves(source: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    for key, value in source.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, Mapping):
            yield from _leaves(inner, f"{prefix}{key}.")
        elif key:
            yield prefix + key
