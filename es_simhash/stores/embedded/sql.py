"""Turns a filter in Elasticsearch's query language into SQL over the `documents` table."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from es_simhash.core.format.marks import DEFAULT_TARGET
from es_simhash.core.jsontext import dumps, loads
from es_simhash.core.records import values_at
from es_simhash.errors import UsageError
from es_simhash.stores.protocol import Order

_BOUNDS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_MARK = re.compile(rf"{DEFAULT_TARGET}\.(\w+)", re.ASCII)
_SUPPORTED = "term, terms, range, exists, ids, bool and match_all"


def field_values(source: str, field: str) -> str:
    """The SQL function of the same name: a field's values as a JSON array."""
    document = loads(source)
    values = list(values_at(document, field)) or values_at(document, field.removesuffix(".keyword"))
    return dumps(list(values)).decode()


class Sql:
    """Builds pieces of one statement, and gathers their parameters in order."""

    def __init__(self) -> None:
        self.parameters: list[Any] = []

    def condition(self, where: Any) -> str:
        try:
            ((kind, body),) = where.items()
            return self._clause(kind, body)
        except UsageError:  # an inner clause has been named already
            raise
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(
                f"an embedded index cannot apply the filter {where!r:.200}; it reads {_SUPPORTED}"
            ) from None

    def ordering(self, order: Sequence[Order]) -> str:
        keys = []
        for field, descending in order:
            pick, direction = ("max", "DESC") if descending else ("min", "ASC")
            key = _mark(field) or f"(SELECT {pick}(value) FROM {self._values(field)})"
            keys.append(f"{key} {direction} NULLS LAST")
        return ", ".join([*keys, "documents.row"])

    def listed(self, values: Sequence[Any]) -> str:
        """One parameter however many values, since SQLite limits their number."""
        return f"(SELECT value FROM json_each({self._bind(dumps(list(values)).decode())}))"

    def _clause(self, kind: str, body: Any) -> str:
        if kind in ("match_all", "match_none"):
            return str(int(kind == "match_all"))
        if kind == "bool":
            return self._boolean(body)
        if kind == "ids":
            return f"id IN {self.listed([str(id) for id in body['values']])}"
        if kind == "exists":
            return self._any(body["field"], lambda value: f"{value} IS NOT NULL")
        ((field, argument),) = body.items()
        if kind == "range":
            return self._any(field, lambda value: self._range(value, argument))
        if kind == "term":
            argument = [argument["value"] if isinstance(argument, Mapping) else argument]
        elif kind != "terms" or not isinstance(argument, list | tuple):
            raise ValueError(kind)
        return self._any(field, lambda value: f"{value} IN {self.listed(_spellings(argument))}")

    def _boolean(self, body: Mapping[str, Any]) -> str:
        clauses = {
            kind: _as_list(body.get(kind)) for kind in ("filter", "must", "must_not", "should")
        }
        if body.keys() - {*clauses, "minimum_should_match"}:
            raise ValueError(body)
        required = [*clauses["filter"], *clauses["must"]]
        parts = [f"({self.condition(clause)})" for clause in required]
        parts += [f"({self.condition(clause)}) IS NOT 1" for clause in clauses["must_not"]]
        if clauses["should"]:
            needed = int(body.get("minimum_should_match", not required))
            if needed < 0:
                raise ValueError(needed)
            met = " + ".join(f"(({self.condition(clause)}) IS 1)" for clause in clauses["should"])
            parts.append(f"{met} >= {needed}")
        return " AND ".join(parts) or "1"

    def _range(self, value: str, bounds: Mapping[str, Any]) -> str:
        if any(
            isinstance(bound, str) and re.match(r"now\b|.*\|\|", bound) for bound in bounds.values()
        ):
            raise ValueError("date math")
        return " AND ".join(
            f"{value} {_BOUNDS[name]} {self._bind(b)}" for name, b in bounds.items()
        )

    def _any(self, field: str, test: Any) -> str:
        """Whether any value of the field passes."""
        if mark := _mark(field):
            return str(test(mark))
        return f"EXISTS (SELECT 1 FROM {self._values(field)} WHERE {test('value')})"

    def _values(self, field: str) -> str:
        source = "(SELECT json FROM sources WHERE sources.row = documents.row)"
        return f"json_each(field_values({source}, {self._bind(field)}))"

    def _bind(self, value: Any) -> str:
        is_too_exact = isinstance(value, Decimal) or (type(value) is int and abs(value) >= 2**63)
        self.parameters.append(float(value) if is_too_exact else value)
        return "?"


def _mark(field: str) -> str | None:
    if field == "_id":
        return "id"
    name = _MARK.fullmatch(field)
    return f"json_extract(marks, '$.{name[1]}')" if name else None


def _as_list(clauses: Any) -> list[Any]:
    return [clauses] if isinstance(clauses, Mapping) else list(clauses or [])


def _spellings(values: Sequence[Any]) -> list[Any]:
    """A server takes 7 and "7" for the same term."""
    numbers = [
        int(v) for v in values if isinstance(v, str) and re.fullmatch(r"0|-?[1-9]\d{0,17}", v)
    ]
    return [*values, *numbers, *(str(value) for value in values if type(value) is int)]
