"""The methods of `Index` that search."""

from collections.abc import Iterable
from typing import Any

from es_simhash.core.filters import exists, none_of
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.comparison import Comparison
from es_simhash.core.matching.matches import Match
from es_simhash.core.matching.threshold import BARE_DISTANCE
from es_simhash.core.page.order import Sort
from es_simhash.core.page.results import Page
from es_simhash.core.query import Plan
from es_simhash.errors import UnsuitableIndexError, UsageError
from es_simhash.index.base import IndexBase
from es_simhash.inspection.explaining import compare_stored
from es_simhash.inspection.shown import Show, field_names, with_only
from es_simhash.jobs.find import Criteria, Query, Search
from es_simhash.jobs.find_quote import find_quote
from es_simhash.jobs.page import Names, Pager


class Searching(IndexBase):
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

    def _search(self, query: Query, id: str | None, criteria: Criteria) -> Search:
        self._pipeline.view.show_writes()
        if id is None:
            return self._finder.search_for([query], criteria)
        if query is not None:
            raise UsageError("both a query and an id were given; keep one of them")
        return self._finder.search_by_id(str(id), criteria)
