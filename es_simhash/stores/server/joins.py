"""Tells which documents are parents in a `join` field."""

from collections.abc import Sequence

from es_simhash.core.documents import Address, Stored
from es_simhash.core.records import values_at
from es_simhash.stores.server.layout import Layout


def join_parents(layout: Layout, documents: Sequence[Stored]) -> set[Address]:
    """Those of these whole documents that may have children, since one can arrive at any time."""
    parents = {
        (field, name)
        for index in layout
        for field in index.fields_of_type("join")
        for name in index.fields[field].get("relations", {})
    }
    return {
        document.address
        for document in documents
        for field, name in parents
        for value in values_at(document.source, field)
        if name == (value.get("name") if isinstance(value, dict) else value)
    }
