"""Matches, and their ranking by exact Hamming distance."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from es_simhash.core.fingerprinting.fingerprint import Fingerprint, require_fingerprint
from es_simhash.core.format.marks import DEFAULT_TARGET
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.core.text.quotes import Quotation
from es_simhash.core.verdicts import Relation
from es_simhash.errors import IncompleteSearchError, InputError, UsageError


@dataclass(frozen=True, slots=True)
class Match:
    """A stored document that matches a query."""

    id: str
    index: str
    distance: int
    """In bits, or for a quote in changed words."""
    similarity: float | None = None
    """None where either side is a bare fingerprint. So is `figures_differ`."""
    figures_differ: bool | None = None
    routing: str | None = None
    source: Json | None = field(default=None, repr=False, compare=False)
    """The document, if it was fetched."""
    relation: Relation | None = None
    """Under the story rule, what the query is to this match, if that is a keeper."""
    quotation: Quotation | None = None
    """Where it holds the quote, if one was looked for."""


def ranked(matches: Iterable[Match]) -> list[Match]:
    """Closest first: by distance, then similarity, then id."""
    return sorted(
        matches, key=lambda m: (m.distance, -(m.similarity or 0), m.id, m.index, m.routing or "")
    )


def rerank(
    hits: Iterable[Mapping[str, Any]] | Mapping[str, Any],
    fingerprint: Fingerprint,
    max_distance: int = 3,
    *,
    target: str = DEFAULT_TARGET,
) -> list[Match]:
    """The hits that really are within `max_distance` bits, closest first.

    Given a whole search reply in place of its hits, it also checks that none are missing.
    """
    fingerprint = require_fingerprint(fingerprint)
    if max_distance < 0:
        raise UsageError(f"max_distance is a number of bits, 0 or more, not {max_distance}")
    reply: Any = getattr(hits, "body", hits)
    matches = []
    for hit in _all_hits(reply) if isinstance(reply, Mapping) else reply:
        places = [hit.get("_source"), hit.get("fields")]
        stored = next(values_at(places, f"{target}.fingerprint"), None)
        if stored is None:
            raise InputError(
                f"hit {hit.get('_id')!r} has no {target}.fingerprint; keep that field in "
                "`_source`, and make the band query a `filter` or `must` clause"
            )
        distance = fingerprint.distance(Fingerprint.from_hex(stored))
        if distance <= max_distance:
            place = {"routing": hit.get("_routing"), "source": hit.get("_source")}
            matches.append(Match(hit["_id"], hit.get("_index", ""), distance, **place))
    return ranked(matches)


def require_complete(reply: Mapping[str, Any]) -> None:
    """Raise unless every shard answered in time. A server reports such trouble with status 200."""
    shards = reply.get("_shards", {})
    lost = max(shards.get("failed", 0), shards.get("total", 0) - shards.get("successful", 0))
    if reply.get("timed_out"):
        cause = "timed out"
    elif lost:
        reason = next(values_at(shards, "failures.reason.reason"), "no reason given")
        cause = f"lost {lost} of {shards.get('total')} shards ({reason})"
    elif reply.get("_clusters", {}).get("skipped"):
        cause = "skipped a remote cluster"
    else:
        return
    raise IncompleteSearchError(
        f"the search {cause}, so it could have missed duplicates; check the cluster and try again"
    )


def _all_hits(reply: Mapping[str, Any]) -> Any:
    require_complete(reply)
    hits, total = reply["hits"]["hits"], reply["hits"].get("total", {})
    if total.get("value", 0) > len(hits) or total.get("relation") == "gte":
        raise IncompleteSearchError(
            f"the reply holds {len(hits)} of {total['value']} or more candidates; "
            "raise `size`, or use Index.find, which fetches them all"
        )
    return hits
