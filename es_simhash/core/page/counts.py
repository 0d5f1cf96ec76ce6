"""Counting stories: the groups in one reply, plus the documents with no verdict in another."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from es_simhash.core.jsontext import Json

EXACT_UP_TO = 100
"""A server counts groups by 25-bit hashes. Of 100, two share one in 1 search of 6,800."""


class Count(NamedTuple):
    stories: int
    is_approximate: bool


class Facet(NamedTuple):
    stories: dict[Any, int]
    is_approximate: bool


def count_documents(facets: Mapping[str, str], size: int) -> Json:
    # Numbered, since a field's name may hold characters that an aggregation's may not.
    return {
        f"facet_{number}": {"terms": {"field": field, "size": size}}
        for number, field in enumerate(facets.values())
    }


def count_groups(group: str, facets: Mapping[str, str], size: int) -> Json:
    groups = {"groups": {"cardinality": {"field": group}}}
    return groups | {
        name: terms | {"aggregations": groups}
        for name, terms in count_documents(facets, size).items()
    }


def read_total(grouped: Json, ungrouped: Json) -> Count:
    groups = aggregation(grouped, "groups").get("value", 0)
    return Count(groups + ungrouped["hits"]["total"]["value"], groups > EXACT_UP_TO)


def read_facet(grouped: Json, ungrouped: Json, number: int, size: int) -> Facet:
    parts = [aggregation(reply, f"facet_{number}") for reply in (grouped, ungrouped)]
    groups, documents = (part.get("buckets", ()) for part in parts)
    # An estimate can be above the number of documents.
    stories = Counter({_value(b): min(b["groups"]["value"], b["doc_count"]) for b in groups})
    is_estimate = any(count > EXACT_UP_TO for count in stories.values())
    stories.update({_value(bucket): bucket["doc_count"] for bucket in documents})
    is_cut = len(stories) > size or any(part.get("sum_other_doc_count") for part in parts)
    return Facet(dict(stories.most_common(size)), is_estimate or is_cut)


def aggregation(reply: Json, name: str) -> Json:
    """Empty if no index has our mapping, so that no shard counted groups."""
    return dict(reply.get("aggregations", {}).get(name, {}))


def _value(bucket: Json) -> Any:
    """The key of a date or a boolean is a number, with its spelling beside it."""
    if "key_as_string" not in bucket:
        return bucket["key"]
    return {"true": True, "false": False}.get(bucket["key_as_string"], bucket["key_as_string"])
