"""An index, alias or data stream as a `Store`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.filters import with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.settings import Settings
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.protocol import Background, Turn
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.joins import join_parents
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.multisearch import search_all
from es_simhash.stores.server.overrides import ServerOverrides
from es_simhash.stores.server.register import ServerRegister
from es_simhash.stores.server.safeguards import Safeguards
from es_simhash.stores.server.searching import Searcher
from es_simhash.stores.server.turns import Turns
from es_simhash.stores.server.writing import Writer

_NO_PLACE = "its index is gone, or its id is in use in another"


class ServerStore(Searcher):
    update_side_effects: str | None = (
        "each document is updated in place. The index can take 2.5 times its disk space until "
        "segments merge; decimals of more than 17 digits are rounded; and each update takes a "
        "version number, so pause any writer that uses external versions"
    )

    def __init__(
        self, connection: Connection, name: str, target: str, *, owned: bool, exclusive: bool
    ) -> None:
        super().__init__(connection, name, target)
        self._owns_connection = owned
        self._safeguards = Safeguards(connection, target)
        register = ServerRegister(connection, f"{name}:{target}")
        self._turns = Turns(register, self.refresh) if exclusive else None

    def settings(self) -> Settings | None:
        return self._live.settings()

    def require_installed(self) -> None:
        self._layout.require_exists()
        if not [index for index in self._layout if index.has_marks(self.target)]:
            raise UnsuitableIndexError(
                f"index {self.name!r} has no {self.target!r} fields yet; run `backfill` on it first"
            )

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        self._live.install(settings, thorough=thorough)

    def remove_settings(self) -> None:
        self._live.remove_settings()

    def overrides(self) -> OverrideSet:
        kept = self._kept_overrides()
        return kept.read() if kept else OverrideSet()

    def change_overrides(
        self, added: Sequence[Override] = (), removed: Sequence[Override] = ()
    ) -> None:
        if (added or removed) and (kept := self._kept_overrides()):
            kept.change(added, removed)

    def indices(self) -> dict[str, bool]:
        return {index.name: not index.is_read_only for index in self._layout}

    def require_updatable(self, where: Json) -> None:
        layout = self._live.read()
        self._safeguards.require_updatable(layout, self._reader, where)

    def search_all(self, searches: Sequence[Json], preference: str) -> list[Json]:
        return search_all(self._connection.impatient(), self.name, searches, preference)

    def layout(self, *, fresh: bool = False) -> Layout:
        return self._live.read() if fresh else self._layout

    def parents(self, documents: Sequence[Stored]) -> set[Address]:
        return join_parents(self._layout, documents)

    def write(
        self, changes: Sequence[Change], background: Background | None = None
    ) -> list[Outcome]:
        if not changes:
            return []
        self._live.map_new_indices()
        layout = self._layout
        self._safeguards.before_writing(layout, changes)
        placed = self._placed(changes)
        writer = Writer(self._connection, layout, self, background)
        written = writer.write([change for change in placed if change])
        self._live.require_same_indices(layout, written)
        outcomes = iter(written)
        return [
            next(outcomes) if sent else Outcome(change.address, None, _NO_PLACE, is_conflict=True)
            for change, sent in zip(changes, placed, strict=True)
        ]

    def exclusive(self, background: Background) -> AbstractContextManager[Turn | None]:
        return self._turns.take(background) if self._turns else nullcontext()

    def refresh(self, *, patient: bool = True) -> None:
        connection = self._connection if patient else replace(self._connection, retry_for=0)
        for _ in connection.attempts():
            shards = connection.request("POST", path(self.name, "_refresh"))["_shards"]
            if not shards.get("failed"):
                return
        raise StoreError(
            f"{shards['failed']} shards failed to refresh; check the cluster and retry"
        )

    def close(self) -> None:
        if self._owns_connection:
            self._connection.close()

    @property
    def is_data_stream(self) -> bool:
        return self._layout.is_data_stream

    def covers(self, index: str) -> bool:
        """Whether a document written to that index is one of this store's."""
        return index == self.name or index in self._layout.indices

    def _kept_overrides(self) -> ServerOverrides | None:
        key = (self._live.read().stored_settings(self.target) or {}).get("overrides")
        return ServerOverrides(self._connection, key) if key else None

    def _placed(self, changes: Sequence[Change]) -> list[Change | None]:
        """Each change with an index that can take it, or None if it is not to be sent."""
        placed = [_at_home(change, self._layout) for change in changes]
        # The server checks an id against the write index only.
        moved = {c.address.id for c in placed if c and c.action == "create" and not c.address.index}
        holders = self.fetch(with_ids(moved), fields=[]) if moved else []
        taken = {holder.address._replace(index="") for holder in holders}
        return [None if change and change.address in taken else change for change in placed]


def _at_home(change: Change, layout: Layout) -> Change | None:
    """A deleted index must not be created again, and a backing index takes no new documents."""
    home = layout.indices.get(change.address.index)
    if not change.address.index or (home and not (home.data_stream and change.is_new)):
        return change
    if change.action in ("put", "create"):
        return replace(change, address=change.address._replace(index=""), version=None)
    return None
