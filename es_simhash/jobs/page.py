"""`Index.search`: fit what was asked to the index's mapping, and run the two rounds."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from es_simhash.core.content import digest_of
from es_simhash.core.filters import all_of, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.page.details import Details
from es_simhash.core.page.fields import ValueField
from es_simhash.core.page.nearest import Nearest
from es_simhash.core.page.order import Sort, SortKey, sort_keys
from es_simhash.core.page.plan import PagePlan, Ranking
from es_simhash.core.page.query import Query
from es_simhash.core.page.results import Page
from es_simhash.core.settings import Settings, resolve
from es_simhash.errors import IncompleteSearchError, StoreError, UnsuitableIndexError, UsageError
from es_simhash.pipeline.view import is_trusted
from es_simhash.stores.retry import TRIES
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.overrides import ServerOverrides
from es_simhash.stores.server.store import ServerStore

Names = str | Sequence[str]
Search = Callable[[Sequence[Json]], list[Json]]

_TOO_MANY_CLAUSES = re.compile("too.many.(nested.)?clauses|maxClauseCount")


@dataclass(frozen=True)
class Pager:
    """It uses the mapping that the store last read, so that most pages take only two requests."""

    store: ServerStore
    chosen: dict[str, Any]

    def search(
        self,
        query: str | Json | None,
        filter: Json | None,
        sort: Sort,
        facets: Names,
        show: Names,
        highlight: Names | Json,
        **amounts: int,
    ) -> Page:
        layout = self._layout()
        plan = PagePlan(
            self.store.target,
            Query(self._query(query), [filter] if filter else [], _prefiltered(layout)),
            sort=[self._sortable(key) for key in sort_keys(sort)],
            facets={name: self._field(name, "count") for name in _listed(facets)},
            show=_listed(show),
            highlight=_highlight(highlight),
            **amounts,
        )
        try:
            return self._run(plan, layout)
        except StoreError as error:
            if _TOO_MANY_CLAUSES.search(str(error)):
                raise UsageError(
                    "the query has more words or clauses than the server takes; shorten it, "
                    "or use `find` to look for copies of a whole text"
                ) from None
            if error.status != 400 and not isinstance(error, IncompleteSearchError):
                raise
            present = self._layout(fresh=True)
            _explain(plan, present)
            fitted = _within_highlight_limit(plan, present, str(error))
            if (fitted, present) == (plan, layout):
                raise
        return self._run(fitted, present)  # whose limits may be lower than those we knew

    def _layout(self, *, fresh: bool = False) -> Layout:
        """Empty for someone who may search the index but cannot read its mapping."""
        try:
            return self.store.layout(fresh=fresh or not is_trusted(self.store.layout().read_at))
        except (StoreError, UnsuitableIndexError) as error:
            if isinstance(error, StoreError) and error.status != 403:
                raise
            return Layout(self.store.name, {})

    def _run(self, plan: PagePlan, layout: Layout) -> Page:
        # Replicas score a little differently, so all pages of a query must come from the same.
        search = partial(self._search_all, preference=digest_of(repr(plan.query.matching())))
        keepers = self._chosen_keepers(layout)
        for _ in range(TRIES):
            fitted, ranking = _rank(plan, layout.window, search)
            details = Details(fitted, ranking, keepers, layout.most_terms, layout.inner_window)
            if page := details.page(search([body for _, body in details.searches])):
                return page
        raise IncompleteSearchError("documents kept vanishing while the page was read; try again")

    def _search_all(self, searches: Sequence[Json], preference: str) -> list[Json]:
        for _ in range(TRIES):
            replies = self.store.search_all(searches, preference)
            if all(reply["_shards"]["total"] for reply in replies if reply):
                return replies
            self.store.layout(fresh=True).require_exists()  # a pattern that matches no index
        raise IncompleteSearchError("indices kept vanishing while the page was read; try again")

    def _chosen_keepers(self, layout: Layout) -> Json | None:
        """A filter for the keepers that a preference or an editor chose."""
        stored = layout.stored_settings(self.store.target) or {}
        if stored.get("prefer"):
            return all_of()
        try:
            overrides = ServerOverrides(self.store.connection, layout, self.store.target).read()
        except (StoreError, UnsuitableIndexError) as error:
            if isinstance(error, StoreError) and error.status != 403:
                raise
            return all_of()  # any of them may be an editor's choice
        promoted = [override.ids[0] for override in overrides if override.action == "promote"]
        return with_ids(promoted) if promoted else None

    def _query(self, query: str | Json | None) -> Json:
        if isinstance(query, str) and query.strip():
            stored = self.store.layout().stored_settings(self.store.target)
            settings = resolve(self.chosen, Settings.from_stored(stored) if stored else None)
            words = {"query": query, "fields": list(settings.fields), "operator": "and"}
            return {"multi_match": words | {"type": "cross_fields"}}
        if query is None or isinstance(query, str):
            return {"match_all": {}}
        if not isinstance(query, Mapping):
            raise UsageError(
                f"the query is a text or a dictionary, not {type(query).__name__}; "
                "for a dsl object, pass its .to_dict()"
            )
        return dict(query) or {"match_all": {}}

    def _sortable(self, key: SortKey) -> SortKey:
        if key.field.startswith("_"):
            return key
        try:
            by = self._field(key.field, "sort by")
        except (UsageError, StoreError):
            if "unmapped_type" not in key.options:
                raise
            return replace(key, kind=key.options["unmapped_type"])
        return replace(key, field=by.name, options=by.sort_options | key.options, kind=by.kind)

    def _field(self, name: str, use: str) -> ValueField:
        with suppress(UsageError):
            return self.store.layout().value_field(name, use)
        layout = self.store.layout(fresh=True)
        layout.require_exists()
        return layout.value_field(name, use)


def _rank(plan: PagePlan, window: int, search: Search) -> tuple[PagePlan, Ranking]:
    """With the plan that the second round has to follow."""
    query, first = plan.query, plan.sort[0]
    if query.is_hybrid and len(plan.sort) > 1 and any(key.field == "_score" for key in plan.sort):
        raise UsageError("a hybrid query sorts by its score or by fields, not by both; drop one")
    if query.is_bounded and first.field == "_score" and first.descending:
        return plan, _nearest(plan, window, search).ranking()
    if query.is_bounded:
        # Under another sort the hits must not depend on the page, so `k` counts stories.
        by_score = replace(plan, offset=0, sort=sort_keys(None), facets={})
        alone = [replace(by_score, query=part, size=part.k) for part in query.vector_parts]
        parts = [_nearest(one, window, search).first_stories() for one in alone]
        plan = replace(plan, query=query.with_vector_parts(parts))
    return plan, plan.ranking(*search(plan.ranking_searches()))


def _nearest(plan: PagePlan, window: int, search: Search) -> Nearest:
    nearest = Nearest(plan)
    while nearest.deepen(window):
        (reply,) = search([nearest.search()])
        nearest.take(reply)
        if not nearest.is_cut(reply):
            nearest.is_all = not any(map(nearest.is_cut, search(nearest.probes())))
    return nearest


def _explain(plan: PagePlan, layout: Layout) -> None:
    """Raise a plainer error than the server's, if we can tell the cause."""
    if plan.end >= layout.window:
        raise UsageError(
            f"offset plus size must stay below {layout.window:,}, the index's result window; "
            "narrow the search, for example by date"
        )
    for index in layout:
        index.has_marks(plan.target)


def _within_highlight_limit(plan: PagePlan, layout: Layout, error: str) -> PagePlan:
    """One overlong hit fails the search, unless only its beginning is highlighted."""
    if not plan.highlight or "index.highlight.max_analyzed_offset" not in error:
        return plan
    # Elasticsearch's error names its option. OpenSearch spells it differently.
    option = "max_analyzed_offset" if "[max_analyzed_offset]" in error else "max_analyzer_offset"
    return replace(plan, highlight={option: layout.most_highlighted - 1} | plan.highlight)


def _prefiltered(layout: Layout) -> set[str]:
    """An OpenSearch vector field takes no filter under nmslib, which was the default engine."""
    engines = [
        (name, index.fields[name].get("method", {}).get("engine"))
        for index in layout
        for name in index.fields_of_type("knn_vector")
    ]
    unfit = {name for name, engine in engines if engine not in ("faiss", "lucene")}
    return {name for name, _ in engines} - unfit


def _listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _highlight(asked: Names | Json | None) -> Json | None:
    """Fragments go into web pages, so the documents' own markup is escaped unless told not to."""
    if not asked:
        return None
    if not isinstance(asked, Mapping):
        asked = {"fields": {field: {} for field in _listed(asked)}}
    return {"encoder": "html", **asked}
