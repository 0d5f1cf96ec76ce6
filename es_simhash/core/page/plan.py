"""The first round of searches behind a page, which ranks and counts the stories.

`collapse` folds all documents that have no group into one hit. So those are ranked by a search
of their own, and the two rankings are merged here.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cmp_to_key, partial

from es_simhash.core.documents import Address
from es_simhash.core.filters import exists, none_of, term
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.page import counts
from es_simhash.core.page.fields import ValueField
from es_simhash.core.page.order import SortKey, compare_hits
from es_simhash.core.page.query import Query
from es_simhash.errors import UsageError

MOST_COPIES = 99
"""A server lists 100 hits of a group, and one may be the hit that is shown."""


@dataclass(frozen=True)
class Ranking:
    """What the first round tells."""

    best: list[Json]
    """The best hit of each story on the page."""
    has_more: bool
    total: counts.Count
    facets: dict[str, counts.Facet]
    depth: int = 0
    """How many documents a vector or hybrid query was asked for."""


@dataclass(frozen=True)
class PagePlan:
    target: str
    query: Query
    size: int
    offset: int
    sort: Sequence[SortKey]
    facets: Mapping[str, ValueField]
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
    def end(self) -> int:
        return self.offset + self.size

    @property
    def group_field(self) -> str:
        return f"{self.target}.group"

    @property
    def grouped(self) -> Json:
        # `index_fields` gives equal texts one group, which is no verdict.
        unjudged = term(f"{self.target}.settings", UNJUDGED)
        return {"bool": {"filter": [exists(self.group_field)], "must_not": [unjudged]}}

    @property
    def keeper_first(self) -> Json:
        return _ascending(f"{self.target}.duplicate", "boolean")

    @property
    def order(self) -> list[Json]:
        """Ties are broken by what is the same on every replica and after every merge."""
        asked = (key.clause for key in self.sort)
        return [*asked, _ascending(self.group_field, "keyword"), self.keeper_first]

    @property
    def source(self) -> Json | bool:
        """A wildcard does not bring our marks, which can outweigh the user's fields."""
        source = {"includes": list(self.show)}
        wants_marks = any(field.split(".")[0] == self.target for field in self.show)
        if not wants_marks and any("*" in field for field in self.show):
            source["excludes"] = [self.target]
        return source if self.show else False

    @property
    def content(self) -> Json:
        return {"_source": self.source} | ({"highlight": self.highlight} if self.highlight else {})

    def ranking_searches(self) -> list[Json]:
        """The best hit of each group, and the documents with no group; each with their counts."""
        grouped = {
            "query": self.query.within(self.grouped).matching(),
            "collapse": {"field": self.group_field},
            "sort": self.order,
            "track_total_hits": False,
            "aggregations": counts.count_groups(self.group_field, self.facets, self.facet_size),
        }
        ungrouped = {
            "query": self.query.within(none_of(self.grouped)).matching(),
            "sort": [*(key.clause for key in self.sort), _ascending("_seq_no", "long")],
            "track_total_hits": True,
            "aggregations": counts.count_documents(self.facets, self.facet_size),
        }
        # One hit past the page shows whether there is another. The hits of earlier pages are
        # needed for the merge, but their fields are not.
        content = {"_source": False} if self.offset else self.content
        return [search | {"size": self.end + 1} | content for search in (grouped, ungrouped)]

    def ranking(self, grouped: Json, ungrouped: Json) -> Ranking:
        # A document that got its verdict between the two searches is in both.
        judged = {address_of(hit) for hit in hits_of(grouped)}
        waiting = [hit for hit in hits_of(ungrouped) if address_of(hit) not in judged]
        order = cmp_to_key(partial(compare_hits, self.sort))
        hits = list(heapq.merge(hits_of(grouped), waiting, key=order))
        counted = counts.Counted(
            grouped.get("aggregations", {}),
            ungrouped.get("aggregations", {}),
            ungrouped["hits"]["total"]["value"],
        )
        return self.page_of(hits, counted, is_all=len(hits) <= self.end)

    def page_of(self, hits: list[Json], counted: counts.Counted, *, is_all: bool) -> Ranking:
        """`hits` has the best hit of each story, from the first page on."""
        total = counts.Count(len(hits), is_approximate=False) if is_all else counted.total()
        return Ranking(
            hits[self.offset : self.end],
            len(hits) > self.end,
            total._replace(stories=max(total.stories, len(hits))),
            {name: counted.facet(n, self.facet_size) for n, name in enumerate(self.facets)},
        )

    def group_of(self, hit: Json) -> str | None:
        return next(iter(hit.get("fields", {}).get(self.group_field, ())), None)


def hits_of(reply: Json) -> list[Json]:
    return list(reply.get("hits", {}).get("hits", ()))


def address_of(hit: Json) -> Address:
    return Address(hit["_id"], hit["_index"], hit.get("_routing"))


def _ascending(field: str, kind: str) -> Json:
    return {field: {"order": "asc", "unmapped_type": kind}}
