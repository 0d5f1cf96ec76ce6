"""`Index`: near-duplicate detection in one index, on a server or in a file."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from es_simhash.core.format.marks import DEFAULT_TARGET, checked_target
from es_simhash.core.settings import chosen_settings
from es_simhash.core.story.model import Weights
from es_simhash.errors import UsageError
from es_simhash.forks import renew_in_child
from es_simhash.index.base import FilePath
from es_simhash.index.inspecting import Inspecting
from es_simhash.index.maintaining import Maintaining
from es_simhash.index.searching import Searching
from es_simhash.index.writing import Writing
from es_simhash.jobs.find import Finder
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.stores.embedded.store import EmbeddedStore
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.connection import Connection, connect
from es_simhash.stores.server.store import ServerStore


class Index(Writing, Searching, Maintaining, Inspecting):
    """An index, alias or data stream in which near-duplicates are found.

    `server` is a URL, your own Elasticsearch or OpenSearch client, or the result of `connect`.
    `target` is the field under which each document holds our marks. With `exclusive`, writers on
    any machine take turns, so that a story gets exactly one keeper. Any number of threads may share
    one `Index`. If `name` is a pattern or list, as in "news-*", new documents go to their own
    `_index`, or else to `write_to`, which may be date math. See docs/servers.md.

    The other arguments are the settings, which the index stores. Leave one out to use the stored
    value or the default; contradicting a stored one is an error. See docs/matching.md.
    """

    def __init__(
        self,
        server: Any,
        name: str,
        *,
        fields: str | Sequence[str] | None = None,
        recipe: str | None = None,
        max_distance: int | None = None,
        min_similarity: float | None = None,
        same_figures: bool | None = None,
        scope: str | None = None,
        time_field: str | None = None,
        within: str | timedelta | None = None,
        date_order: str | None = None,
        fingerprint_field: str | None = None,
        match: str | None = None,
        prefer: str | None = None,
        weights: Weights | None = None,
        target: str = DEFAULT_TARGET,
        exclusive: bool = False,
        write_to: str | None = None,
    ) -> None:
        self._chosen = chosen_settings(
            fields=fields,
            recipe=recipe,
            max_distance=max_distance,
            min_similarity=min_similarity,
            same_figures=same_figures,
            scope=scope,
            time_field=time_field,
            within=within,
            date_order=date_order,
            fingerprint_field=fingerprint_field,
            match=match,
            prefer=prefer,
            weights=weights,
        )
        self._open_store = _store_opener(server, name, checked_target(target), exclusive, write_to)
        self._open()
        renew_in_child(self, Index._open)

    def _open(self) -> None:
        """Make all that one process must have to itself. Nothing is read or written yet."""
        self._store = self._open_store()
        self._finder = Finder(self._store, self._chosen)
        self._pipeline = Pipeline(self._store, self._chosen, self._finder.forget, checks=True)

    @classmethod
    def embedded(cls, path: FilePath, **settings: Any) -> "Index":
        """An index in a SQLite file, which needs no server."""
        return cls(EmbeddedStore(Path(path)), os.fspath(path), **settings)

    def close(self) -> None:
        """Finish what is under way, and release the file or connection until it is used again.

        A client or `connect` result of yours stays open.
        """
        self._pipeline.close()

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Index {self.name!r}>"


def _store_opener(
    server: Any, name: str, target: str, exclusive: bool, write_to: str | None
) -> Callable[[], Store]:
    if isinstance(server, EmbeddedStore):
        if target != server.target:
            raise UsageError("an embedded index has no other target; use a second file")
        if write_to is not None:
            raise UsageError("an embedded index is one file; leave out --write-to")
        return lambda: server
    if not isinstance(name, str) or not name or name.startswith("_") or name in (".", ".."):
        raise UsageError(f"{name!r} cannot name an index; give an index, alias or data stream")
    owned = not isinstance(server, Connection)
    connection = connect(server) if owned else server
    return lambda: ServerStore(
        connection, name, target, owned=owned, exclusive=exclusive, write_to=write_to
    )
