"""The two rounds of searches behind a page: rank the stories, then fetch what is shown of them.

`collapse` folds all documents that have no group into one hit. So those are ranked by a search
of their own, and the two rankings are merged here.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cmp_to_key, partial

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


@dataclass(frozen=True)
class Ranking:
    """What the first round tells."""

    best: list[Json]
    """The best hit of each story on the page."""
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
        """The best hit of each group, and the documents with no group; each with their counts."""
        sort = [key.clause for key in self.sort]
        # Ties are broken by what is the same on every replica and after every merge.
        grouped = {
            "query": {"bool": {"must": [self.query], **self._grouped}},
            "collapse": {"field": self.group_field},
            "sort": [*sort, _ascending(self.group_field, "keyword"), self._keeper_first],
            "track_total_hits": False,
            "aggregations": counts.count_groups(self.group_field, self.facets, self.facet_size),
        }
        ungrouped = {
            "query": {"bool": {"must": [self.query], "must_not": [{"bool": self._grouped}]}},
            "sort": [*sort, _ascending("_seq_no", "long")],
            "track_total_hits": True,
            "aggregations": counts.count_documents(self.facets, self.facet_size),
        }
        # One hit past the page shows whether there is another. The hits of earlier pages are
        # needed for the merge, but their fields are not.
        hits = {"size": self.offset + self.size + 1}
        content = {"_source": False} if self.offset else self._content
        return [search | hits | content for search in (grouped, ungrouped)]

    def ranking(self, grouped: Json, ungrouped: Json) -> Ranking:
        # A document that got its verdict between the two searches is in both.
        judged = {_address(hit) for hit in _hits(grouped)}
        waiting = [hit for hit in _hits(ungrouped) if _address(hit) not in judged]
        order = cmp_to_key(partial(compare_hits, self.sort))
        hits = list(heapq.merge(_hits(grouped), waiting, key=order))
        end, total = self.offset + self.size, counts.read_total(grouped, ungrouped)
        if len(hits) <= end:  # we have seen them all
            total = counts.Count(len(hits), is_approximate=False)
        return Ranking(
            hits[self.offset : end],
            len(hits) > end,
            total._replace(stories=max(total.stories, len(hits))),
            {
                name: counts.read_facet(grouped, ungrouped, number, self.facet_size)
                for number, name in enumerate(self.facets)
            },
        )

    def detail_searches(self, ranking: Ranking) -> dict[str, Json]:
        """Whichever are needed of the groups' "members" and the best hits' "content"."""
        searches = {}
        if groups := [group for hit in ranking.best if (group := self._group_of(hit))]:
            searches["members"] = self._members_search(groups)
        if self.offset and ranking.best and (self.show or self.highlight):
            at_addresses = _at([_address(hit) for hit in ranking.best])
            query = {"bool": {"should": [self.query], "filter": [at_addresses]}}
            searches["content"] = {"query": query, "size": len(ranking.best), **self._content}
        return searches

    def page(self, ranking: Ranking, details: Mapping[str, Json]) -> Page | None:
        """None if a best hit was deleted before its content was fetched."""
        contents = ranking.best
        if "content" in details:
            found = {_address(hit): hit for hit in _hits(details["content"])}
            contents = [found[at] for at in map(_address, ranking.best) if at in found]
            if len(contents) < len(ranking.best):
                return None
        buckets = counts.aggregation(details.get("members", {}), "groups").get("buckets", ())
        members = {bucket["key"]: bucket for bucket in buckets}
        return Page(
            [self._story(*hit, members) for hit in zip(ranking.best, contents, strict=True)],
            ranking.total.stories,
            ranking.total.is_approximate,
            ranking.has_more,
            {name: facet.stories for name, facet in ranking.facets.items()},
            [name for name, facet in ranking.facets.items() if facet.is_approximate],
        )

    @property
    def _content(self) -> Json:
        return {"_source": self._source} | ({"highlight": self.highlight} if self.highlight else {})

    @property
    def _grouped(self) -> Json:
        """The clauses of a `bool` query."""
        # `index_fields` gives equal texts one group, which is no verdict.
        unjudged = term(f"{self.target}.settings", UNJUDGED)
        return {"filter": [exists(self.group_field)], "must_not": [unjudged]}

    @property
    def _keeper_first(self) -> Json:
        return _ascending(f"{self.target}.duplicate", "boolean")

    @property
    def _source(self) -> Json | bool:
        """A wildcard does not bring our marks, which can outweigh the user's fields."""
        source = {"includes": list(self.show)}
        wants_marks = any(field.split(".")[0] == self.target for field in self.show)
        if not wants_marks and any("*" in field for field in self.show):
            source["excludes"] = [self.target]
        return source if self.show else False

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
            "query": {"bool": self._grouped | {"filter": [terms(self.group_field, groups)]}},
            "size": 0,
            "aggregations": {"groups": by_group},
        }

    def _story(self, hit: Json, content: Json, members: Mapping[str | None, Json]) -> Story:
        group = self._group_of(hit)
        own = members.get(group, {})
        copies = [
            Copy(copy["_id"], copy["_index"], copy.get("_source", {}), not copy["sort"][0])
            for copy in _hits(own.get("first", {}))
            if _address(copy) != _address(hit)
        ]
        sorted_by = dict(zip((key.field for key in self.sort), hit["sort"], strict=False))
        return Story(
            id=hit["_id"],
            index=hit["_index"],
            source=content.get("_source", {}),
            highlight=content.get("highlight", {}),
            score=sorted_by.get("_score"),
            group=group,
            size=own.get("doc_count", 1),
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
