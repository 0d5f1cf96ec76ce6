"""The two rounds of searches behind a page: rank the stories, then fetch what is shown of them.

`collapse` folds all documents that have no group into one hit. So those are ranked by a search
of their own, and the two rankings are merged here.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cmp_to_key, partial
from typing import NamedTuple

from es_simhash.core.documents import Address
from es_simhash.core.filters import all_of, any_of, exists, none_of, term, terms, with_ids
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.page import counts
from es_simhash.core.page.order import SortKey, compare_hits
from es_simhash.core.page.results import Copy, Page, Story
from es_simhash.errors import UsageError

MOST_COPIES = 99
"""A server lists 100 hits of a group, and one may be the best hit itself."""


class Best(NamedTuple):
    """The best hit of a story."""

    address: Address
    group: str | None


@dataclass(frozen=True)
class Ranking:
    """What the first round tells."""

    best: list[Best]
    has_more: bool
    total: counts.Count
    facets: dict[str, counts.Facet]


@dataclass(frozen=True)
class PagePlan:
    target: str
    query: Json
    size: int
    offset: int
    sort: Sequence[SortKey]
    facets: Mapping[str, str]
    """For each name that was asked for, the field that is counted."""
    facet_size: int
    show: Sequence[str]
    highlight: Json | None
    copies: int

    def __post_init__(self) -> None:
        for name, least in (("size", 0), ("offset", 0), ("copies", 0), ("facet_size", 1)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UsageError(f"{name} is a whole number from {least}, not {value!r}")
        if self.copies > MOST_COPIES:
            raise UsageError(
                f"copies is at most {MOST_COPIES}, not {self.copies}; "
                "for more, search for the story's group"
            )

    @property
    def group_field(self) -> str:
        return f"{self.target}.group"

    def ranking_searches(self) -> list[Json]:
        """The best hit of each group; then the documents with no group, and all counts."""
        # One hit past the page shows whether there is another.
        up_to_here = {"size": self.offset + self.size + 1, "_source": False}
        sort = [key.clause for key in self.sort]
        # Ties are broken by what is the same on every replica and after every merge.
        grouped = {
            "query": {"bool": {"must": [self.query], "filter": [self._grouped]}},
            "collapse": {"field": self.group_field},
            "sort": [*sort, _ascending(self.group_field, "keyword"), self._keeper_first],
            "track_total_hits": False,
        }
        ungrouped = {
            "query": self.query,
            "post_filter": none_of(self._grouped),
            "sort": [*sort, _ascending("_seq_no", "long")],
            "track_total_hits": True,
            "aggregations": counts.aggregations(
                self.group_field, self._grouped, self.facets, self.facet_size
            ),
        }
        return [grouped | up_to_here, ungrouped | up_to_here]

    def ranking(self, grouped: Json, ungrouped: Json) -> Ranking:
        # A document that got its verdict between the two searches is in both.
        judged = {_address(hit) for hit in _hits(grouped)}
        waiting = [hit for hit in _hits(ungrouped) if _address(hit) not in judged]
        order = cmp_to_key(partial(compare_hits, self.sort))
        hits = list(heapq.merge(_hits(grouped), waiting, key=order))
        end, aggregated = self.offset + self.size, ungrouped["aggregations"]
        total = counts.read_count(aggregated, ungrouped["hits"]["total"]["value"])
        if len(hits) <= end:  # we have seen them all
            total = counts.Count(len(hits), is_approximate=False)
        return Ranking(
            [Best(_address(hit), self._group_of(hit)) for hit in hits[self.offset : end]],
            len(hits) > end,
            total._replace(stories=max(total.stories, len(hits))),
            counts.read_facets(aggregated, self.facets),
        )

    def detail_searches(self, ranking: Ranking) -> list[Json]:
        """The best hits as they are shown; then, if any has a group, those groups' members."""
        if not ranking.best:
            return []
        at_addresses = _at([best.address for best in ranking.best])
        shown = {
            "query": {"bool": {"should": [self.query], "filter": [at_addresses]}},
            "size": len(ranking.best),
            "_source": self._source,
            **({"highlight": self.highlight} if self.highlight else {}),
        }
        groups = [best.group for best in ranking.best if best.group is not None]
        return [shown, self._members_search(groups)] if groups else [shown]

    def page(self, ranking: Ranking, details: Sequence[Json]) -> Page | None:
        """None if a best hit was deleted between the two rounds."""
        shown = {_address(hit): hit for reply in details[:1] for hit in _hits(reply)}
        if any(best.address not in shown for best in ranking.best):
            return None
        members = {
            bucket["key"]: bucket
            for reply in details[1:]
            for bucket in reply["aggregations"]["groups"]["buckets"]
        }
        return Page(
            [self._story(b, shown[b.address], members.get(b.group, {})) for b in ranking.best],
            ranking.total.stories,
            ranking.total.is_approximate,
            ranking.has_more,
            {name: facet.stories for name, facet in ranking.facets.items()},
            [name for name, facet in ranking.facets.items() if facet.is_approximate],
        )

    @property
    def _grouped(self) -> Json:
        # `index_fields` gives equal texts one group, which is no verdict.
        unjudged = term(f"{self.target}.settings", UNJUDGED)
        return {"bool": {"filter": [exists(self.group_field)], "must_not": [unjudged]}}

    @property
    def _keeper_first(self) -> Json:
        return _ascending(f"{self.target}.duplicate", "boolean")

    @property
    def _source(self) -> Json | bool:
        """A wildcard does not bring our marks, which can outweigh the user's fields."""
        wants_marks = any(field.split(".")[0] == self.target for field in self.show)
        excludes = [] if wants_marks else [self.target]
        return {"includes": list(self.show), "excludes": excludes} if self.show else False

    def _group_of(self, hit: Json) -> str | None:
        return next(iter(hit.get("fields", {}).get(self.group_field, ())), None)

    def _members_search(self, groups: Sequence[str]) -> Json:
        # "map" spares the server a table of all groups, which it would build after each refresh.
        by_group: Json = {
            "terms": {"field": self.group_field, "size": len(groups), "execution_hint": "map"}
        }
        if self.copies:
            by_field = [key.clause for key in self.sort if key.field != "_score"]
            first = {
                "size": self.copies + 1,
                "sort": [self._keeper_first, *by_field],
                "_source": self._source,
            }
            by_group["aggregations"] = {"first": {"top_hits": first}}
        return {
            "query": all_of(terms(self.group_field, groups), self._grouped),
            "size": 0,
            "aggregations": {"groups": by_group},
        }

    def _story(self, best: Best, hit: Json, members: Json) -> Story:
        copies = [
            Copy(copy["_id"], copy["_index"], copy.get("_source", {}), not copy["sort"][0])
            for copy in _hits(members.get("first", {}))
            if _address(copy) != best.address
        ]
        return Story(
            id=hit["_id"],
            index=hit["_index"],
            source=hit.get("_source", {}),
            highlight=hit.get("highlight", {}),
            score=hit["_score"],
            group=best.group,
            size=members.get("doc_count", 1),
            copies=copies[: self.copies],
        )


def _ascending(field: str, kind: str) -> Json:
    return {field: {"order": "asc", "unmapped_type": kind}}


def _hits(reply: Json) -> list[Json]:
    return list(reply.get("hits", {}).get("hits", ()))


def _address(hit: Json) -> Address:
    return Address(hit["_id"], hit["_index"], hit.get("_routing"))


def _at(addresses: Sequence[Address]) -> Json:
    """An id alone can name a document in each index, and under each routing."""
    ids: dict[tuple[str, str | None], list[str]] = {}
    for id, index, routing in addresses:
        ids.setdefault((index, routing), []).append(id)
    return any_of(
        *(
            all_of(
                with_ids(some),
                term("_index", index),
                none_of(exists("_routing")) if routing is None else term("_routing", routing),
            )
            for (index, routing), some in ids.items()
        )
    )
