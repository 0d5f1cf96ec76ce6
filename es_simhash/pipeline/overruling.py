"""Makes the stored verdicts agree with editors' overrides."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from es_simhash.core.documents import Address, Document
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.pipeline.regrouping import Regrouping, group_apart, groups_apart, marks_of
from es_simhash.pipeline.settling import Result
from es_simhash.pipeline.takeover import Takeover, contest, hand_over

_ORDER = ("merge", "separate", "promote")
"""Keeping a document is the safer side, so `separate` wins where decisions contradict."""
_PASSES = 3


def enforce(regrouping: Regrouping, overrides: OverrideSet, ids: Iterable[str]) -> None:
    """Those on these documents, and on any that this moves. What holds already costs no write."""
    for _ in range(_PASSES):
        if not (concerned := overrides.on_any(ids)):
            return
        before = dict(regrouping.results)
        documents = regrouping.named({id for override in concerned for id in override.ids})
        for override in sorted(concerned, key=lambda override: _ORDER.index(override.action)):
            known = dict(regrouping.results)
            if set(override.ids) <= documents.keys() and not is_honoured(override, documents):
                _apply(regrouping, overrides, override, [documents[id] for id in override.ids])
            if moved := _moved_since(regrouping, known) & documents.keys():
                documents |= regrouping.named(moved)
        ids = _moved_since(regrouping, before)


def is_honoured(override: Override, documents: Mapping[str, Document]) -> bool:
    marks = [marks_of(documents[id]) for id in override.ids if id in documents]
    return len(marks) == len(override.ids) and override.holds_for(marks)


def _moved_since(regrouping: Regrouping, before: dict[Address, Result]) -> set[str]:
    return {
        address.id for address, now in regrouping.results.items() if before.get(address) is not now
    }


def _apply(
    regrouping: Regrouping, overrides: OverrideSet, override: Override, documents: list[Document]
) -> None:
    first, last = documents[0], documents[-1]
    if override.action == "promote":
        _promote(regrouping, overrides, first)
    elif override.action == "merge":
        merge(regrouping, marks_of(last)["group"], into=first)
    else:
        duplicates = [document for document in (last, first) if marks_of(document)["duplicate"]]
        able = (d for d in duplicates or (last, first) if regrouping.is_writable(d.address))
        if leaver := next(able, None):
            regrouping.make_keeper(leaver, group_apart(leaver))


def _promote(regrouping: Regrouping, overrides: OverrideSet, document: Document) -> None:
    group = marks_of(document)["group"]
    if regrouping.keepers([group]):
        contest(regrouping, {group: [document]}, overrides)
    elif regrouping.is_writable(document.address):
        hand_over(regrouping, [Takeover(group, document, [])], overrides)


def merge(regrouping: Regrouping, group: str, into: Document) -> None:
    """Move a whole group into the story of that document. Its keeper goes last."""
    its_group = marks_of(into)["group"]
    keepers = regrouping.keepers([group, its_group])
    if keepers[its_group]:
        keeper = replace(keepers[its_group][0], group=its_group)
        for _ in range(_PASSES):  # another writer may change a member meanwhile
            members = regrouping.read(regrouping.members([group]))
            if regrouping.attach(members, keeper):
                break
        regrouping.attach(keepers[group], keeper)


def held_by(regrouping: Regrouping, override: Override) -> list[Document]:
    """The documents whose verdict rests on an override, in the order to judge them without it."""
    documents = list(regrouping.named(override.ids).values())
    if override.action == "separate":
        apart = [d for d in documents if marks_of(d)["group"] in groups_apart(d)]
        members = regrouping.members(marks_of(d)["group"] for d in apart) if apart else []
        return [*apart, *regrouping.read(members)]
    if override.action == "merge" and documents:
        members = regrouping.members({marks_of(document)["group"] for document in documents})
        merged = regrouping.read([stored for stored in members if stored.marks.get("merged")])
        # The documents that the editor named become keepers first.
        return sorted(merged, key=lambda d: d.address.id not in override.ids)
    return []
