"""What a batch can set off: a story that needs a keeper, a better keeper, or an override."""

import warnings
from collections import defaultdict
from dataclasses import replace

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.preference import is_preferred
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning
from es_simhash.pipeline.overruling import enforce, merge
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.regrouping import Regrouping, marks_of
from es_simhash.pipeline.settling import Result
from es_simhash.pipeline.survivors import Judged, Survivors, is_new_keeper
from es_simhash.pipeline.takeover import Takeover, best, contest, hand_over
from es_simhash.stores.protocol import Store

_SURVIVORS_READ = 100


def is_needed(store: Store, settings: Settings, overrides: OverrideSet) -> bool:
    return bool(settings.prefer or overrides or loses_keepers(store))


def loses_keepers(store: Store) -> bool:
    """Behind an alias or a pattern, retention deletes keepers as a matter of course."""
    return store.name not in store.indices()


def follow_up(
    regrouping: Regrouping,
    overrides: OverrideSet,
    judged: list[Judged],
    signatures: Array,
    found: list[Stored],
    recent: Recent,
) -> list[Result]:
    """The batch's results, with the verdicts that the documents have at the end."""
    last = {result.address.id: at for at, (_, result) in enumerate(judged) if result.marks}
    latest = [judged[at] for at in last.values()]
    if new := [at for at in last.values() if is_new_keeper(judged[at][1])]:
        just_judged = {result.address for _, result in judged if result.is_new}
        survivors = Survivors(regrouping.store, recent, found, just_judged)
        _rejoin(regrouping, overrides, survivors.of([judged[at] for at in new], signatures[new]))
    if regrouping.settings.prefer:
        _warn_if_missing([document for document, _ in latest], regrouping.settings)
        duplicates = [(d, result) for d, result in latest if result.verdict.duplicate_of]
        names = {result.verdict.duplicate_of or "" for _, result in duplicates}
        named = [stored for stored in found if stored.address.id in names]
        named += [stored for id in names for stored in recent.with_id(id).values()]
        _challenge(regrouping, overrides, duplicates, named)
    enforce(regrouping, overrides, [*last, *(address.id for address in regrouping.results)])
    results = [result for _, result in judged]
    for address, result in regrouping.results.items():
        at = last.get(address.id)
        if at is not None and results[at].address == address:
            results[at] = result
    return results


def _warn_if_missing(documents: list[Document], settings: Settings) -> None:
    field = settings.prefer_field
    sources = [document.source for document in documents]
    if field and len(sources) > 1 and next(values_at(sources, field), None) is None:
        message = f"a whole batch lacks the field {field!r}, so none of it can take over"
        warnings.warn(f"{message}; check --prefer", SimhashWarning, stacklevel=2)


def _rejoin(
    regrouping: Regrouping, overrides: OverrideSet, copies: dict[Address, list[Stored]]
) -> None:
    """A new keeper may belong to a story whose keeper is gone, or that an editor merged."""
    if not copies:
        return
    groups = {stored.marks["group"] for some in copies.values() for stored in some}
    keepers = regrouping.keepers(groups)
    takeovers: dict[str, Takeover] = {}
    for newcomer in regrouping.at(list(copies)):
        group = copies[newcomer.address][0].marks["group"]
        survivors = [d for d in copies[newcomer.address] if d.marks["group"] == group]
        # A newcomer with the founder's very text has this group, but is not yet its keeper.
        standing = [keeper for keeper in keepers[group] if not _joins(keeper, group, copies)]
        if standing and any(stored.marks.get("merged") for stored in survivors):
            merge(regrouping, marks_of(newcomer)["group"], into=standing[0])
        elif group in takeovers:
            takeovers[group].deposed.append(newcomer)
        elif not standing:
            able = [stored for stored in survivors if regrouping.is_writable(stored.address)]
            heirs = [*regrouping.read(able[:_SURVIVORS_READ]), newcomer]
            if any(stored.marks["duplicate_of"] == newcomer.address.id for stored in survivors):
                heirs.reverse()  # it is their keeper, and was written again
            heir = best(heirs, regrouping.settings, overrides)
            takeovers[group] = Takeover(group, heir, [] if heir is newcomer else [newcomer])
    hand_over(regrouping, list(takeovers.values()), overrides)


def _joins(keeper: Document, group: str, copies: dict[Address, list[Stored]]) -> bool:
    return any(stored.marks["group"] == group for stored in copies.get(keeper.address, ()))


def _challenge(
    regrouping: Regrouping, overrides: OverrideSet, duplicates: list[Judged], named: list[Stored]
) -> None:
    """One read shows that most duplicates are no better than the keeper that they name."""
    keepers = {
        marks_of(keeper)["group"]: keeper
        for keeper in regrouping.read(named)
        if not marks_of(keeper)["duplicate"]
    }
    challengers: defaultdict[str, list[Document]] = defaultdict(list)
    stored = []
    for document, result in duplicates:
        marks = result.marks or {}
        keeper = keepers.get(marks["group"])
        if keeper is None or is_preferred(document, keeper, regrouping.settings):
            if result.verdict.skipped:
                challengers[marks["group"]].append(replace(document, mode="tag"))
            elif not marks.get("merged"):
                stored.append(result.address)
    for document in reversed(regrouping.at(stored)):  # of equals, one that is stored comes first
        challengers[marks_of(document)["group"]].insert(0, document)
    if challengers:
        contest(regrouping, challengers, overrides)
