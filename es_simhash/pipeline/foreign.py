"""Data frames and the documents of other libraries, as plain mappings.

None of these libraries is imported: their objects are known by the names of their classes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from es_simhash.core.records import Record, is_missing
from es_simhash.errors import UsageError

_KINDS = {
    "pandas.DataFrame": "pandas",
    "pandas.Series": "series",
    "polars.DataFrame": "polars",
    "pyarrow.Table": "arrow",
    "pyarrow.RecordBatch": "arrow",
    **{
        f"{package}.{name}": "dsl"
        for package in ("elasticsearch", "elasticsearch_dsl", "opensearchpy")
        for name in ("ObjectBase", "Hit")
    },
}
_TABLES = ("pandas", "polars", "arrow", "other frame")
_ROWS_AT_ONCE = 1000
_EXACT_BELOW = 2**53


def documents_in(given: Any, content_field: str, id_field: str) -> Iterable[Any]:
    """The documents of a list, a table, or a stream of either. Refuses a single document."""
    kind = _kind(given.__class__)
    is_one_row = kind == "series" and content_field in given.keys().tolist()
    if is_one_row or kind == "dsl" or isinstance(given, str | bytes | Mapping):
        raise UsageError("documents is a single value; put it in a list")
    if kind == "series":
        return ({} if is_missing(value) else value for value in given)
    return _rows(given, id_field) if kind in _TABLES else _flattened(given, id_field)


def as_mapping(document: Any) -> Any:
    """An `elasticsearch.dsl` document or a pandas row as a dict. Anything else stays as it is.

    `meta.id` and `meta.routing` become `_id` and `_routing`, so the dict is also a bulk action.
    """
    kind = _kind(document.__class__)
    if kind == "dsl":
        meta = {f"_{key}": document.meta[key] for key in ("id", "routing") if key in document.meta}
        return document.to_dict() | _present(meta.items())
    return _present(document.items()) if kind == "series" else document


@lru_cache(maxsize=256)
def _kind(of: type) -> str | None:
    for base in of.__mro__:
        if kind := _KINDS.get(f"{base.__module__.partition('.')[0]}.{base.__name__}"):
            return kind
    return "other frame" if of.__name__ in ("DataFrame", "LazyFrame") else None


def _flattened(documents: Iterable[Any], id_field: str) -> Iterator[Any]:
    """A large file is read as one table after another."""
    for document in documents:
        if _kind(document.__class__) in _TABLES:
            yield from _rows(document, id_field)
        else:
            yield document


def _rows(table: Any, id_field: str) -> Iterator[Record]:
    kind = _kind(table.__class__)
    if kind == "pandas":
        levels = [name for name in table.index.names if name not in (None, *table.columns)]
        names = [*levels, *table.columns]
        columns = [*map(table.index.get_level_values, levels), *(c for _, c in table.items())]
        rows: Iterable[Iterable[Any]] = zip(*columns, strict=True)
    elif kind == "polars":
        names, rows = table.columns, table.iter_rows()
    elif kind == "arrow":
        names = table.schema.names
        parts = (table.slice(at, _ROWS_AT_ONCE) for at in range(0, len(table), _ROWS_AT_ONCE))
        rows = (row.values() for part in parts for row in part.to_pylist())
    else:  # to iterate over such a frame gives its columns, or their names
        raise UsageError(
            f"cannot read a {type(table).__module__.partition('.')[0]} {type(table).__name__}; "
            "give a pandas or polars DataFrame, a pyarrow Table, or its rows as dicts"
        )
    _check_names(names)
    return (_record(_present(zip(names, row, strict=True)), id_field) for row in rows)


def _check_names(names: list[Any]) -> None:
    if any(isinstance(name, tuple) for name in names):
        raise UsageError("the columns have several levels of names; give each column one name")
    if repeated := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise UsageError(f"more than one column is named {repeated[0]!r}; rename or drop one")


def _record(fields: dict[str, Any], id_field: str) -> Record:
    """One gap in a column of integers turns them all into floats."""
    for key in (id_field, "_id", "_routing"):
        if isinstance(value := fields.get(key), float) and value.is_integer():
            if abs(value) >= _EXACT_BELOW:
                error = f"{key!r} is a float that has lost digits; read the column as text or Int64"
                return Record(fields, error=error)
            fields[key] = int(value)
    return Record(fields)


def _present(cells: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    return {str(name): _plain(value) for name, value in cells if not is_missing(value)}


def _plain(value: Any) -> Any:
    """Without NumPy's types, so that a row is the same whichever way its frame holds it."""
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value
