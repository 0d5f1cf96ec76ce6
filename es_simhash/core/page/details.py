"""The second round of searches behind a page, which fetches what is shown of its stories."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from es_simhash.core.documents import Address
from es_simhash.core.filters import all_of, any_of, exists, none_of, term, terms, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.page.plan import PagePlan, Ranking, address_of, hits_of
from es_simhash.core.page.results import Copy, Page, Story

_STORIES_A_SEARCH = 100
"""A routed hit takes three clauses, and a query may have 1,024."""


@dataclass(frozen=True)
class Details:
    plan: PagePlan
    ranking: Ranking
    chosen_keepers: Json | None
    """A filter for the keepers that are shown in place of a better hit."""
    most_terms: int
    inner_window: int

    @cached_property
    def searches(self) -> list[tuple[str, Json]]:
        """Each with what it is for."""
        best, step = self.ranking.best, min(_STORIES_A_SEARCH, self.most_terms)
        starts = range(0, len(best), step)
        return [one for start in starts for one in self._searches(best[start : start + step])]

    def page(self, replies: Sequence[Json]) -> Page | None:
        """None if a best hit was deleted before its content was fetched."""
        plan, ranking = self.plan, self.ranking
        contents = {} if self._lacks_content else {address_of(hit): hit for hit in ranking.best}
        keepers: dict[str | None, Json] = {}
        sizes: dict[str | None, int] = {}
        members: dict[str | None, list[Json]] = {}
        for (purpose, _), reply in zip(self.searches, replies, strict=True):
            for bucket in reply.get("aggregations", {}).get("groups", {}).get("buckets", ()):
                sizes[bucket["key"]] = bucket["doc_count"]
                members[bucket["key"]] = hits_of(bucket.get("first", reply))
            if purpose == "content":
                contents |= {address_of(hit): hit for hit in hits_of(reply)}
            elif purpose == "keepers":
                keepers |= {plan.group_of(hit): hit for hit in hits_of(reply)}
        shown = [
            keepers.get(plan.group_of(hit)) or contents.get(address_of(hit), {})
            for hit in ranking.best
        ]
        if not all(shown):
            return None
        return Page(
            [self._story(*hits, sizes, members) for hits in zip(ranking.best, shown, strict=True)],
            ranking.total.stories,
            ranking.total.is_approximate,
            ranking.has_more,
            {name: facet.stories for name, facet in ranking.facets.items()},
            [name for name, facet in ranking.facets.items() if facet.is_approximate],
        )

    @property
    def _lacks_content(self) -> bool:
        plan = self.plan
        return bool((plan.offset or self.ranking.depth) and (plan.show or plan.highlight))

    def _searches(self, hits: Sequence[Json]) -> Iterator[tuple[str, Json]]:
        plan = self.plan
        groups = [group for hit in hits if (group := plan.group_of(hit))]
        if plan.copies >= self.inner_window:
            yield from (("members", self._members([group], apart=True)) for group in groups)
        elif groups:
            yield "members", self._members(groups, apart=False)
        if self._lacks_content:
            highlighted = [plan.query.matching(self.ranking.depth)] if plan.highlight else []
            query = {"bool": {"should": highlighted, "filter": [_at(map(address_of, hits))]}}
            yield "content", {"query": query, "size": len(hits), **plan.content}
        if groups and self.chosen_keepers:
            yield "keepers", self._keepers(groups, self.chosen_keepers)

    def _keepers(self, groups: Sequence[str], chosen: Json) -> Json:
        plan = self.plan
        is_keeper = term(f"{plan.target}.duplicate", False)
        query = plan.query.within(plan.grouped, terms(plan.group_field, groups), is_keeper, chosen)
        return {
            "query": query.matching(self.ranking.depth),
            "collapse": {"field": plan.group_field},
            "size": len(groups),
            **plan.content,
        }

    def _members(self, groups: Sequence[str], *, apart: bool) -> Json:
        """`apart` lists one group's copies as plain hits, which no inner window limits."""
        plan = self.plan
        # "map" spares the server a table of all groups, which it would build after each refresh.
        by_group: Json = {
            "terms": {"field": plan.group_field, "size": len(groups), "execution_hint": "map"}
        }
        by_field = [key.clause for key in plan.sort if key.field != "_score"]
        first = {
            "size": plan.copies + 1,
            "sort": [plan.keeper_first, *by_field],
            "_source": plan.source,
        }
        if plan.copies and not apart:
            by_group["aggregations"] = {"first": {"top_hits": first}}
        return {
            "query": all_of(plan.grouped, terms(plan.group_field, groups)),
            "aggregations": {"groups": by_group},
            **(first if apart else {"size": 0}),
        }

    def _story(
        self,
        best: Json,
        shown: Json,
        sizes: Mapping[str | None, int],
        members: Mapping[str | None, list[Json]],
    ) -> Story:
        group = self.plan.group_of(best)
        copies = [
            Copy(copy["_id"], copy["_index"], copy.get("_source", {}), not copy["sort"][0])
            for copy in members.get(group, ())
            if address_of(copy) != address_of(shown)
        ]
        sorted_by = dict(zip((key.field for key in self.plan.sort), best["sort"], strict=False))
        return Story(
            id=shown["_id"],
            index=shown["_index"],
            source=shown.get("_source", {}),
            highlight=shown.get("highlight", {}),
            score=sorted_by.get("_score"),
            group=group,
            size=sizes.get(group, 1),
            copies=copies[: self.plan.copies],
        )


def _at(addresses: Iterable[Address]) -> Json:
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
