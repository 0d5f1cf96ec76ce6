"""Input records, and the values inside them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Record:
    """One input document and where it came from. `_id` and `_routing` in `fields` are metadata."""

    fields: Mapping[str, Any]
    origin: str | None = None
    """Where a person finds it, such as `news.jsonl:12`."""
    error: str | None = None
    """Why it could not be read. Such a record gets the verdict `failed`."""
    original: object = None
    """Whatever its reader needs to have it written back unchanged."""
    is_listed: bool = False
    """A table's row or a folder's file. Unlike a line of a log, it updates no earlier record."""
    demands: frozenset[str] = frozenset()
    """What its bulk action asks of the write, such as `create` or `pipeline`."""


def is_missing(value: object) -> bool:
    """None, or what data frames have in its place: NaN, NaT and `pandas.NA`."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return not hasattr(value, "__len__") and bool(value != value)


def values_at(node: Any, path: str) -> Iterator[Any]:
    """The values at a dotted path that are not missing, as Elasticsearch sees them.

    Arrays are flattened at every level, and `{"a.b": 1}` is the same as `{"a": {"b": 1}}`.
    """
    if isinstance(node, list | tuple) or getattr(node, "ndim", None):
        for item in node:
            yield from values_at(item, path)
    elif not path:
        if not is_missing(node):
            yield node
    elif isinstance(node, Mapping):
        if path in node:
            yield from values_at(node[path], "")
        for dot in (at for at, character in enumerate(path) if character == "."):
            if path[:dot] in node:
                yield from values_at(node[path[:dot]], path[dot + 1 :])


def fields_under(source: Mapping[str, Any], target: str) -> list[str]:
    """The keys that a server would store in the object `target`: itself, and `target.x`."""
    inside = f"{target}."
    return [key for key in source if key == target or str(key).startswith(inside)]
