"""The first round for a vector or hybrid query: fetch the top documents, and fold them here.

The depths are the same for every page, and a story keeps the place that the least depth gave it.
So pages neither repeat nor skip a story, though the server's order changes with the depth.
"""

from dataclasses import dataclass, field, replace

from es_simhash.core.documents import Address
from es_simhash.core.filters import all_of, any_of, none_of, terms, with_ids
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.page import counts
from es_simhash.core.page.plan import PagePlan, Ranking, address_of, hits_of
from es_simhash.core.page.query import MOST_NEIGHBOURS
from es_simhash.errors import UsageError

_FIRST_DEPTH = 100


@dataclass
class Nearest:
    plan: PagePlan
    stories: dict[str | Address, Json] = field(default_factory=dict)
    """The best hit of each story so far, by its group or else its address."""
    depth: int = 0
    is_all: bool = False
    _counts: Json = field(default_factory=dict)

    def deepen(self, window: int) -> bool:
        """False once the page is full and one story more is known, or no more can be had."""
        most = min(window, MOST_NEIGHBOURS)
        if self.is_all or self.depth >= most or len(self.stories) > self.plan.end:
            return False
        self.depth = min(most, max(4 * self.depth, _FIRST_DEPTH, self.plan.query.k))
        return True

    def search(self) -> Json:
        plan = self.plan
        groups = counts.count_groups(plan.group_field, plan.facets, plan.facet_size)
        documents = counts.count_documents(plan.facets, plan.facet_size)
        search = {
            "query": plan.query.ranking(self.depth),
            "size": self.depth,
            "_source": False,
            "docvalue_fields": [f"{plan.target}.{n}" for n in ("group", "settings", "duplicate")],
            "aggregations": {
                "grouped": {"filter": plan.grouped, "aggregations": groups},
                "ungrouped": {"filter": none_of(plan.grouped), "aggregations": documents},
            },
        }
        # A hybrid query takes no sort beside its score.
        return search if plan.query.is_hybrid else search | {"sort": plan.order}

    def probes(self) -> list[Json]:
        bare = {"size": self.depth, "_source": False}
        return [bare | {"query": query} for query in self.plan.query.probes(self.depth)]

    def is_cut(self, reply: Json) -> bool:
        return len(hits_of(reply)) >= self.depth

    def take(self, reply: Json) -> None:
        hits = hits_of(reply)
        if self.plan.query.is_hybrid:
            hits = self._by_combined_score(hits)
        for hit in hits:
            if self._mark(hit, "settings") == [UNJUDGED]:
                del hit["fields"]
            self.stories.setdefault(self.plan.group_of(hit) or address_of(hit), hit)
        self._counts = reply.get("aggregations", {})

    def ranking(self) -> Ranking:
        grouped, ungrouped = (self._counts.get(name, {}) for name in ("grouped", "ungrouped"))
        counted = counts.Counted(grouped, ungrouped, ungrouped.get("doc_count", 0), not self.is_all)
        ranking = self.plan.page_of(list(self.stories.values()), counted, is_all=self.is_all)
        return replace(ranking, depth=self.depth)

    def first_stories(self) -> Json:
        """A query for those documents of the page's stories that the vector clause finds."""
        keys = list(self.stories)[: self.plan.end]
        groups = terms(self.plan.group_field, [key for key in keys if isinstance(key, str)])
        ids = with_ids(key.id for key in keys if isinstance(key, Address))
        judged = self.plan.grouped
        stories = any_of(all_of(judged, groups), all_of(none_of(judged), ids))
        return {"bool": {"must": [self.plan.query.pinned(self.depth)], "filter": [stories]}}

    def _by_combined_score(self, hits: list[Json]) -> list[Json]:
        # With no pipeline, the server returns each subquery's hits between marks of this kind.
        if any(hit["_score"] < 0 for hit in hits):
            raise UsageError(
                "a hybrid query needs a search pipeline that combines its scores; "
                "name one in the index's setting index.search.default_pipeline"
            )
        hits.sort(key=lambda hit: (-hit["_score"], self._mark(hit, "duplicate")))
        return [hit | {"sort": [hit["_score"]]} for hit in hits]

    def _mark(self, hit: Json, name: str) -> list[object]:
        return list(hit.get("fields", {}).get(f"{self.plan.target}.{name}", ()))
