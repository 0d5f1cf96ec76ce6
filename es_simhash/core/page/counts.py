"""Counting stories: the groups in one reply, plus the documents with no verdict in another."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from es_simhash.core.jsontext import Json
from es_simhash.core.page.fields import ValueField

EXACT_UP_TO = 100
"""A server counts groups by 25-bit hashes. Of 100, two share one in 1 search of 6,800."""


class Count(NamedTuple):
    stories: int
    is_approximate: bool


class Facet(NamedTuple):
    stories: dict[Any, int]
    is_approximate: bool


class Counted(NamedTuple):
    """The aggregations of a first round. They are empty if no shard had anything to count."""

    grouped: Json
    ungrouped: Json
    ungrouped_documents: int
    is_partial: bool = False
    """Whether more documents would match at a greater depth."""

    def total(self) -> Count:
        groups = self.grouped.get("groups", {}).get("value", 0)
        return Count(groups + self.ungrouped_documents, self.is_partial or groups > EXACT_UP_TO)

    def facet(self, number: int, size: int) -> Facet:
        parts = [_inner(part.get(f"facet_{number}", {})) for part in (self.grouped, self.ungrouped)]
        groups, documents = ({_value(b): _inner(b) for b in p.get("buckets", ())} for p in parts)
        # An estimate can be above the number of documents.
        stories = Counter({v: min(b["groups"]["value"], b["doc_count"]) for v, b in groups.items()})
        is_estimate = any(count > EXACT_UP_TO for count in stories.values())
        stories.update({value: bucket["doc_count"] for value, bucket in documents.items()})
        is_cut = len(stories) > size or any(part.get("sum_other_doc_count") for part in parts)
        return Facet(dict(stories.most_common(size)), self.is_partial or is_estimate or is_cut)


def count_documents(facets: Mapping[str, ValueField], size: int, each: Json | None = None) -> Json:
    # Numbered, since a field's name may hold characters that an aggregation's may not.
    return {
        f"facet_{n}": _facet(field, size, each or {}) for n, field in enumerate(facets.values())
    }


def count_groups(group: str, facets: Mapping[str, ValueField], size: int) -> Json:
    groups = {"groups": {"cardinality": {"field": group}}}
    return groups | count_documents(facets, size, groups)


def _facet(field: ValueField, size: int, each: Json) -> Json:
    values = {"terms": {"field": field.name, "size": size}}
    if not field.nested:
        return values | {"aggregations": each}
    documents = {"inner": {"reverse_nested": {}, "aggregations": each}}
    inner = {"inner": values | {"aggregations": documents}}
    return {"nested": {"path": field.nested}, "aggregations": inner}


def _inner(aggregation: Json) -> Json:
    """Passes over the step into nested objects, or the one back to their documents."""
    return dict(aggregation.get("inner", aggregation))


def _value(bucket: Json) -> Any:
    """The key of a date or a boolean is a number, with its spelling beside it."""
    if "key_as_string" not in bucket:
        return bucket["key"]
    return {"true": True, "false": False}.get(bucket["key_as_string"], bucket["key_as_string"])
