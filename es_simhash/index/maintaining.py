"""The methods of `Index` that change stored documents."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from es_simhash.core.jsontext import Json
from es_simhash.core.settings import resolve
from es_simhash.core.verdicts import Remove, Summary, Verdict
from es_simhash.errors import UsageError
from es_simhash.index.base import FilePath, IndexBase
from es_simhash.jobs import prune, uninstall
from es_simhash.jobs.backfill import Backfill, require_safe
from es_simhash.jobs.follow import Follower
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.overrides import Overrides
from es_simhash.jobs.prune import PruneSummary
from es_simhash.jobs.repair import Repair, RepairSummary, reconsider, writable_part
from es_simhash.jobs.restore import RestoreSummary, restore
from es_simhash.jobs.scanning import Listeners, OnProgress, Selection
from es_simhash.jobs.sweeping import Sweep
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching
from es_simhash.pipeline.workers import Spread
from es_simhash.stores.location import ConnectionFactory
from es_simhash.stores.protocol import Order


class Maintaining(IndexBase):
    @property
    def overrides(self) -> Overrides:
        """Editors' decisions: `separate`, `merge`, `promote`, `apply`, `list` and `undo`."""
        return Overrides(lambda: self._pipeline, self._stored_settings)

    def forget_missing_overrides(self) -> None:
        """Go on without the overrides that were lost, as by a restore. Those still there stay."""
        self._stored_settings()
        self._store.change_overrides()

    def backfill(
        self,
        *,
        order_by: str | Sequence[str] = (),
        query: Json | None = None,
        dry_run: bool = False,
        rate: float | None = None,
        follow: float | None = None,
        stop: threading.Event | None = None,
        change_settings: bool = False,
        batch_size: int = DEFAULT_BATCH_SIZE,
        workers: int = 1,
        executor: Executor | None = None,
        connection_factory: ConnectionFactory | None = None,
        on_verdict: Callable[[Verdict], None] | None = None,
        on_progress: OnProgress | None = None,
        on_phase: Callable[[str], None] | None = None,
        on_note: Callable[[str], None] | None = None,
    ) -> Summary:
        """Judge, in place, every document that has no verdict yet. It is always safe to run again.

        The first copy by `order_by` ("published", or "views:desc") is the keeper. `rate` limits
        documents a second. With `follow`, it looks for more every so many seconds until `stop` is
        set, mends what other programs delete or edit, and gives `on_note` a line each minute.
        `change_settings` replaces the stored settings with this object's, and judges all anew.
        `workers` spreads the job over local processes, and `executor` over a cluster, whose workers
        connect with their own environment or a `connection_factory`. See docs/backfill.md.
        """
        if dry_run and follow is not None:
            raise UsageError("a dry run records nothing, so it cannot follow; drop one of the two")
        if dry_run and executor is not None:
            raise UsageError(
                "a dry run records nothing, so workers could not see each other's keepers; "
                "leave out --dask (executor=), and try it on a part with --query"
            )
        stored = self._store.settings()
        settings = resolve(self._chosen, stored, change=change_settings)
        selection = Selection(query, _order(order_by))
        in_place = InPlace(Batching(batch_size, workers), rate)
        spread = Spread(1 if dry_run else in_place.batching.processes, executor, connection_factory)
        require_safe(self._store, settings, selection, is_set_up=settings == stored)
        if not dry_run:
            self._pipeline.view.install(settings, change=True)
        listeners = Listeners(on_verdict, on_progress, on_phase)
        with self._changing(), spread.workers(self._store, settings) as team:
            sweep = Sweep(self._pipeline, settings, selection, listeners, team)
            if change_settings and stored and stored.stamp == settings.stamp and not dry_run:
                reconsider(sweep)
            job = Backfill(sweep, in_place, dry_run)
            if follow is None:
                return job.run()
            return Follower(job, on_note).follow(follow, stop or threading.Event())

    def repair(
        self,
        *,
        order_by: str | Sequence[str] = (),
        query: Json | None = None,
        workers: int = 1,
        executor: Executor | None = None,
        connection_factory: ConnectionFactory | None = None,
        on_verdict: Callable[[Verdict], None] | None = None,
        on_progress: OnProgress | None = None,
        on_phase: Callable[[str], None] | None = None,
    ) -> RepairSummary:
        """Make groups true again after other programs deleted keepers or edited texts.

        It can be spread over workers as `backfill` can.
        """
        settings = self._stored_settings()
        selection = Selection(writable_part(self._store, query), _order(order_by))
        spread = Spread(Batching(workers=workers).processes, executor, connection_factory)
        require_safe(self._store, settings, selection, self._store.settings() is not None)
        self._pipeline.view.install(settings)
        listeners = Listeners(on_verdict, on_progress, on_phase)
        with self._changing(), spread.workers(self._store, settings) as team:
            return Repair(Sweep(self._pipeline, settings, selection, listeners, team)).run()

    def prune(
        self,
        *,
        confirm: bool = False,
        backup: FilePath | None = None,
        query: Json | None = None,
        remove: Remove = "covered",
        on_progress: OnProgress | None = None,
    ) -> PruneSummary:
        """Delete the duplicates that say nothing new, or with `remove="all"` all of them.

        It only counts them unless `confirm`, which needs a new `backup` file.
        """
        if confirm and backup is None:
            raise UsageError("deleting needs a backup; name a new file for it with --backup")
        path = Path(backup) if confirm and backup is not None else None
        settings = self._stored_settings()
        return prune.prune(self._pipeline, settings, query, path, remove, on_progress)

    def restore(self, backup: FilePath) -> RestoreSummary:
        """Put back what `prune` deleted. A document that exists is never overwritten."""
        with self._changing():
            return restore(self._store, Path(backup))

    def uninstall(self, *, on_progress: OnProgress | None = None) -> int:
        """Strip our fields and settings. Returns the number of documents that had them."""
        if self._chosen:
            resolve(self._chosen, self._store.settings())
        with self._changing():
            return uninstall.uninstall(self._store, on_progress)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Around a job after which what we knew of the index may not hold."""
        try:
            yield
        finally:
            self._finder.forget()
            self._pipeline.view.forget()


def _order(order_by: str | Sequence[str]) -> list[Order]:
    keys = [order_by] if isinstance(order_by, str) else order_by
    return [
        Order(key.removesuffix(":desc").removesuffix(":asc"), key.endswith(":desc")) for key in keys
    ]
