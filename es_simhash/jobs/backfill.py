"""Judges the documents that an index already holds, in place."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from es_simhash.core.documents import Address, Version
from es_simhash.core.filters import Select, all_of, exists
from es_simhash.core.jsontext import Json
from es_simhash.core.preference import require_comparable
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.core.titles import TITLE_FIELDS
from es_simhash.core.verdicts import Summary, Verdict, failed_verdict
from es_simhash.errors import SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.scanning import Selection
from es_simhash.jobs.sweeping import Sweep
from es_simhash.jobs.waves import Waves
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.documents import has_own_target
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.pipeline import Results
from es_simhash.pipeline.races import Unchecked
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.workers import Workers
from es_simhash.stores.protocol import Order, Store
from es_simhash.stores.retry import repeat_if_stale

_SAMPLE = 1000
_KEPT_CHANGING = "another writer kept changing it; run this again"


@dataclass
class Backfill:
    """Needs no record of its progress: a document is done when it carries the settings' stamp."""

    sweep: Sweep
    in_place: InPlace = field(default_factory=InPlace)
    dry_run: bool = False

    def __post_init__(self) -> None:
        self.summary = Summary()
        self._pipeline, self._settings = self.sweep.pipeline, self.sweep.settings
        self._store, self._listeners = self._pipeline.store, self.sweep.listeners
        self._pending = pending(self._store, self._settings, self.sweep.selection)
        self._failed: dict[Address, Version | None] = {}
        self._conflicts: list[str] = []
        self._total = 0

    def run(self) -> Summary:
        """Go over what is left until nothing is, since a pass skips what is being edited."""
        if self.dry_run:  # which records nothing, so a second pass would report it all again
            self._one_pass()
        elif not repeat_if_stale(self._one_pass, until=bool):
            for id in self._conflicts:
                self.report(failed_verdict(id, _KEPT_CHANGING))
        return self.summary

    def _one_pass(self) -> bool:
        """Returns whether no document lost to a concurrent write."""
        self._pipeline.view.refresh()
        self._store.require_updatable(self._pending)  # an index may have joined since the last pass
        left = self._store.count(self._pending)
        self._total = self.summary.total + max(0, left - len(self._failed))
        self._conflicts = []
        if not left:
            return True
        workers = self.sweep.workers
        with closing(self._spread(workers) if workers else self._here()) as batches:
            for results in batches:
                self._account_for(results)
                self._show_progress()
        self._pipeline.race_check.run()
        return not self._conflicts

    def _here(self) -> Results:
        settings, in_place, order = self._settings, self.in_place, self.sweep.selection.order
        self._listeners.enter("judging")
        dry_run = Recent(settings, keepers_only=True) if self.dry_run else None
        fields = (*settings.source_fields, *TITLE_FIELDS)
        scan = self._store.scan(self._pending, fields, order, in_place.batch_size)
        with closing(scan):
            untried = (d for d in scan if self._failed.get(d.address, False) != d.version)
            yield from in_place.judge(self._pipeline, settings, untried, dry_run)

    def _spread(self, workers: Workers) -> Results:
        waves = Waves(self.sweep, workers, self.in_place, self._failed, self._show_progress)
        with closing(waves.judge(self._pending)) as judged:
            unchecked = self._counted()
            for results in judged:
                unchecked.add(results)
                yield results
                self._pipeline.view.refresh()
                if in_doubt := unchecked.in_doubt():
                    with self._pipeline.reconciling(self._settings) as reconciler:
                        reconciler.reconcile_around(in_doubt)
                unchecked = self._counted()

    def _counted(self) -> Unchecked:
        """Workers miss none of each other's keepers, so a wave is checked as one writer's work."""
        unchecked = Unchecked(GroupReader(self._store, self._settings))
        unchecked.count()
        return unchecked

    def _account_for(self, results: list[Result]) -> None:
        for result in results:
            if result.is_conflict:
                self._conflicts.append(result.address.id)
                continue
            if result.verdict.error:
                self._failed[result.address] = result.version
            self.report(result.verdict)

    def report(self, verdict: Verdict) -> None:
        self.summary.add(verdict)
        if self._listeners.on_verdict:
            self._listeners.on_verdict(verdict)

    def _show_progress(self, unreported: int = 0) -> None:
        if self._listeners.on_progress:
            done = self.summary.total + unreported
            self._listeners.on_progress(done, max(done, self._total))


def pending(store: Store, settings: Settings, selection: Selection) -> Json:
    return all_of(Select(store.target, settings).pending, selection.query)


def require_safe(store: Store, settings: Settings, selection: Selection, is_set_up: bool) -> None:
    """Refuse, before anything is written, what would fail or lose data."""
    where = pending(store, settings, selection)
    store.require_updatable(where)
    _require_fields(store, settings, selection.order, is_set_up)
    preferred = [settings.prefer_field] if settings.prefer_field else []
    sample = store.fetch(where, preferred, selection.order, limit=_SAMPLE)
    for stored in sample:
        require_comparable(stored.source, settings)
    # A field can be in use without being mapped, and our mapping would then break its writer.
    taken = [stored for stored in sample if has_own_target(stored, store.target)]
    if taken and not is_set_up:
        raise UnsuitableIndexError(
            f"the field {store.target!r} is taken: document {taken[0].address.id!r} has one "
            "of its own; choose another name with --target"
        )
    if sample and store.update_side_effects:
        warnings.warn(store.update_side_effects, SimhashWarning, stacklevel=3)


def _require_fields(
    store: Store, settings: Settings, order: Sequence[Order], is_set_up: bool
) -> None:
    """Look in the documents, since a mapped field need not be in `_source`, nor the reverse."""
    store.refresh()
    # Before the rest, or the first documents of a live index could arrive in between.
    if not (examples := store.fetch(all_of(), limit=5)):
        return
    sources = [example.source for example in examples]
    unseen = (n for n in settings.source_fields if next(values_at(sources, n), None) is None)
    missing = [name for name in unseen if not _has_field(store, name)]
    if is_set_up and not set(settings.content_fields) <= set(missing):
        missing = []  # it is too late for typing errors, and some texts are there
    missing += [name for name, _ in order if not store.fetch(exists(name), [], limit=1)]
    if missing:
        names = sorted({name for example in examples for name in example.source})
        raise UsageError(
            f"no document in {store.name!r} has the field {missing[0]!r}; "
            f"the fields there include {', '.join(names[:30])}"
        )


def _has_field(store: Store, name: str) -> bool:
    return any(
        next(values_at(document.source, name), None) is not None
        for where, limit in ((exists(name), 5), (all_of(), _SAMPLE))
        for document in store.fetch(where, [name], limit=limit)
    )
