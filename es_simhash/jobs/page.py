"""`Index.search`: fit what was asked to the index's mapping, and run the two rounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from es_simhash.core.content import digest_of
from es_simhash.core.jsontext import Json
from es_simhash.core.page.order import Sort, SortKey, sort_keys
from es_simhash.core.page.plan import PagePlan
from es_simhash.core.page.results import Page
from es_simhash.core.settings import Settings, resolve
from es_simhash.errors import IncompleteSearchError, StoreError, UsageError
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.store import ServerStore

Names = str | Sequence[str]

_TRIES = 3


@dataclass(frozen=True)
class Pager:
    """It uses the mapping that the store last read, so that a page takes only two requests."""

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
        asked = self._query(query)
        plan = PagePlan(
            self.store.target,
            {"bool": {"must": [asked], "filter": [filter]}} if filter else asked,
            sort=[self._sortable(key) for key in sort_keys(sort)],
            facets={name: self._field(name, "count")[0] for name in _listed(facets)},
            show=_listed(show),
            highlight=_highlight(highlight),
            **amounts,
        )
        try:
            return self._run(plan)
        except StoreError as error:
            if error.status == 400 or isinstance(error, IncompleteSearchError):
                self._explain(plan)
            raise

    def _run(self, plan: PagePlan) -> Page:
        # Replicas score a little differently, so all pages of a query must come from the same.
        preference = digest_of(repr(plan.query))
        for _ in range(_TRIES):
            grouped, ungrouped = self.store.search_all(plan.ranking_searches(), preference)
            if not ungrouped["_shards"]["total"]:  # a pattern that matches no index
                self.store.layout(fresh=True).require_exists()
                continue
            ranking = plan.ranking(grouped, ungrouped)
            searches = plan.detail_searches(ranking)
            replies = self.store.search_all(list(searches.values()), preference)
            if page := plan.page(ranking, dict(zip(searches, replies, strict=True))):
                return page
        raise IncompleteSearchError("documents kept vanishing while the page was read; try again")

    def _explain(self, plan: PagePlan) -> None:
        """Raise a plainer error than the server's, if we can tell the cause."""
        try:
            layout = self.store.layout(fresh=True)
        except StoreError:
            return
        if plan.offset + plan.size >= layout.window:
            raise UsageError(
                f"offset plus size must stay below {layout.window:,}, the index's result window; "
                "narrow the search, for example by date"
            )
        for index in layout:
            index.has_marks(self.store.target)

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
        if key.field.startswith("_") or "unmapped_type" in key.options:
            return key
        # A new day's index may not have met the field yet.
        field, kind = self._field(key.field, "sort by")
        return replace(key, field=field, options=key.options | {"unmapped_type": kind})

    def _field(self, name: str, use: str) -> tuple[str, str]:
        """The field that holds whole values of this one, and its type."""
        for fresh in (False, True):
            layout = self.store.layout(fresh=fresh)
            if found := _whole_values(layout, name):
                return found
        layout.require_exists()
        raise UsageError(f"cannot {use} {name!r}; name a mapped keyword, date or number field")


def _whole_values(layout: Layout, name: str) -> tuple[str, str] | None:
    if name == "_index":
        return name, "keyword"
    for index in layout:
        if runtime := index.mappings.get("runtime", {}).get(name):
            return name, runtime["type"]
        if any(name.startswith(f"{parent}.") for parent in index.fields_of_type("flattened")):
            return name, "keyword"
    try:
        return layout.sort_field(name)
    except UsageError:
        return None


def _listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _highlight(asked: Names | Json | None) -> Json | None:
    """Fragments go into web pages, so the documents' own markup is escaped unless told not to."""
    if not asked:
        return None
    if not isinstance(asked, Mapping):
        asked = {"fields": {field: {} for field in _listed(asked)}}
    return {"encoder": "html", **asked}
