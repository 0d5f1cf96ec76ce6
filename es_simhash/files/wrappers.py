"""The records inside a lone JSON object, such as an API's reply: `{"code": 0, "data": [...]}`."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from es_simhash.core.jsontext import dumps
from es_simhash.core.records import Record, values_at
from es_simhash.errors import SimhashWarning, UsageError
from es_simhash.files.fields import field_names, missing_field, object_lists
from es_simhash.files.json_lines import json_record
from es_simhash.files.options import ReadOptions


def unwrapped(
    records: Iterator[Record], name: str, options: ReadOptions, is_slow: Callable[[], bool]
) -> Iterator[Record]:
    """The same records, unless there is just one, and the text is in the items that it wraps."""
    top = list(islice(records, 1))
    if top and options.fields and not is_slow():
        top += islice(records, 1)
        if len(top) == 1 and not top[0].error:
            top = _items(top[0], name, options) or top
    yield from chain(top, records)


def _items(wrapper: Record, name: str, options: ReadOptions) -> list[Record]:
    field, outer = options.fields[0], field_names(wrapper)
    if field in outer:
        if (count := len(list(values_at(wrapper.fields, field)))) > 1:
            message = (
                f"{name} is one record, so the {count} values of {field!r} are one text; for a "
                "record each, put them in a list of objects, and give --field a name inside those"
            )
            warnings.warn(message, SimhashWarning, stacklevel=1)
        return []
    lists = {
        path: _records(items, f"{wrapper.origin}:{path}")
        for path, items in object_lists(wrapper.fields)
    }
    for path, items in _keyed_by_id(wrapper.fields, options):
        lists[path] = _records(items, f"{wrapper.origin}:{path}")
    inner = {path: field_names(*records) for path, records in lists.items()}
    fitting = [path for path in lists if field in inner[path]]
    if len(fitting) > 1:
        raise UsageError(
            f"{name} has several lists of records ({', '.join(map(repr, fitting)):.200}); "
            f"save one as a file of its own, as with jq '.{fitting[0]:.60}'"
        )
    if fitting:
        # A document with an id, and parts without, is no wrapper.
        is_document = any(
            f in outer and f not in inner[fitting[0]] for f in options.optional_fields
        )
        return [] if is_document else lists[fitting[0]]
    if not lists:
        return []
    # A path through a list is not offered, since it would join all the items into one text.
    outer = [path for path in outer if not path.startswith(tuple(f"{path}." for path in lists))]
    raise missing_field(name, [field], dict.fromkeys(chain(outer, *inner.values())))


def _keyed_by_id(
    node: Mapping[str, Any], options: ReadOptions, prefix: str = ""
) -> Iterator[tuple[str, list[Any]]]:
    """Each object like `{"17": {"text": ...}, "18": {"text": ...}}`, as a list."""
    children = {key: value for key, value in node.items() if isinstance(value, Mapping)}
    has_text = any(options.fields[0] in child for child in children.values())
    if has_text and len(children) == len(node) > 1 and all(re.search(r"\d", key) for key in node):
        id_field = options.optional_fields[:1]
        items = [{**dict.fromkeys(id_field, key), **child} for key, child in children.items()]
        yield prefix.removesuffix("."), items
    else:
        for key, child in children.items():
            yield from _keyed_by_id(child, options, f"{prefix}{key}.")


def _records(items: list[Any], origin: str) -> list[Record]:
    return [json_record(dumps(item).decode(), f"{origin}[{at}]") for at, item in enumerate(items)]
