"""The user's fields in a file. There is no mapping, so each takes its type from its first value."""

import operator
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any

from es_simhash.core.jsontext import Json, loads
from es_simhash.core.records import values_at
from es_simhash.errors import UsageError
from es_simhash.stores.embedded.values import (
    EXAMPLES,
    Key,
    Kind,
    key_of,
    kind_of,
    span_of,
    sql_value,
    text_key,
)

Test = Callable[[Any], bool]
"""Whether one value of a field passes."""

_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_KEYWORD = ".keyword"


class Fields:
    def __init__(self, database: Callable[[], AbstractContextManager[sqlite3.Connection]]) -> None:
        self._database = database
        self._kinds: dict[str, Kind] = {}

    def equal_to(self, field: str, terms: Sequence[Any], ignore_case: bool) -> Test:
        kind = self._kind(field)
        if kind == "text" and ignore_case:  # of ASCII letters only, as on a server
            lowered = {text_key(term).lower() for term in terms}
            return lambda value: text_key(value).lower() in lowered
        spans = [span_of(term, kind) for term in terms]
        # A server would have rejected "abc" among numbers. A file holds it, and finds it as text.
        misfits = [term for term, span in zip(terms, spans, strict=True) if span is None]
        if misfits and all(key_of(value, kind) is not None for value in self._stored(field)):
            raise self._refusal(field, misfit(field, kind, misfits[0]))
        texts = set(map(text_key, misfits))
        points = {span[0] for span in spans if span}
        periods: list[tuple[Any, Any]] = [span for span in spans if span and span[0] != span[1]]

        def test(value: Any) -> bool:
            key = key_of(value, kind)
            if key is None:
                return text_key(value) in texts
            return key in points or any(first <= key <= last for first, last in periods)

        return test

    def within(self, field: str, bounds: Mapping[str, Any]) -> Test:
        kind = self._kind(field)
        limits: list[tuple[Callable[[Any, Any], bool], Key]] = []
        for name, bound in bounds.items():
            if kind == "text" and not isinstance(bound, str):
                raise self._refusal(
                    field,
                    f'{field!r} holds text, in which "100" comes before "5"; store numbers in it, '
                    f"or quote the bound {bound} to compare as text",
                )
            if (span := span_of(bound, kind)) is None:
                raise self._refusal(field, misfit(field, kind, bound))
            limits.append((_COMPARISONS[name], span[name in ("gt", "lte")]))

        def test(value: Any) -> bool:
            key = key_of(value, kind)
            return key is not None and all(passes(key, limit) for passes, limit in limits)

        return test

    def sort_key(self, field: str, source: Json, descending: bool) -> object:
        """Of several values, the one that comes first counts."""
        found = (key_of(value, self._kind(field)) for value in plain_values(source, field))
        keys: list[Any] = [key for key in found if key is not None]
        return sql_value(max(keys) if descending else min(keys)) if keys else None

    def _kind(self, field: str) -> Kind:
        """Ask only about a field that some document has, or this reads the whole file."""
        if field not in self._kinds:
            first = next(self._stored(field), None)
            if first is None:
                return "text"
            kind = kind_of(first)
            self._kinds[field] = "text" if kind == "date" and field.endswith(_KEYWORD) else kind
        return self._kinds[field]

    def _stored(self, field: str) -> Iterator[Any]:
        """Every value in the file, but for the empty strings that stand for empty cells."""
        statement = "SELECT json FROM sources ORDER BY row"
        with self._database() as database, closing(database.execute(statement)) as rows:
            for (source,) in rows:
                yield from (value for value in plain_values(loads(source), field) if value != "")

    def _refusal(self, field: str, reason: str) -> UsageError:
        self._kinds.pop(field, None)  # the user may mend the documents rather than the filter
        return UsageError(reason)


def misfit(field: str, kind: Kind, argument: Any) -> str:
    return (
        f"{field!r} is a {kind} field, which {argument!r:.60} does not fit; give {EXAMPLES[kind]}"
    )


def plain_values(source: Json, field: str) -> list[Any]:
    values = list(values_at(source, field)) or values_at(source, field.removesuffix(_KEYWORD))
    return [value for value in values if not isinstance(value, Mapping)]


def has_value(source: Json, field: str) -> bool:
    """An object exists if something in it does, however its name is split between dots and keys."""
    names = {field, field.removesuffix(_KEYWORD)}
    return any(path in names or path.startswith(f"{field}.") for path in _paths(source))


def _paths(node: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, inner in node.items():
        for value in values_at(inner, ""):
            if isinstance(value, Mapping):
                yield from _paths(value, f"{prefix}{name}.")
            else:
                yield prefix + name
