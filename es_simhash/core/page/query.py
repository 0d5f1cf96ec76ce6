"""The user's query, and the parts of it that find only so many documents.

A `knn` or `neural` clause finds `k` documents, and `hybrid` as many as the search asks for. All of
them can be copies of one story, so they are asked again at a greater depth.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from es_simhash.core.filters import all_of, none_of
from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError

MOST_NEIGHBOURS = 10_000
_DEFAULT_K = 10
_SUBQUERIES = {
    "bool": ("must", "should", "filter"),
    "boosting": ("positive",),
    "constant_score": ("filter",),
    "dis_max": ("queries",),
    "function_score": ("query",),
    "pinned": ("organic",),
    "script_score": ("query",),
}


@dataclass(frozen=True)
class Query:
    asked: Json
    filters: Sequence[Json] = ()
    prefiltered: Collection[str] = ()
    """OpenSearch's vector fields whose engine takes a filter."""

    @property
    def is_hybrid(self) -> bool:
        return isinstance(self.asked.get("hybrid"), Mapping)

    @property
    def is_bounded(self) -> bool:
        return self.is_hybrid or bool(self.vector_parts)

    @property
    def vector_parts(self) -> list["Query"]:
        """Each vector clause, inside its `nested` if it has one, with the filters around it."""
        found = _vector_clauses(self._subqueries, self.filters)
        return [replace(self, asked=clause, filters=filters) for clause, filters in found]

    @property
    def k(self) -> int:
        """The most documents that any part asks for."""
        bare = [one for part in self.vector_parts for one in _bare(part.asked)]
        depth = self.asked["hybrid"].get("pagination_depth", 0) if self.is_hybrid else 0
        return max([int(depth), *map(_k, bare)])

    def within(self, *filters: Json) -> "Query":
        return replace(self, filters=[*self.filters, *filters])

    def ranking(self, depth: int) -> Json:
        """For the top of a search, which is the only place for `hybrid`."""
        if not self.is_hybrid:
            return self.matching(depth)
        queries = [replace(self, asked=one).matching(depth) for one in self._subqueries]
        hybrid = {**self.asked["hybrid"], "queries": queries}
        if "pagination_depth" in hybrid:
            hybrid["pagination_depth"] = depth
        return {"hybrid": hybrid}

    def matching(self, depth: int = 0) -> Json:
        """The same documents, in a form that can stand inside another query."""
        query = self._flat
        if depth:
            query = _replaced(query, self.filters, partial(self._deepened, depth=depth))
        return {"bool": {"must": [query], "filter": list(self.filters)}} if self.filters else query

    def probes(self, depth: int) -> list[Json]:
        """The vector clauses alone. One that finds `depth` documents may have left some out."""
        return [
            self._deepened(clause, part.filters, depth)
            for part in self.vector_parts
            for clause in _bare(part.asked)
        ]

    def pinned(self, depth: int) -> Json:
        """A vector part that finds as many documents whatever the search's `size`."""
        return self._deepened(self.asked, self.filters, depth, pin=True)

    def with_vector_parts(self, parts: Sequence[Json]) -> "Query":
        remaining = iter(parts)
        return replace(self, asked=_replaced(self._flat, (), lambda *_: next(remaining)))

    @property
    def _subqueries(self) -> list[Json]:
        return _listed(self.asked["hybrid"].get("queries")) if self.is_hybrid else [self.asked]

    @property
    def _flat(self) -> Json:
        if not self.is_hybrid:
            return self.asked
        own = _listed(self.asked["hybrid"].get("filter"))
        return {"bool": {"should": self._subqueries, "minimum_should_match": 1, "filter": own}}

    def _deepened(
        self, clause: Json, filters: Sequence[Json], depth: int, pin: bool = False
    ) -> Json:
        """Filters go inside, so that the neighbours are chosen among the documents that pass."""
        ((kind, body),) = clause.items()
        if kind == "nested":
            inner = _replaced(
                body["query"], (), lambda one, _: self._deepened(one, filters, depth, pin)
            )
            return {kind: {**body, "query": inner}}
        field, options = _parameters(clause)
        if filters and (field is None or field in self.prefiltered):
            options["filter"] = all_of(*_listed(options.get("filter")), *filters)
        # Elasticsearch before 8.15 has no `k`, and goes by the search's size.
        if field or pin or "k" in options:
            options["k"] = depth
        if field:
            return {kind: {field: options}}
        candidates = max(int(options.get("num_candidates", 0)), depth * 3 // 2)
        return {kind: options | {"num_candidates": min(candidates, MOST_NEIGHBOURS)}}


def _replaced(
    query: Any, filters: Sequence[Json], change: Callable[[Json, Sequence[Json]], Json]
) -> Any:
    """With each vector clause changed. What is malformed is left for the server to refuse."""
    if isinstance(query, list | tuple):
        return [_replaced(one, filters, change) for one in query]
    if not (isinstance(query, Mapping) and len(query) == 1):
        return query
    ((kind, body),) = query.items()
    if not isinstance(body, Mapping):
        return query
    if kind == "hybrid":
        raise UsageError(
            "a hybrid query cannot stand inside another; give it as the whole query, "
            "and any conditions as `filter`"
        )
    if _is_vector_clause(kind, body):
        return change(dict(query), filters)
    if kind == "bool":
        excluded = map(none_of, _listed(body.get("must_not")))
        own = [one for one in _listed(body.get("filter")) if not _vector_clauses(one)]
        filters = [*filters, *own, *excluded]
    keys = [key for key in _SUBQUERIES.get(kind, ()) if key in body]
    return {kind: {**body, **{key: _replaced(body[key], filters, change) for key in keys}}}


def _vector_clauses(query: Any, filters: Sequence[Json] = ()) -> list[tuple[Json, Sequence[Json]]]:
    found = []

    def note(clause: Json, filters: Sequence[Json]) -> Json:
        found.append((clause, filters))
        return clause

    _replaced(query, filters, note)
    return found


def _is_vector_clause(kind: str, body: Mapping[str, Any]) -> bool:
    if kind == "nested":
        return bool(_vector_clauses(body.get("query")))
    # OpenSearch's radial search has no `k`.
    radial = {"min_score", "max_distance"}
    return kind in ("knn", "neural") and not radial & _parameters({kind: body})[1].keys()


def _parameters(clause: Json) -> tuple[str | None, Json]:
    """OpenSearch keeps them under the field's name, which comes first. Elasticsearch does not."""
    (body,) = clause.values()
    if len(body) == 1 and isinstance(options := next(iter(body.values())), Mapping):
        return next(iter(body)), dict(options)
    return None, dict(body)


def _k(clause: Json) -> int:
    while "nested" in clause:
        clause = clause["nested"]["query"]
    options = _parameters(clause)[1]
    k = str(options.get("k", options.get("num_candidates", _DEFAULT_K)))
    if not k.isdecimal() or not 0 < int(k) <= MOST_NEIGHBOURS:
        raise UsageError(f"k is a whole number from 1 to {MOST_NEIGHBOURS:,}, not {k}")
    return int(k)


def _bare(clause: Json) -> list[Json]:
    """Without the other conditions that a `nested` holds."""
    if "nested" not in clause:
        return [clause]
    inner = [one for found, _ in _vector_clauses(clause["nested"]["query"]) for one in _bare(found)]
    return [{"nested": {**clause["nested"], "query": one}} for one in inner]


def _listed(queries: Any) -> list[Json]:
    return list(queries) if isinstance(queries, list | tuple) else [queries] if queries else []
