"""Which field of a mapping holds whole values, to sort or count by."""

from collections.abc import Mapping
from typing import NamedTuple

from es_simhash.core.jsontext import Json

_PLAIN = (
    *("keyword", "boolean", "ip", "date", "date_nanos"),
    *("byte", "short", "integer", "long", "unsigned_long", "half_float", "float", "double"),
)
_SORTED_AS = {
    **{kind: kind for kind in _PLAIN},
    **dict.fromkeys(("constant_keyword", "counted_keyword", "wildcard"), "keyword"),
    **dict.fromkeys(("flattened", "join", "version", "icu_collation_keyword"), "keyword"),
    **dict.fromkeys(("scaled_float", "aggregate_metric_double"), "double"),
    "token_count": "integer",
    "murmur3": "long",
}
"""The types with whole values. `unmapped_type` takes only those that need no parameter."""


class ValueField(NamedTuple):
    name: str
    kind: str
    nested: str | None = None
    """The path of the innermost `nested` object that it is in."""

    @property
    def sort_options(self) -> Json:
        # A new day's index may not have met the field yet.
        options = {"unmapped_type": _SORTED_AS[self.kind]}
        return options | {"nested": {"path": self.nested}} if self.nested else options


def value_field(fields: Mapping[str, Json], name: str) -> ValueField | None:
    """The field itself, or else its keyword subfield. `fields` holds mappings by dotted name."""
    real = fields.get(name, {}).get("path", name)
    mapped = fields.get(real, {})
    outer = {key: field.get("type") for key, field in fields.items() if real.startswith(f"{key}.")}
    if "flattened" in outer.values():
        mapped = {"type": "keyword"}
    nested = max((key for key, kind in outer.items() if kind == "nested"), key=len, default=None)
    subfields = {
        f"{real}.{key}": field
        for key, field in mapped.get("fields", {}).items()
        if _SORTED_AS.get(field["type"]) == "keyword"
    }
    for candidate, field in ({name: mapped} | subfields).items():
        if field.get("type") in _SORTED_AS and field.get("doc_values", True):
            return ValueField(candidate, field["type"], nested)
    return None
