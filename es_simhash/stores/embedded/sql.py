"""Turns a filter in Elasticsearch's query language into SQL over the `documents` table.

Marks are compared in SQL. The user's fields have no mapping, so SQLite calls back for those.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import Any

from es_simhash.core.format.mapping import mark_properties
from es_simhash.core.format.marks import DEFAULT_TARGET
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.errors import InputError, UsageError
from es_simhash.stores.embedded.fields import Fields, Test, has_value, misfit, plain_values
from es_simhash.stores.embedded.values import Kind, key_of, sql_value
from es_simhash.stores.protocol import AS_WRITTEN, Order

_BOUNDS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_MARK = re.compile(rf"{DEFAULT_TARGET}\.(\w+)", re.ASCII)
_COLUMNS = {
    "_id": "documents.id",
    "_routing": "nullif(routing, '')",
    DEFAULT_TARGET: "nullif(marks, '{}')",
    f"{DEFAULT_TARGET}.bits": "bits",
}
_NEEDS_SERVER = re.compile(r"_(index|seq_no|version|tier|ignored)$|.*\*")
_MARK_KINDS: dict[str, Kind] = {
    "keyword": "text",
    "boolean": "boolean",
    **dict.fromkeys(("byte", "short", "integer", "long", "float", "double"), "number"),
}
_MARK_TYPES = {name: field["type"] for name, field in mark_properties().items()}
_DATE_MATH = re.compile(r"now\b|.*\|\|")
_SUPPORTED = "term, terms, range, exists, ids, bool and match_all"


class Sql:
    """Builds pieces of one statement, gathers their parameters in order, and runs it."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._parameters: list[Any] = []
        self._callbacks: list[Callable[[Json], object]] = []

    def condition(self, where: Any) -> str:
        try:
            ((kind, body),) = where.items()
            return self._clause(kind, body)
        except UsageError:  # an inner clause has been named already
            raise
        except (AttributeError, InputError, KeyError, TypeError, ValueError):
            raise UsageError(
                f"an embedded index cannot apply the filter {where!r:.200}; it reads {_SUPPORTED}"
            ) from None

    def ordering(self, order: Sequence[Order]) -> str:
        keys = []
        for field, descending in order:
            if (field, descending) == AS_WRITTEN:
                break
            sort_key = partial(self._fields.sort_key, field, descending=descending)
            key = _column(field) or self._of_source(sort_key)
            keys.append(f"{key} {'DESC' if descending else 'ASC'} NULLS LAST")
        return ", ".join([*keys, "documents.row"])

    def bind(self, value: Any) -> str:
        self._parameters.append(value)
        return "?"

    def table(self, values: Sequence[Any]) -> str:
        """One parameter however many values, since SQLite limits their number."""
        return f"json_each({self.bind(dumps(list(values)).decode())})"

    def listed(self, values: Sequence[Any]) -> str:
        return f"(SELECT value FROM {self.table(values)})"

    @contextmanager
    def run(self, database: sqlite3.Connection, statement: str) -> Iterator[sqlite3.Cursor]:
        failures: list[BaseException] = []

        def call(number: int, source: str) -> Any:
            try:
                return self._callbacks[number](loads(source))
            except BaseException as error:  # SQLite would report only that there was one
                failures.append(error)
                raise

        if self._callbacks:
            database.create_function("of_source", 2, call)
        try:
            with closing(database.execute(statement, self._parameters)) as cursor:
                yield cursor
        except sqlite3.OperationalError:
            if failures:
                raise failures[0] from None
            raise

    def _clause(self, kind: str, body: Any) -> str:
        if kind in ("match_all", "match_none"):
            return str(int(kind == "match_all"))
        if kind == "bool":
            return self._boolean(body)
        if kind == "ids":
            return self._terms("_id", body["values"])
        if kind == "exists":
            column = _column(field := _checked(body["field"]))
            return (
                f"{column} NOTNULL" if column else self._of_source(partial(has_value, field=field))
            )
        ((field, argument),) = body.items()
        if kind == "range":
            return self._range(_checked(field), argument)
        if kind == "terms":
            return self._terms(_checked(field), argument)
        options = argument if isinstance(argument, Mapping) else {"value": argument}
        if kind != "term" or options.keys() - {"value", "case_insensitive", "boost", "_name"}:
            raise ValueError(kind)
        ignore_case = key_of(options.get("case_insensitive", False), "boolean")
        if ignore_case is None:
            raise ValueError(options)
        return self._terms(_checked(field), [options["value"]], bool(ignore_case))

    def _boolean(self, body: Mapping[str, Any]) -> str:
        clauses = {
            kind: _as_list(body.get(kind)) for kind in ("filter", "must", "must_not", "should")
        }
        if body.keys() - {*clauses, "minimum_should_match"}:
            raise ValueError(body)
        required = [*clauses["filter"], *clauses["must"]]
        parts = [f"({self.condition(clause)})" for clause in required]
        parts += [f"({self.condition(clause)}) IS NOT 1" for clause in clauses["must_not"]]
        needed = int(body.get("minimum_should_match", 0))
        if needed < 0:
            raise ValueError(needed)
        if clauses["should"] and not required:
            needed = max(needed, 1)
        met = [f"(({self.condition(clause)}) IS 1)" for clause in clauses["should"]]
        if parts or met:
            parts.append(f"{' + '.join(met) or 0} >= {needed}")
        return " AND ".join(parts) or "1"

    def _terms(self, field: str, terms: Any, ignore_case: bool = False) -> str:
        if not isinstance(terms, list | tuple):
            raise ValueError(terms)
        terms = _as_json(terms)
        if column := _column(field):
            listed = self.listed(_column_values(field, terms))
            return f"{column}{' COLLATE NOCASE' * ignore_case} IN {listed}"
        return self._any_value(field, partial(self._fields.equal_to, field, terms, ignore_case))

    def _range(self, field: str, given: Mapping[str, Any]) -> str:
        names = [name for name, bound in given.items() if bound is not None]
        bounds = dict(zip(names, _as_json([given[name] for name in names]), strict=True))
        has_two_on_a_side = len({name[:2] for name in given}) < len(given)
        has_math = any(_DATE_MATH.match(str(bound)) for bound in bounds.values())
        if given.keys() - _BOUNDS.keys() or has_two_on_a_side or has_math:
            raise ValueError(given)
        if column := _column(field):
            limits = zip(bounds, _column_values(field, list(bounds.values())), strict=True)
            parts = [f"{column} {_BOUNDS[name]} {self.bind(limit)}" for name, limit in limits]
            return " AND ".join(parts) or f"{column} NOTNULL"
        if not bounds:
            return self._clause("exists", {"field": field})
        return self._any_value(field, partial(self._fields.within, field, bounds))

    def _any_value(self, field: str, make_test: Callable[[], Test]) -> str:
        # The test needs the field's type, which is quick to find only once a value has turned up.
        test = cache(make_test)
        return self._of_source(lambda source: any(test()(v) for v in plain_values(source, field)))

    def _of_source(self, callback: Callable[[Json], object]) -> str:
        self._callbacks.append(callback)
        source = "SELECT json FROM sources WHERE sources.row = documents.row"
        return f"of_source({len(self._callbacks) - 1}, ({source}))"


def _column(field: str) -> str | None:
    """None for a field of the user's."""
    name = _MARK.fullmatch(field)
    return _COLUMNS.get(field) or (f"json_extract(marks, '$.{name[1]}')" if name else None)


def _column_values(field: str, arguments: list[Any]) -> list[Any]:
    kind = _MARK_KINDS[_MARK_TYPES.get(field.removeprefix(f"{DEFAULT_TARGET}."), "keyword")]
    if kind == "text":
        return [one if type(one) is str else dumps(one).decode() for one in arguments]
    keys = [key_of(argument, kind) for argument in arguments]
    if None in keys:
        raise UsageError(misfit(field, kind, arguments[keys.index(None)]))
    return [sql_value(key) for key in keys if key is not None]


def _checked(field: str) -> str:
    if _NEEDS_SERVER.match(field):
        raise ValueError(field)
    return field


def _as_json(arguments: Sequence[Any]) -> list[Any]:
    """Terms or bounds as a server would get them: a `datetime` as a string, for one."""
    plain = [one if type(one) is str else loads(dumps(one)) for one in arguments]
    if any(one is None or isinstance(one, list | dict) for one in plain):
        raise ValueError(arguments)
    return plain


def _as_list(clauses: Any) -> list[Any]:
    return [clauses] if isinstance(clauses, Mapping) else list(clauses or [])
