"""Queries that fetch every candidate of a fingerprint, and as few others as they can."""

from collections.abc import Collection, Iterator
from numbers import Integral
from typing import Literal

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.filters import all_of, any_of, between, term, terms, with_ids
from es_simhash.core.fingerprinting.blocks import probe_blocks
from es_simhash.core.fingerprinting.fingerprint import BANDS, Fingerprint, require_fingerprint
from es_simhash.core.format.marks import BAND_FIELDS, DEFAULT_TARGET, UNJUDGED
from es_simhash.core.format.terms import (
    block_terms,
    figures_term,
    key_terms,
    scope_term,
)
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.errors import UsageError

Plan = Literal["bands", "blocks"]
MAX_BAND_DISTANCE = BANDS - 1

# Constant text, so that the server compiles it once. Fingerprints travel as two 32-bit halves,
# because Kibana's console would round a whole one.
_WITHIN_DISTANCE = (
    "def stored = doc[params.field]; if (stored.size() == 0) { return true; } "
    "long bits = stored.value; int reach = params.reach; "
    "List high = params.high; List low = params.low; "
    "for (int i = high.size() - 1; i >= 0; --i) { "
    "int distance = Long.bitCount((bits >>> 32) ^ ((Number) high.get(i)).longValue()); "
    "if (distance <= reach && distance + Long.bitCount((bits & 0xFFFFFFFFL) ^ "
    "((Number) low.get(i)).longValue()) <= reach) { return true; } } return false;"
)


def band_query(
    fingerprint: Fingerprint, max_distance: int = 3, *, target: str = DEFAULT_TARGET
) -> Json:
    """A `bool.should` over the bands that matches every document within `max_distance` bits.

    It matches others too, so pass the hits to `rerank`. A search returns only `size` hits (10
    unless you say otherwise); `Index.find` fetches them all.
    """
    if not isinstance(max_distance, Integral) or not 0 <= max_distance <= MAX_BAND_DISTANCE:
        raise UsageError(
            f"eight bands guarantee a max_distance from 0 to {MAX_BAND_DISTANCE}, not "
            f"{max_distance!r}; Index.find reaches 11 through the blocks"
        )
    bands = zip(BAND_FIELDS, require_fingerprint(fingerprint).bands, strict=True)
    return {
        "bool": {
            "should": [term(f"{target}.{field}", band) for field, band in bands],
            # Each differing bit spoils at most one band.
            "minimum_should_match": BANDS - int(max_distance),
        }
    }


def candidate_search(
    signatures: Array,
    rule: Rule,
    where: Json,
    target: str,
    plan: Plan,
    script: bool,
    ids: Collection[str] = (),
) -> Json:
    """A search for the marks of all that could match one of the signatures, or has such an id."""
    fingerprints = signatures["fingerprint"]
    body: Json = {"_source": [target], "sort": ["_doc"]}

    near = [terms(f"{target}.{mark}", some) for mark, some in rule.terms(signatures).items()]
    if rule.reads_texts:  # what `index_fields` wrote has only sketch keys
        keys = terms(f"{target}.keys", key_terms(distinct(signatures["keys"])))
        near.append(all_of(term(f"{target}.settings", UNJUDGED), keys))
    if (reach := rule.reach) is not None:
        is_close = _distance_script(fingerprints, reach, target) if script else None
        if is_close and not (near or ids):
            body["post_filter"], is_close = is_close, None  # a little quicker there
        near.insert(0, all_of(_within_reach(fingerprints, reach, target, plan), is_close))
    query = all_of(any_of(*near), *limits(signatures, rule, target), where)
    return {"query": any_of(query, with_ids(ids)) if ids else query, **body}


def _within_reach(fingerprints: Array, reach: int, target: str, plan: Plan) -> Json:
    if plan == "bands":
        values = map(Fingerprint, fingerprints.tolist())
        return any_of(*(band_query(value, reach, target=target) for value in values))
    return terms(f"{target}.blocks", block_terms(distinct(probe_blocks(fingerprints, reach))))


def limits(signatures: Array, rule: Rule, target: str) -> Iterator[Json]:
    """Filters for what the rule asks beside closeness. They spare fetching a whole template."""
    for mark, spelt, applies in (
        ("scope", scope_term, rule.same_scope),
        # Under the story rule, a keeper with other figures still shows what text is common.
        ("figures", figures_term, rule.same_figures and not rule.reads_texts),
    ):
        if applies:
            yield terms(f"{target}.{mark}", map(spelt, distinct(signatures[mark]).tolist()))
    if rule.within_ms is not None:
        earliest, latest = int(signatures["time"].min()), int(signatures["time"].max())
        yield between(f"{target}.time", gte=earliest - rule.within_ms, lte=latest + rule.within_ms)


def _distance_script(fingerprints: Array, reach: int, target: str) -> Json:
    params = {
        "field": f"{target}.bits",
        "reach": int(reach),
        "high": (fingerprints >> 32).tolist(),
        "low": (fingerprints & 0xFFFFFFFF).tolist(),
    }
    return {"script": {"script": {"source": _WITHIN_DISTANCE, "params": params}}}
