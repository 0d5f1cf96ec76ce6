"""The index mapping of our marks. The files in mappings/ are generated from it."""

from es_simhash.core.format.marks import BAND_FIELDS, DEFAULT_TARGET, checked_target
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import chosen_settings, resolve

META_KEY = "es_simhash"
"""Settings are stored in the mapping at `_meta.es_simhash.<target>`."""


def mark_properties(match: str | None = None) -> Json:
    """Each field gets only the structures that something reads, as they dominate our disk use."""
    searched = {"type": "keyword", "doc_values": False}
    grouped = {"type": "keyword"}
    # Terms in one string, split at spaces, take less room in `_source` than an array of keywords.
    terms = {"type": "text", "analyzer": "whitespace", "index_options": "docs", "norms": False}
    properties: dict[str, Json] = {
        "fingerprint": searched,
        **dict.fromkeys(BAND_FIELDS, grouped),
        "bits": {"type": "long", "index": False, "coerce": True},
        "blocks": terms,
        "keys": terms,
        "sketch": {"type": "binary"},
        "digest": {"type": "keyword", "doc_values": False, "index": False},
        "figures": searched,
        "recipe": grouped,
        "settings": grouped,
        "scope": searched,
        "time": {"type": "long"},
        "group": grouped,
        "duplicate": {"type": "boolean"},
        "duplicate_of": grouped,
        "distance": {"type": "byte"},
        "similarity": {"type": "double"},
        "figures_differ": {"type": "boolean"},
    }
    if match:
        properties |= {"passages": terms, "reserve": terms, "relation": grouped}
    return {name: dict(field) for name, field in properties.items()}


def stored_mapping(target: str, stored: Json) -> Json:
    """The mapping that an index with these stored settings needs."""
    merged = {"merged": {"type": "boolean"}} if stored.get("overrides") else {}
    return {"properties": {target: {"properties": mark_properties(stored.get("match")) | merged}}}


def mapping(target: str = DEFAULT_TARGET, *, match: str | None = None) -> Json:
    """The `mappings` of an index that holds our fields: create it with them, or add them to it."""
    properties = mark_properties(resolve(chosen_settings(match=match)).match)
    return {"properties": {checked_target(target): {"properties": properties}}}
