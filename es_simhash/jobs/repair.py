"""Makes groups true again: withdraws each verdict that no longer holds, then judges those anew."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of, none_of, terms
from es_simhash.core.format.marks import STALE
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary
from es_simhash.jobs.backfill import Backfill, Listeners, Selection
from es_simhash.jobs.keeping import group_keepers, keepers_of, matching_keepers
from es_simhash.jobs.scanning import OnProgress, is_as_judged, pages, write_in_passes
from es_simhash.pipeline.overruling import enforce
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.regrouping import marks_of
from es_simhash.pipeline.takeover import contest
from es_simhash.stores.protocol import Store

Untrue = Callable[[list[Stored]], list[Stored]]
"""Picks from a page the documents whose verdict no longer holds."""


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
    def __init__(
        self, pipeline: Pipeline, settings: Settings, selection: Selection, listeners: Listeners
    ) -> None:
        self._pipeline, self._store, self._settings = pipeline, pipeline.store, settings
        self._selection, self._on_progress = selection, listeners.on_progress
        self._select = Select(self._store.target, settings)
        self._overrides = self._store.overrides()
        self._standing: dict[Address, set[Address]] = {}
        """The keepers that match others and stay keepers, each with those that it matches."""
        self._heirs: dict[Address, str] = {}
        """The first orphan of each group that has no keeper, which carries the group on."""
        self._backfill = Backfill(pipeline, settings, selection, listeners, groups=self._heirs)

    def run(self) -> RepairSummary:
        """Each step writes only what is true by itself, so it is safe to stop anywhere."""
        select, settings = self._select, self._settings
        self._store.require_updatable(all_of(self._selection.query))
        edited = self._withdraw(select.judged, settings.source_fields, self._edited)
        fields = settings.source_fields if settings.match else ()
        rival_keepers = self._withdraw(select.keepers, fields, self._double_keepers)
        # Keepers first: one that was only waiting for its verdict keeps its duplicates.
        self._backfill.run()
        orphans = self._withdraw(select.duplicates, [], self._orphans)
        judged = self._backfill.run()
        _choose_keepers(self._pipeline, settings, self._selection, self._on_progress)
        return RepairSummary(edited, rival_keepers, orphans, judged)

    def _withdraw(self, where: Json, fields: Sequence[str], untrue: Untrue) -> int:
        def scan() -> Iterator[list[Stored]]:
            self._standing.clear()
            query, order = self._selection.query, self._selection.order
            return pages(self._store, all_of(where, query), fields, order, self._on_progress)

        return _withdraw(self._store, lambda: map(untrue, scan()))

    def _edited(self, page: list[Stored]) -> list[Stored]:
        return [stored for stored in page if not is_as_judged(stored, self._settings)]

    def _double_keepers(self, page: list[Stored]) -> list[Stored]:
        """Of keepers that match each other, the first in the scan stands, or an immovable one."""
        beaten = []
        page = [stored for stored in page if not self._overrides.sets_apart(stored.address.id)]
        found = matching_keepers(self._store, self._settings, page)
        for stored, matches in zip(page, found, strict=True):
            if any(
                stored.address in self._standing.get(other, ()) or self._is_immovable(other)
                for other in matches
            ):
                beaten.append(stored)
            elif matches:
                self._standing[stored.address] = matches
        return beaten

    def _is_immovable(self, keeper: Address) -> bool:
        """Promoted or read-only, so its copies yield to it, unless an editor separated it."""
        is_sealed = not self._store.indices().get(keeper.index, True)
        is_fixed = is_sealed or bool(self._overrides.on(keeper.id, "promote"))
        return is_fixed and not self._overrides.on(keeper.id, "separate")

    def _orphans(self, page: list[Stored]) -> list[Stored]:
        """With them go the members that still name a former keeper, but for merged ones."""
        store, settings = self._store, self._settings
        orphans = [
            stored
            for stored, keeper in zip(page, keepers_of(store, settings, page), strict=True)
            if keeper is None
            or (keeper.address.id != stored.marks["duplicate_of"] and "merged" not in stored.marks)
        ]
        lost = {orphan.marks["group"] for orphan in orphans} - set(self._heirs.values())
        lost -= {keeper.marks["group"] for keeper in group_keepers(store, settings, lost)}
        for orphan in orphans:
            if orphan.marks["group"] in lost:
                lost.remove(orphan.marks["group"])
                self._heirs[orphan.address] = orphan.marks["group"]
        return orphans


def writable_part(store: Store, query: Json | None) -> Json | None:
    """Read-only indices are left as they are, unless there are no others."""
    indices = store.indices()
    sealed = [name for name, is_writable in indices.items() if not is_writable]
    return (
        all_of(query, none_of(terms("_index", sealed))) if 0 < len(sealed) < len(indices) else query
    )


def reconsider(
    pipeline: Pipeline, settings: Settings, selection: Selection, on_progress: OnProgress | None
) -> None:
    """What `change_settings` means where the verdicts would otherwise stand as they are."""
    store = pipeline.store
    judged = all_of(Select(store.target, settings).judged, selection.query)
    store.require_updatable(judged)
    if selection.order or not settings.prefer:
        _withdraw(store, lambda: pages(store, judged, [], on_progress=on_progress))
    else:
        _choose_keepers(pipeline, settings, selection, on_progress)


def _withdraw(store: Store, scan: Callable[[], Iterable[list[Stored]]]) -> int:
    def one_pass() -> Iterator[list[Change]]:
        for page in scan():
            yield [
                Change("mark", d.address, marks={"settings": STALE}, version=d.version)
                for d in page
            ]

    return write_in_passes(store, one_pass)


def _choose_keepers(
    pipeline: Pipeline, settings: Settings, selection: Selection, on_progress: OnProgress | None
) -> None:
    """Let every preferred copy take over, and every override hold."""
    store = pipeline.store
    overrides = store.overrides()
    duplicates = all_of(Select(store.target, settings).duplicates, selection.query)
    for page in pages(store, duplicates, [], on_progress=on_progress) if settings.prefer else ():
        with pipeline.turn(), pipeline.regrouping(settings) as regrouping:
            challengers = defaultdict(list)
            for document in regrouping.read([d for d in page if "merged" not in d.marks]):
                challengers[marks_of(document)["group"]].append(document)
            contest(regrouping, challengers, overrides)
    if overrides:
        with pipeline.turn(), pipeline.regrouping(settings) as regrouping:
            enforce(regrouping, overrides, {id for override in overrides for id in override.ids})
