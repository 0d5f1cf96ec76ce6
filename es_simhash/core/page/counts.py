"""Counting stories: each group once, and each document that has no verdict."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from es_simhash.core.jsontext import Json

EXACT_UP_TO = 100
"""A server counts groups by 25-bit hashes. Of 100, two share one in 1 search of 6,800."""
_TOTAL_PRECISION = 10_000
_FACET_PRECISION = 3000
"""Lower, because the server sets memory aside for every value of a facet."""


class Count(NamedTuple):
    stories: int
    is_approximate: bool


class Facet(NamedTuple):
    stories: dict[Any, int]
    is_approximate: bool


def aggregations(group: str, grouped: Json, facets: Mapping[str, str], facet_size: int) -> Json:
    def groups(precision: int) -> Json:
        distinct = {"cardinality": {"field": group, "precision_threshold": precision}}
        return {"grouped": {"filter": grouped, "aggregations": {"groups": distinct}}}

    # Numbered, since a field's name may hold characters that an aggregation's may not.
    return groups(_TOTAL_PRECISION) | {
        f"facet_{number}": {
            "terms": {"field": field, "size": facet_size},
            "aggregations": groups(_FACET_PRECISION),
        }
        for number, field in enumerate(facets.values())
    }


def read_count(aggregated: Json, ungrouped: int) -> Count:
    groups = aggregated["grouped"]["groups"]["value"]
    # An estimate can be above the number of documents.
    return Count(min(groups, aggregated["grouped"]["doc_count"]) + ungrouped, groups > EXACT_UP_TO)


def read_facets(aggregated: Json, facets: Mapping[str, str]) -> dict[str, Facet]:
    return {name: _facet(aggregated[f"facet_{number}"]) for number, name in enumerate(facets)}


def _facet(terms: Json) -> Facet:
    counts = {
        _value(bucket): read_count(bucket, bucket["doc_count"] - bucket["grouped"]["doc_count"])
        for bucket in terms["buckets"]
    }
    commonest_first = sorted(counts, key=lambda value: -counts[value].stories)
    is_cut = bool(terms["sum_other_doc_count"])
    return Facet(
        {value: counts[value].stories for value in commonest_first},
        is_cut or any(count.is_approximate for count in counts.values()),
    )


def _value(bucket: Json) -> Any:
    """The key of a date or a boolean is a number, with its spelling beside it."""
    if "key_as_string" not in bucket:
        return bucket["key"]
    return {"true": True, "false": False}.get(bucket["key_as_string"], bucket["key_as_string"])
