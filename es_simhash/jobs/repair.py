"""Makes groups true again after damage that was done while no writer of ours ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of, none_of, terms
from es_simhash.core.format.marks import STALE
from es_simhash.core.groups import Trigger
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary
from es_simhash.errors import StoreError
from es_simhash.jobs.backfill import Backfill
from es_simhash.jobs.overrides import record_groups
from es_simhash.jobs.scanning import Written, write_all, write_in_passes
from es_simhash.jobs.sweeping import Sweep
from es_simhash.pipeline import triggers
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.batches import batched
from es_simhash.pipeline.documents import is_as_judged
from es_simhash.pipeline.double_keepers import Matches, matching_keepers
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.stores.protocol import Store
from es_simhash.stores.retry import repeat_if_stale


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
    """The sweep names the groups, on workers if it has any. They are mended here, in its order."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._store, self._settings = sweep, sweep.pipeline.store, sweep.settings
        self._select = Select(self._store.target, self._settings)
        self._backfill = Backfill(sweep)
        self._rival_keepers = self._orphans = 0

    def run(self) -> RepairSummary:
        """Each step writes only what is true by itself, so it is safe to stop anywhere."""
        sweep = self._sweep
        self._store.require_updatable(all_of(sweep.selection.query))
        edited = write_in_passes(self._withdraw_edited)
        # Before the orphans, as a keeper that was only waiting for its verdict keeps its copies.
        judged = self._backfill.run()
        _enforce_overrides(sweep)
        # A keeper that did not match the one chosen may still match a third.
        repeat_if_stale(lambda: not self._mend(self._double_keepers()), until=bool)
        self._mend(self._broken_groups())
        _choose_keepers(sweep)
        return RepairSummary(edited, self._rival_keepers, self._orphans, judged)

    def _withdraw_edited(self) -> Iterator[Written]:
        self._sweep.listeners.enter("looking for edits")
        return self._sweep.over(
            self._select.judged, self._settings.source_fields, _withdraw_if_edited
        )

    def _double_keepers(self) -> Iterator[Trigger]:
        """Each keeper with one that came earlier in the sweep, or that cannot be changed."""
        self._sweep.listeners.enter("looking for double keepers")
        earlier: set[Address] = set()
        for page in self._sweep.over(self._select.keepers, [], _matches):
            for address, group, matches in page:
                for other, its_group in matches.items():
                    if other in earlier or not self._store.can_update(other.index):
                        yield Trigger(triggers.distinct(its_group, group), first=(other,))
                earlier.add(address)

    def _broken_groups(self) -> Iterator[Trigger]:
        """A group can span pages, whose bounds must not decide who keeps it."""
        self._sweep.listeners.enter("looking for orphans")
        members = defaultdict[tuple[str, ...], list[Address]](list)
        for page in self._sweep.over(self._select.judged, [], _broken):
            for trigger in page:
                members[trigger.groups] += trigger.first
        for groups in sorted(members):
            yield Trigger(groups, first=tuple(members[groups]), relinks_all=True)

    def _mend(self, named: Iterable[Trigger]) -> bool:
        """Returns whether any document was written."""
        has_written = False
        for result in _reconcile(self._sweep, named):
            has_written = True
            self._orphans += result.before.is_duplicate
            self._rival_keepers += result.before.is_keeper and result.marks.is_duplicate
            self._backfill.report(result.verdict)
        return has_written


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
        groups = set().union(*sweep.over(duplicates, [], _groups))
        for _ in _reconcile(sweep, (Trigger((id,), relinks_all=True) for id in sorted(groups))):
            pass
    _enforce_overrides(sweep)


def _enforce_overrides(sweep: Sweep) -> None:
    if overrides := sweep.pipeline.store.overrides():
        with sweep.pipeline.reconciling(sweep.settings) as reconciler:
            sweep.pipeline.view.refresh()
            unmet = triggers.unmet_overrides(reconciler.reader, overrides, overrides.ids)
            reconciler.reconcile(unmet)
            try:
                record_groups(reconciler.reader, [one for one in overrides if not one.groups])
            except StoreError as error:
                if error.status != 403:  # only editors need be allowed to
                    raise


def _reconcile(sweep: Sweep, named: Iterable[Trigger]) -> Iterator[Result]:
    """The sweep ends first, as it would not see what is mended meanwhile."""
    for some in batched(list(named)):
        with sweep.pipeline.reconciling(sweep.settings) as reconciler:
            reconciler.reconcile(some)
        yield from reconciler.results.values()


def _withdraw(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> Written:
    changes = [
        Change("mark", d.address, marks={"settings": STALE}, version=d.version) for d in page
    ]
    return write_all(pipeline.store, changes)


def _withdraw_if_edited(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> Written:
    return _withdraw(pipeline, settings, [d for d in page if not is_as_judged(d, settings)])


def _matches(
    pipeline: Pipeline, settings: Settings, page: list[Stored]
) -> list[tuple[Address, str, Matches]]:
    found = zip(page, matching_keepers(pipeline.store, settings, page), strict=True)
    return [(stored.address, stored.marks.group, matches) for stored, matches in found if matches]


def _broken(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> list[Trigger]:
    return triggers.broken(GroupReader(pipeline.store, settings), page, exactly=True)


def _groups(pipeline: Pipeline, settings: Settings, page: list[Stored]) -> set[str]:
    return {stored.marks.group for stored in page}
