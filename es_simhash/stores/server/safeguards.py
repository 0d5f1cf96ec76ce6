"""Stops a rewrite that would fail or lose data, and warns of one that costs money."""

import warnings
from collections.abc import Sequence

from es_simhash.core.documents import Change
from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashWarning, StoreError, UnsuitableIndexError
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.reading import Reader

_RESTRICTED = ("field or document level security", "Update is not supported when FLS")
"""How Elasticsearch and OpenSearch refuse an update to a role that sees only part of an index."""


class Safeguards:
    def __init__(self, connection: Connection, target: str) -> None:
        self._connection, self._target = connection, target
        self._seen_whole: set[str] = set()
        self._has_warned = False

    def require_updatable(self, layout: Layout, reader: Reader, where: Json) -> None:
        layout.require_exists()
        for index in layout:
            index.has_marks(self._target)
        affected = list(layout)
        if not layout.is_one_index:
            counts = reader.tally(where, "_index", len(affected))
            affected = [index for index in affected if index.name in counts]
        for index in affected:
            for hazard in index.update_hazards():
                raise UnsuitableIndexError(f"index {index.name!r} {hazard}")
        self._seen_whole = set()  # a role can change between jobs
        # If nothing seems affected, that may be because the role hides it.
        for index in affected or [layout.newest]:
            if not any(index.update_hazards()):
                self._probe(index)

    def before_writing(self, layout: Layout, changes: Sequence[Change]) -> None:
        # These rest on a `_source` that we have read: a delete, through its backup.
        rewritten = {c.address.index for c in changes if c.action in ("delete", "unmark")}
        for name in sorted(rewritten - self._seen_whole):
            if name in layout.indices and not self._probe(layout.indices[name]):
                raise StoreError(
                    f"updates to index {name!r} are forbidden, and only an update shows whether "
                    "your role hides fields that would be lost; grant the `write` privilege",
                    403,
                )
        if not self._has_warned:
            self._warn_of_inference(layout, changes)

    def _probe(self, index: ConcreteIndex) -> bool:
        """Raises if the role hides fields or documents. False if it is not allowed to find out.

        The probe is an empty update to a document that does not exist.
        """
        routing = {"routing": "0"} if index.mappings.get("_routing", {}).get("required") else {}
        try:
            probe = path(index.name, "_update", "es-simhash-probe")
            self._connection.request("POST", probe, {"doc": {}}, **routing)
        except StoreError as error:
            if any(sign in str(error) for sign in _RESTRICTED):
                raise UnsuitableIndexError(
                    f"your role has field- or document-level security on index {index.name!r}, so "
                    "what it hides could be lost; use a role that sees the whole index"
                ) from None
            if error.status == 403:
                return False
            if error.status not in (400, 404):  # either comes after the check of the role
                raise
        self._seen_whole.add(index.name)
        return True

    def _warn_of_inference(self, layout: Layout, changes: Sequence[Change]) -> None:
        """A partial update keeps the embeddings, but a whole document gets new ones."""
        for index in layout:
            fields = index.fields_of_type("semantic_text", "semantic")
            if fields and any(_rewrites_whole(change, index) for change in changes):
                self._has_warned = True
                warnings.warn(
                    f"each document that is written again to {index.name!r} reruns inference for "
                    f"{', '.join(fields)}, which takes time and may be billed",
                    SimhashWarning,
                    stacklevel=2,
                )
                return


def _rewrites_whole(change: Change, index: ConcreteIndex) -> bool:
    if change.address.index not in ("", index.name):
        return False
    if change.action == "unmark":
        return not index.pipeline("final")
    return change.action == "create" or (change.action == "put" and change.version is not None)
