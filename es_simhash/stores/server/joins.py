"""Tells which documents are parents in a `join` field."""

from collections.abc import Iterator, Sequence

from es_simhash.core.documents import Address, Stored
from es_simhash.core.records import values_at
from es_simhash.stores.server.layout import ConcreteIndex, Layout


def join_parents(layout: Layout, documents: Sequence[Stored]) -> set[Address]:
    """Those of these whole documents that may have children, since one can arrive at any time."""
    parents = {relation for index in layout for relation in _parent_relations(index)}
    return {
        document.address
        for document in documents
        for field, name in parents
        for value in values_at(document.source, field)
        if name == (value.get("name") if isinstance(value, dict) else value)
    }


def _parent_relations(index: ConcreteIndex) -> Iterator[tuple[str, str]]:
    """Each join field with each name that has children. Servers allow one only at the top level."""
    for field, mapped in index.mappings.get("properties", {}).items():
        if mapped.get("type") == "join":
            yield from ((field, name) for name in mapped.get("relations", {}))
