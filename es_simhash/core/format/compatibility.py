"""Which stored formats this release reads, and whether a mapping is one of ours.

A format may add marks, but never changes or drops one. So an index is ours if it has the marks of
format 1, whatever else a later release has added beside them.
"""

from collections.abc import Mapping
from typing import Literal

from es_simhash.core.format.mapping import mark_properties
from es_simhash.core.jsontext import Json

MappingState = Literal["ours", "incomplete", "guessed", "foreign"]
"""`guessed` is what a server makes of our marks when they arrive before our mapping."""


def mapping_state(mapped: Mapping[str, Json]) -> MappingState:
    """What the fields that are mapped under the target are to us."""
    first = mark_properties()
    has_all = first.keys() <= mapped.keys()
    # Beside an incomplete set, an unknown field is more likely the user's than a later release's.
    if all(
        field.get("type") == first[name]["type"] if name in first else has_all
        for name, field in mapped.items()
    ):
        return "ours" if has_all else "incomplete"
    return "guessed" if "band_0" in mapped else "foreign"
