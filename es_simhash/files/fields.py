"""Catches a mistyped field name before it turns a whole file into records with no text."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from es_simhash.core.records import Record
from es_simhash.errors import SimhashWarning, UsageError
from es_simhash.files.limits import MIB

_LOOK_AHEAD_RECORDS = 10_000
_LOOK_AHEAD_SIZE = 32 * MIB
_MOST_LISTED = 40


def require_fields(
    records: Iterator[Record],
    name: str,
    fields: Sequence[str],
    is_slow: Callable[[], bool] = lambda: False,
) -> Iterator[Record]:
    """Pass the records on, holding the first ones back until each field has turned up.

    The first field has to turn up within the look-ahead. The others have until the end of the file.
    While the input `is_slow`, records are not kept waiting, and a warning has to do.
    """
    missing = dict.fromkeys(fields)
    present: dict[str, None] = {}
    held: list[Record] = []
    size, has_warned = 0, False
    for count, record in enumerate(records):
        held.append(record)
        for path, value in _paths(record.fields):
            missing.pop(path, None)
            size += len(value) if isinstance(value, str | bytes) else 32
            if len(present) <= _MOST_LISTED and not isinstance(value, Mapping):
                present[path] = None
        if not missing:
            break
        is_far = count >= _LOOK_AHEAD_RECORDS or size >= _LOOK_AHEAD_SIZE
        if is_far and fields[0] in missing and present:
            break
        if is_slow() and present and not has_warned:
            has_warned = True
            warnings.warn(f"so far, {missing_field(name, missing, present)}", SimhashWarning, 2)
        if is_far or is_slow():
            yield from held
            held.clear()
    if missing and present:
        raise missing_field(name, missing, present, _list_remedy(record))
    yield from held
    held.clear()
    yield from records


def missing_field(
    name: str, missing: Iterable[str], present: Iterable[str], other_remedy: str = ""
) -> UsageError:
    shown = [repr(field[:60]) for field in present]
    listed = ", ".join(shown[:_MOST_LISTED]) + (", ..." if len(shown) > _MOST_LISTED else "")
    return UsageError(
        f"{name} has no field {' or '.join(map(repr, missing))}; its fields are {listed}. "
        f"Name the right one with --field (or the option that asked for it){other_remedy}"
    )


def field_names(*records: Record) -> list[str]:
    paths = (pair for record in records for pair in _paths(record.fields))
    return list({path: None for path, value in paths if not isinstance(value, Mapping)})


def object_lists(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each outermost list that holds objects, with its dotted path."""
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from object_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            yield f"{prefix}{key}", value


def _list_remedy(record: Record) -> str:
    for path, _ in object_lists(record.fields):
        return (
            f". A name inside the list {path[:60]!r} joins all its items into one text; "
            f"if each is a record, take them out first, as with jq -c {f'.{path[:60]}[]'!r}"
        )
    return ""


def _paths(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted path with its values, nulls included."""
    if isinstance(node, Mapping):
        for key, value in node.items():
            for item in value or [None] if isinstance(value, list) else [value]:
                yield f"{prefix}{key}", item
                yield from _paths(item, f"{prefix}{key}.")
    elif isinstance(node, list):
        for item in node:
            yield from _paths(item, prefix)
