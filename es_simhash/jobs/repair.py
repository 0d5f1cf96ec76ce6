"""Makes groups true again: withdraws each verdict that no longer holds, then judges those anew."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of, none_of, terms
from es_simhash.core.format.marks import STALE
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary
from es_simhash.jobs.backfill import Backfill
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.keeping import group_keepers, keepers_of, matching_keepers
from es_simhash.jobs.scanning import Written, is_as_judged, write_all, write_in_passes
from es_simhash.jobs.sweeping import Sweep
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.regrouping import marks_of
from es_simhash.pipeline.takeover import contest
from es_simhash.stores.protocol import Store

Rivals = list[tuple[Stored, set[Address]]]
"""Keepers that match others, each with those others."""


@dataclass(frozen=True)
class RepairSummary:
    edited: int
    """Documents whose text had changed since their verdict."""
    rival_keepers: int
    """Keepers that matched an earlier keeper."""
    orphans: int
    """Duplicates whose keeper was gone, changed or no longer a keeper."""
    judged: Summary
    """The new verdicts, including those of documents that had none."""


class Repair:
    """The sweep finds what is untrue, on workers if it has any. What needs order is done here."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._store, self._settings = sweep, sweep.pipeline.store, sweep.settings
        self._select = Select(self._store.target, self._settings)
        self._overrides = self._store.overrides()
        self._heirs: dict[Address, str] = {}
        """The first orphan of each group that has no keeper, which carries the group on."""

    def run(self) -> RepairSummary:
        """Each step writes only what is true by itself, so it is safe to stop anywhere."""
        sweep = self._sweep
        backfill = Backfill(sweep, InPlace(groups=self._heirs))
        self._store.require_updatable(all_of(sweep.selection.query))
        edited = write_in_passes(self._withdraw_edited)
        rival_keepers = write_in_passes(self._withdraw_double_keepers)
        # Keepers first: one that was only waiting for its verdict keeps its duplicates.
        backfill.run()
        orphans = write_in_passes(self._withdraw_orphans)
        judged = backfill.run()
        _choose_keepers(sweep)
        return RepairSummary(edited, rival_keepers, orphans, judged)

    def _withdraw_edited(self) -> Iterator[Written]:
        self._sweep.listeners.enter("looking for edits")
        return self._sweep.over(
            self._select.judged, self._settings.source_fields, _withdraw_if_edited
        )

    def _withdraw_double_keepers(self) -> Iterator[Written]:
        """Of keepers that match each other, the first in the scan stands, or an immovable one."""
        self._sweep.listeners.enter("looking for double keepers")
        fields = self._settings.source_fields if self._settings.match else ()
        standing: dict[Address, set[Address]] = {}
        for rivals in self._sweep.over(self._select.keepers, fields, _rivals):
            beaten = []
            for stored, matches in rivals:
                if self._overrides.sets_apart(stored.address.id):
                    continue
                if any(
                    stored.address in standing.get(other, ()) or self._is_immovable(other)
                    for other in matches
                ):
                    beaten.append(stored)
                else:
                    standing[stored.address] = matches
            yield _withdraw(self._sweep.pipeline, self._settings, beaten)

    def _is_immovable(self, keeper: Address) -> bool:
        """Promoted or read-only, so its copies yield to it, unless an editor separated it."""
        is_sealed = not self._store.indices().get(keeper.index, True)
        is_fixed = is_sealed or bool(self._overrides.on(keeper.id, "promote"))
        return is_fixed and not self._overrides.on(keeper.id, "separate")

    def _withdraw_orphans(self) -> Iterator[Written]:
        self._sweep.listeners.enter("looking for orphans")
        store, settings = self._store, self._settings
        for orphans in self._sweep.over(self._select.duplicates, [], _orphans):
            lost = {orphan.marks["group"] for orphan in orphans}.difference(self._heirs.values())
            lost -= {keeper.marks["group"] for keeper in group_keepers(store, settings, lost)}
            for orphan in orphans:
                if orphan.marks["group"] in lost:
                    lost.remove(orphan.marks["group"])
                    self._heirs[orphan.address] = orphan.marks["group"]
            yield _withdraw(self._sweep.pipeline, settings, orphans)


def writable_part(store: Store, query: Json | None) -> Json | None:
    """Read-only indices are left as they are, unless there are no others."""
    indices = store.indices()
    sealed = [name for name, is_writable in indices.items() if not is_writable]
    return (
        all_of(query, none_of(terms("_index", sealed))) if 0 < len(sealed) < len(indices) else query
    )


def reconsider(sweep: Sweep) -> None:
    """What `change_settings` means where the verdicts would otherwise stand as they are."""
    store = sweep.pipeline.store
    judged = Select(store.target, sweep.settings).judged
    store.require_updatable(all_of(judged, sweep.selection.query))
    if sweep.selection.order or not sweep.settings.prefer:
        sweep.listeners.enter("withdrawing verdicts")
        write_in_passes(lambda: sweep.over(judged, [], _withdraw))
    else:
        _choose_keepers(sweep)


def _choose_keepers(sweep: Sweep) -> None:
    """Let every preferred copy take over, and every override hold."""
    if sweep.settings.prefer:
        sweep.listeners.enter("choosing keepers")
        duplicates = Select(sweep.pipeline.store.target, sweep.settings).duplicates
        for _ in sweep.over(duplicates, [], _contest, at_once=1):  # or takeovers would race
            pass
    sweep.pipeline.enforce_overrides(sweep.settings)


def _withdraw(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> Written:
    changes = [
        Change("mark", d.address, marks={"settings": STALE}, version=d.version) for d in page
    ]
    return write_all(pipeline.store, changes)


def _withdraw_if_edited(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> Written:
    return _withdraw(pipeline, settings, [d for d in page if not is_as_judged(d, settings)])


def _rivals(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> Rivals:
    found = zip(page, matching_keepers(pipeline.store, settings, page), strict=True)
    return [(Stored(d.address, {}, {}, d.version), matches) for d, matches in found if matches]


def _orphans(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> list[Stored]:
    """With them go the members that still name a former keeper, but for merged ones."""
    return [
        Stored(stored.address, {}, {"group": stored.marks["group"]}, stored.version)
        for stored, keeper in zip(page, keepers_of(pipeline.store, settings, page), strict=True)
        if keeper is None
        or (keeper.address.id != stored.marks["duplicate_of"] and "merged" not in stored.marks)
    ]


def _contest(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> None:
    with pipeline.turn(), pipeline.regrouping(settings) as regrouping:
        challengers = defaultdict(list)
        for document in regrouping.read([d for d in page if "merged" not in d.marks]):
            challengers[marks_of(document)["group"]].append(document)
        contest(regrouping, challengers, pipeline.store.overrides())
