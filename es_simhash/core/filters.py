"""Filters that pick documents, in the part of the query language that every store reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings

_EVERYTHING: Json = {"match_all": {}}


def term(field: str, value: Any) -> Json:
    return {"term": {field: {"value": value}}}


def terms(field: str, values: Iterable[Any]) -> Json:
    return {"terms": {field: list(values)}}


def between(field: str, **bounds: Any) -> Json:
    """Bounds are named `gt`, `gte`, `lt` and `lte`."""
    return {"range": {field: bounds}}


def exists(field: str) -> Json:
    return {"exists": {"field": field}}


def with_ids(ids: Iterable[str]) -> Json:
    # Not the `ids` query, which Elasticsearch caps at the size of the result window.
    return terms("_id", ids)


def all_of(*filters: Json | None) -> Json:
    present = [one for one in filters if one not in (None, _EVERYTHING)]
    if len(present) == 1:
        return present[0]
    return {"bool": {"filter": present}} if present else dict(_EVERYTHING)


def any_of(*filters: Json) -> Json:
    if len(filters) == 1:
        return filters[0]
    return {"bool": {"should": list(filters), "minimum_should_match": 1}}


def none_of(*filters: Json) -> Json:
    return {"bool": {"must_not": list(filters)}}


def split_terms(where: Json, most: int) -> Json:
    """The same filter, in which no `terms` clause has more values than a server allows."""
    match where:
        case {"terms": {**clause}} if len(clause) == 1:
            ((field, values),) = clause.items()
            if isinstance(values, list) and len(values) > most:
                starts = range(0, len(values), most)
                return any_of(*(terms(str(field), values[at : at + most]) for at in starts))
        case {"bool": {**parts}}:
            for name, clauses in parts.items():
                if isinstance(clauses, list):
                    parts[name] = [split_terms(clause, most) for clause in clauses]
            return {"bool": parts}
    return where


@dataclass(frozen=True)
class Select:
    """The documents of an index, by where they stand under its settings."""

    target: str
    settings: Settings

    def field(self, mark: str) -> str:
        return f"{self.target}.{mark}"

    @property
    def this_recipe(self) -> Json:
        return term(self.field("recipe"), self.settings.recipe)

    @property
    def judged(self) -> Json:
        return term(self.field("settings"), self.settings.stamp)

    @property
    def pending(self) -> Json:
        """What `backfill` has yet to judge."""
        return none_of(self.judged)

    @property
    def judged_or_indexed(self) -> Json:
        """Judged, or given this recipe's fingerprint by `index_fields`."""
        stamps = terms(self.field("settings"), [self.settings.stamp, UNJUDGED])
        return all_of(self.this_recipe, stamps)

    @property
    def fingerprinted(self) -> Json:
        return all_of(self.this_recipe, exists(self.field("bits")))

    @property
    def keepers(self) -> Json:
        is_first = term(self.field("duplicate"), False)
        return all_of(self.judged, is_first, exists(self.field("bits")))

    @property
    def duplicates(self) -> Json:
        return all_of(self.judged, term(self.field("duplicate"), True))

    def in_groups(self, groups: Iterable[str]) -> Json:
        return terms(self.field("group"), groups)
