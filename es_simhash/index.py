"""`Index`: near-duplicate detection in one index, on a server or in a file."""

import os
import threading
import warnings
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from es_simhash.core.filters import exists, none_of
from es_simhash.core.format.marks import DEFAULT_TARGET, checked_target
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.comparison import Comparison
from es_simhash.core.matching.matches import Match
from es_simhash.core.matching.threshold import BARE_DISTANCE
from es_simhash.core.page.order import Sort
from es_simhash.core.page.results import Page
from es_simhash.core.query import Plan
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.core.story.model import Weights
from es_simhash.core.verdicts import Remove, Summary, Verdict
from es_simhash.errors import SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.forks import renew_in_child
from es_simhash.inspection.agreement import Decided
from es_simhash.inspection.evidence import Group
from es_simhash.inspection.explaining import compare_stored
from es_simhash.inspection.groups import Groups
from es_simhash.inspection.kibana.fitting import fitted
from es_simhash.inspection.kibana.objects import ALL_TIME, Dashboard, Product
from es_simhash.inspection.provenance import Provenance, Publication, Source
from es_simhash.inspection.report import DEFAULT_GROUPS, DEFAULT_PAIRS, Report, report_on_store
from es_simhash.inspection.shown import Show, field_names, with_only
from es_simhash.inspection.status import DEFAULT_SAMPLE, Status, status
from es_simhash.inspection.tune import Tuner, Tuning
from es_simhash.jobs import annotate, ingest, prune, uninstall
from es_simhash.jobs.backfill import Backfill, require_safe
from es_simhash.jobs.find import Criteria, Finder, Query, Search
from es_simhash.jobs.find_quote import find_quote
from es_simhash.jobs.follow import Follower
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.overrides import Overrides
from es_simhash.jobs.page import Names, Pager
from es_simhash.jobs.prune import PruneSummary
from es_simhash.jobs.repair import Repair, RepairSummary, reconsider, writable_part
from es_simhash.jobs.restore import RestoreSummary, restore
from es_simhash.jobs.scanning import Listeners, OnProgress, Selection
from es_simhash.jobs.sweeping import Sweep
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching
from es_simhash.pipeline.documents import Policy, require_policy
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, take_in
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.view import settings_of
from es_simhash.pipeline.workers import Spread
from es_simhash.stores.embedded.store import EmbeddedStore
from es_simhash.stores.location import ConnectionFactory
from es_simhash.stores.protocol import Order, Store
from es_simhash.stores.server.connection import Connection, connect
from es_simhash.stores.server.store import ServerStore

FilePath = str | os.PathLike[str]


class Index:
    """An index, alias or data stream in which near-duplicates are found.

    `server` is a URL, your own Elasticsearch or OpenSearch client, or the result of `connect`.
    `target` is the field under which each document holds our marks. With `exclusive`, writers on
    any machine take turns, so that a story gets exactly one keeper. Any number of threads may share
    one `Index`. If `name` is a pattern or list, as in "news-*", new documents go to their own
    `_index`, or else to `write_to`, which may be date math. See docs/servers.md.

    The other arguments are the settings, which the index stores. Leave one out to use the stored
    value or the default; contradicting a stored one is an error. See docs/matching.md.
    """

    def __init__(
        self,
        server: Any,
        name: str,
        *,
        fields: str | Sequence[str] | None = None,
        recipe: str | None = None,
        max_distance: int | None = None,
        min_similarity: float | None = None,
        same_figures: bool | None = None,
        scope: str | None = None,
        time_field: str | None = None,
        within: str | timedelta | None = None,
        date_order: str | None = None,
        fingerprint_field: str | None = None,
        match: str | None = None,
        prefer: str | None = None,
        weights: Weights | None = None,
        target: str = DEFAULT_TARGET,
        exclusive: bool = False,
        write_to: str | None = None,
    ) -> None:
        self._chosen = chosen_settings(
            fields=fields,
            recipe=recipe,
            max_distance=max_distance,
            min_similarity=min_similarity,
            same_figures=same_figures,
            scope=scope,
            time_field=time_field,
            within=within,
            date_order=date_order,
            fingerprint_field=fingerprint_field,
            match=match,
            prefer=prefer,
            weights=weights,
        )
        self._open_store = _store_opener(server, name, checked_target(target), exclusive, write_to)
        self._open()
        renew_in_child(self, Index._open)

    def _open(self) -> None:
        """Make all that one process must have to itself. Nothing is read or written yet."""
        self._store = self._open_store()
        self._finder = Finder(self._store, self._chosen)
        self._pipeline = Pipeline(self._store, self._chosen, self._finder.forget, checks=True)

    @classmethod
    def embedded(cls, path: FilePath, **settings: Any) -> "Index":
        """An index in a SQLite file, which needs no server."""
        return cls(EmbeddedStore(Path(path)), os.fspath(path), **settings)

    @property
    def name(self) -> str:
        return self._store.name

    @property
    def settings(self) -> Settings:
        """The stored settings, or those that `setup` would store."""
        return settings_of(self._store, self._chosen)

    @property
    def overrides(self) -> Overrides:
        """Editors' decisions: `separate`, `merge`, `promote`, `apply`, `list` and `undo`."""
        return Overrides(lambda: self._pipeline, self._stored_settings)

    def forget_missing_overrides(self) -> None:
        """Go on without the overrides that were lost, as by a restore. Those still there stay."""
        self._stored_settings()
        self._store.change_overrides()

    def setup(self) -> None:
        """Create the index, or add our mapping and settings to it. No document is touched."""
        self._pipeline.view.install(self.settings, thorough=True)

    def add(
        self,
        document: Any,
        on_duplicate: Policy = "tag",
        *,
        remove: Remove = "covered",
        id_field: str = DEFAULT_ID_FIELD,
    ) -> Verdict:
        """Index one document, and return its verdict once it is stored.

        Concurrent callers are batched together, and see each other's documents.
        """
        return self._submit(document, on_duplicate, remove, id_field, waits=True).result()

    def _submit(
        self,
        document: Any,
        on_duplicate: Policy,
        remove: Remove,
        id_field: str,
        waits: bool = False,
    ) -> Future[Verdict]:
        require_policy(on_duplicate, remove)
        return ingest.add(self._pipeline, document, on_duplicate, remove, id_field, waits)

    def verdict(self, document: Any, *, id_field: str = DEFAULT_ID_FIELD) -> Verdict:
        """The verdict that the match rule would give this document now. Nothing is written."""
        return ingest.verdict(self._pipeline, self._stored_settings(), document, id_field)

    def ingest(
        self,
        documents: Documents,
        on_duplicate: Policy = "tag",
        *,
        remove: Remove = "covered",
        id_field: str = DEFAULT_ID_FIELD,
        batch_size: int = DEFAULT_BATCH_SIZE,
        workers: int = 1,
        max_wait: float | None = None,
    ) -> Generator[Verdict, None, None]:
        """Index documents, and yield one verdict each, in order. The work is done as you iterate.

        A duplicate is indexed and marked. Under `skip` it is left out if it says nothing new, or
        in any case with `remove="all"`. For a slow feed, `max_wait` is how many seconds a record
        may wait for its batch to fill; the input is then read in a thread of ours.
        """
        require_policy(on_duplicate, remove)
        settings, batching = self.settings, Batching(batch_size, workers, max_wait)
        items = take_in(documents, settings, id_field)
        return _to_be_iterated(
            ingest.ingest(self._pipeline, settings, items, on_duplicate, remove, batching)
        )

    def annotate(
        self, actions: Iterable[Any], *, batch_size: int = DEFAULT_BATCH_SIZE, workers: int = 1
    ) -> Iterator[Any]:
        """Tag the actions of a bulk helper: `helpers.bulk(client, index.annotate(actions))`.

        It cannot see whether the writes succeed, so it never drops one; `repair` mends the groups.
        """
        store, batching = self._server("annotate"), Batching(batch_size, workers)
        return annotate.annotate(self._pipeline, store, self.settings, actions, batching)

    def find(
        self,
        query: Query = None,
        max_distance: int | None = None,
        *,
        id: str | None = None,
        quote: str | None = None,
        min_similarity: float | None = None,
        same_figures: bool | None = None,
        filter: Json | None = None,
        limit: int | None = None,
        with_source: bool = False,
        plan: Plan | None = None,
        allow_partial: bool = False,
        show: Show = (),
    ) -> list[Match]:
        """Every match of a text, a `Fingerprint` or the document with this `id`, closest first.

        `filter` is a query of your own that matches must meet. `plan` forces "bands" or "blocks",
        which give the same answer. `allow_partial` searches although some documents have another
        recipe. A search that could have missed a match raises `IncompleteSearchError`.
        A match's `source` is the whole document `with_source`, or else has the fields in `show`.
        With a `quote`, the matches are the documents that hold it, each with its `quotation`.
        """
        if limit is not None and limit < 0:
            raise UsageError(f"limit is 0 or more, not {limit}")
        criteria = Criteria(max_distance, min_similarity, same_figures, filter, plan, allow_partial)
        if quote is None:
            matches = self._finder.run(self._search(query, id, criteria))[0][:limit]
        elif query is None and id is None:
            self._pipeline.view.show_writes()
            matches = find_quote(self._store, self._chosen, quote, criteria)[:limit]
        else:
            raise UsageError("a quote is looked for by itself; leave out the query or id")
        if show and not with_source:
            return with_only(field_names(show), self._finder.with_sources(matches))
        return self._finder.with_sources(matches) if with_source else matches

    def compare(self, id_a: str, id_b: str) -> Comparison:
        """`es_simhash.compare` for two stored documents, by this index's settings."""
        settings = self._stored_settings()
        self._pipeline.view.show_writes()
        a, b = (self._finder.document(id, settings, None) for id in (id_a, id_b))
        return compare_stored(self._store, settings, a, b)

    def find_many(
        self,
        queries: Iterable[Query],
        max_distance: int | None = None,
        *,
        min_similarity: float | None = None,
        same_figures: bool | None = None,
        filter: Json | None = None,
        plan: Plan | None = None,
        allow_partial: bool = False,
    ) -> list[list[Match]]:
        """`find` for each of many texts or of many fingerprints, in few requests."""
        if isinstance(queries, str):
            raise UsageError("find_many takes a list of texts; use find for one")
        criteria = Criteria(max_distance, min_similarity, same_figures, filter, plan, allow_partial)
        self._pipeline.view.show_writes()
        return self._finder.run(self._finder.search_for(list(queries), criteria))

    def nearest(
        self, query: Query, max_distance: int = BARE_DISTANCE, *, filter: Json | None = None
    ) -> Match | None:
        """The closest document within `max_distance` bits, or None."""
        return next(iter(self.find(query, max_distance, same_figures=False, filter=filter)), None)

    def explain(
        self,
        query: Query = None,
        max_distance: int | None = None,
        *,
        id: str | None = None,
        **criteria: Any,
    ) -> Json:
        """The body of the search request that `find` begins with. Takes what `find_many` takes."""
        store = self._server("explain")
        search = self._search(query, id, Criteria(max_distance, **criteria))
        if not search.signatures["has_fingerprint"][0]:
            raise UsageError(
                "a text with no letter or digit has no matches, so nothing is searched"
            )
        return store.explain(search.signatures, search.rule, search.where, search.plan)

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

    def status(
        self, *, on_progress: OnProgress | None = None, sample: int = DEFAULT_SAMPLE
    ) -> Status:
        """Totals, the largest groups, and each problem with the command that mends it.

        Double keepers and edited texts are estimated from a `sample` of so many documents.
        """
        self._pipeline.view.show_writes()
        return status(self._store, self.settings, on_progress, sample)

    def groups(
        self, *, limit: int | None = None, members: int | None = None, show: Show = ()
    ) -> Iterator[Group]:
        """The groups that have duplicates, largest first, each with up to `members` of them."""
        return Groups(self._store, self._stored_settings(), field_names(show)).listed(
            limit, members
        )

    def timeline(
        self,
        id: str,
        *,
        source_field: str | None = None,
        time_field: str | None = None,
        date_order: str | None = None,
        show: Show = (),
    ) -> list[Publication]:
        """The story of the document or group with this id, earliest first."""
        asked = source_field, time_field, date_order
        provenance = Provenance(self._store, self._stored_settings(), *asked)
        return provenance.timeline(str(id), field_names(show))

    def sources(
        self,
        *,
        source_field: str | None = None,
        time_field: str | None = None,
        date_order: str | None = None,
        query: Json | None = None,
    ) -> list[Source]:
        """How often each source is first in this index, or among what `query` matches."""
        asked = source_field, time_field, date_order
        return Provenance(self._store, self._stored_settings(), *asked).sources(query)

    def tune(
        self,
        *,
        query: Json | None = None,
        on_progress: OnProgress | None = None,
        overrides: Decided | None = None,
        save_weights: FilePath | None = None,
        **amounts: int,
    ) -> Tuning:
        """`es_simhash.tune` for this index, whose stored settings this object's may contradict.

        Takes `sample`, `limit`, `examples` and `workers` too. Without `overrides`, it uses the
        index's own.
        """
        settings = resolve(self._chosen, self._store.settings(), change=True)
        self._pipeline.view.show_writes()
        tuner = Tuner(settings, overrides=overrides, save_weights=save_weights, **amounts)
        return tuner.on_store(self._store, query, on_progress)

    def report(
        self, *, groups: int = DEFAULT_GROUPS, pairs: int = DEFAULT_PAIRS, show: Show = ()
    ) -> Report:
        """The stored verdicts, to `.save("report.html")`."""
        return report_on_store(self._store, self._stored_settings(), groups, pairs, show)

    def kibana(
        self,
        *,
        time_field: str | None = None,
        product: Product = "kibana",
        space: str | None = None,
        show: Show = (),
        source_field: str | None = None,
        console: str | None = None,
    ) -> Dashboard:
        """A dashboard for this index, to write with `.ndjson()` or to `.install(url)`."""
        store, settings = self._server("kibana"), self.settings
        time_field = settings.time_field if time_field is None else time_field or None
        choices = product, space, field_names(show), source_field, console
        asked = Dashboard(store.name, settings, store.target, time_field, ALL_TIME, *choices)
        return fitted(asked, store)

    def search(
        self,
        query: str | Json | None = None,
        size: int = 10,
        offset: int = 0,
        sort: Sort = None,
        facets: Names = (),
        *,
        filter: Json | None = None,
        show: Names = (),
        highlight: Names | Json = (),
        copies: int = 3,
        facet_size: int = 100,
    ) -> Page:
        """A page of the stories that match your query, or that have every word of a text.

        Each comes with its best hit, its whole size and a few `copies`, with the fields in `show`.
        The total and the `facets` count stories. See docs/searching.md.
        """
        pager = Pager(self._server("search"), self._chosen)
        amounts = {"size": size, "offset": offset, "copies": copies, "facet_size": facet_size}
        self._pipeline.view.show_writes()
        return pager.search(query, filter, sort, facets, show, highlight, **amounts)

    def collapse(self, copies: int = 10, *, allow_ungrouped: bool = False) -> Json:
        """What to add to a search for one hit a story: `client.search(..., **index.collapse())`.

        Each hit lists up to `copies` of its group's members under the inner hits named "copies".
        """
        store = self._server("collapse")
        store.settings()
        store.require_installed()
        group = f"{store.target}.group"
        if not allow_ungrouped and (ungrouped := store.count(none_of(exists(group)))):
            raise UnsuitableIndexError(
                f"{ungrouped:,} documents have no group, and would all fold into one hit; "
                "run `backfill`, or accept that with allow_ungrouped=True"
            )
        inner_hits = {"inner_hits": {"name": "copies", "size": copies}} if copies else {}
        return {"collapse": {"field": group, **inner_hits}}

    def close(self) -> None:
        """Finish what is under way, and release the file or connection until it is used again.

        A client or `connect` result of yours stays open.
        """
        self._pipeline.close()

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Index {self.name!r}>"

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Around a job after which what we knew of the index may not hold."""
        try:
            yield
        finally:
            self._finder.forget()
            self._pipeline.view.forget()

    def _stored_settings(self) -> Settings:
        settings = self.settings
        self._store.require_installed()
        self._pipeline.view.show_writes()
        return settings

    def _search(self, query: Query, id: str | None, criteria: Criteria) -> Search:
        self._pipeline.view.show_writes()
        if id is None:
            return self._finder.search_for([query], criteria)
        if query is not None:
            raise UsageError("both a query and an id were given; keep one of them")
        return self._finder.search_by_id(str(id), criteria)

    def _server(self, job: str) -> ServerStore:
        if not isinstance(self._store, ServerStore):
            raise UsageError(f"{job} is for an index on a server, and {self.name} is a file")
        return self._store


def _store_opener(
    server: Any, name: str, target: str, exclusive: bool, write_to: str | None
) -> Callable[[], Store]:
    if isinstance(server, EmbeddedStore):
        if target != server.target:
            raise UsageError("an embedded index has no other target; use a second file")
        if write_to is not None:
            raise UsageError("an embedded index is one file; leave out --write-to")
        return lambda: server
    if not isinstance(name, str) or not name or name.startswith("_") or name in (".", ".."):
        raise UsageError(f"{name!r} cannot name an index; give an index, alias or data stream")
    owned = not isinstance(server, Connection)
    connection = connect(server) if owned else server
    return lambda: ServerStore(
        connection, name, target, owned=owned, exclusive=exclusive, write_to=write_to
    )


def _order(order_by: str | Sequence[str]) -> list[Order]:
    keys = [order_by] if isinstance(order_by, str) else order_by
    return [
        Order(key.removesuffix(":desc").removesuffix(":asc"), key.endswith(":desc")) for key in keys
    ]


def _to_be_iterated(verdicts: Generator[Verdict, None, None]) -> Generator[Verdict, None, None]:
    """Warn if the caller drops the generator unstarted, believing the documents are indexed."""

    def started() -> Generator[Verdict, None, None]:
        reminder.detach()
        yield from verdicts

    generator = started()
    message = "nothing was ingested: ingest() does its work as you iterate over its verdicts"
    reminder = weakref.finalize(generator, warnings.warn, message, SimhashWarning)
    return generator
