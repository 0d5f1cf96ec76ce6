"""An index, alias or data stream as a `Store`."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace

from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.filters import with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning, StoreError, UnsuitableIndexError, UsageError
from es_simhash.stores.protocol import Background, Turn
from es_simhash.stores.server.connection import Connection, MissingIndexError, path
from es_simhash.stores.server.destinations import Destinations, at_home
from es_simhash.stores.server.joins import join_parents
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.lease import ServerLease
from es_simhash.stores.server.multisearch import search_all
from es_simhash.stores.server.overrides import MissingOverridesError, ServerOverrides
from es_simhash.stores.server.patterns import Pattern
from es_simhash.stores.server.safeguards import Safeguards
from es_simhash.stores.server.searching import Searcher
from es_simhash.stores.server.turns import Turns
from es_simhash.stores.server.writing import BulkWriter

_NO_PLACE = "its index is gone, or its id is in use in another"


class ServerStore(Searcher):
    update_side_effects: str | None = (
        "each document is updated in place. The index can take 2.5 times its disk space until "
        "segments merge; decimals of more than 17 digits are rounded; and each update takes a "
        "version number, so pause any writer that uses external versions"
    )

    def __init__(
        self,
        connection: Connection,
        name: str,
        target: str,
        *,
        owned: bool,
        exclusive: bool,
        write_to: str | None = None,
    ) -> None:
        self._pattern = pattern = Pattern.of(name)
        if not pattern and write_to not in (None, name):
            raise UsageError(
                f"--write-to chooses among the indices of a pattern or list, and {name!r} is "
                "neither; give --index a pattern such as 'news-*', or leave out --write-to"
            )
        super().__init__(connection.about(pattern), name, target)
        self.destinations = (
            Destinations(connection, self._live, pattern, write_to) if pattern else None
        )
        """None unless the name is a pattern or list."""
        self.connection, self._owns_connection = connection, owned
        self.is_exclusive = exclusive
        self._safeguards = Safeguards(connection, target)
        lease = ServerLease(connection, f"{name}:{target}")
        self._turns = Turns(lease, self.refresh) if exclusive else None

    def settings(self) -> Settings | None:
        settings = self._live.settings()
        if settings and not settings.overrides:  # an older day may have been edited alone
            key = next(iter(self._kept_overrides(self._layout).keys), None)
            settings = replace(settings, overrides=key)
        return settings

    def require_installed(self) -> None:
        self._layout.require_exists()
        self._require_listed()
        if not [index for index in self._layout if index.has_marks(self.target)]:
            raise UnsuitableIndexError(
                f"index {self.name!r} has no {self.target!r} fields yet; run `backfill` on it first"
            )

    def keeps(self, fields: Sequence[str]) -> bool:
        return not any(index.leaves_out(field) for index in self._layout for field in fields)

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        if not self._layout.stored_settings(self.target):
            self._require_refresh(is_setup=thorough)
        places = self.destinations
        # `setup` makes the index to write to. A job makes it only when a document is bound for it.
        is_wanted = places and thorough and (places.write_to or not self._live.read().indices)
        if places and (is_wanted or places.write_to):
            places.default()  # refuse a wrong one before anything is mapped
        kept, key = self._kept_overrides(self._layout), settings.overrides
        if key and key not in kept.keys and not (self.settings() or Settings()).overrides:
            settings = replace(settings, overrides=kept.new_key(key))
        self._live.install(settings, thorough=thorough)
        if places and is_wanted:
            places.open_default()
        for name in self._never_seen():
            message = f"there is no index {name!r} yet, though {self.name!r} lists it"
            warnings.warn(message, SimhashWarning, stacklevel=2)

    def remove_settings(self) -> None:
        # Other days of a pattern, or other aliases of the index, may share the overrides' key.
        with suppress(MissingOverridesError):
            overrides = self.overrides()
            ids = {id for override in overrides for id in override.ids}
            if named := self.fetch(with_ids(ids), fields=[]) if ids else []:
                self.change_overrides(removed=overrides.on_any(one.address.id for one in named))
        self._live.remove_settings()

    def overrides(self) -> OverrideSet:
        return self._kept_overrides(self._live.read()).read()

    def change_overrides(
        self, added: Sequence[Override] = (), removed: Sequence[Override] = ()
    ) -> None:
        self._kept_overrides(self._live.read()).change(added, removed)

    def indices(self) -> dict[str, bool]:
        return {index.name: not index.is_read_only for index in self._layout}

    def require_updatable(self, where: Json) -> None:
        layout = self._live.read()
        self._require_listed()
        self._safeguards.require_updatable(layout, self._reader, where)

    def search_all(self, searches: Sequence[Json], preference: str) -> list[Json]:
        if self._pattern and self._pattern.exclusions:
            self.layout()  # which shows what the server fails to exclude
            searches = [self._pattern.narrowed(search) for search in searches]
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
        # Behind a gateway, indices are deleted and made again with no regard to us.
        self._live.map_new_indices(may_be_replaced=any(change.relay for change in changes))
        placed = self._placed(changes)
        layout = self._layout
        self._safeguards.before_writing(layout, changes)
        writer = BulkWriter(self._connection, layout, self, background)
        written = writer.write([change for change in placed if isinstance(change, Change)])
        self._live.require_same_indices(layout, written)
        if self.destinations and any(outcome.error for outcome in written):
            self._live.read()  # an index may have become read-only
        outcomes = iter(written)
        return [next(outcomes) if isinstance(sent, Change) else sent for sent in placed]

    def map_new_indices(self, *, may_be_replaced: bool = False) -> None:
        self._live.map_new_indices(may_be_replaced=may_be_replaced)

    def exclusive(self, background: Background) -> AbstractContextManager[Turn | None]:
        return self._turns.take(background) if self._turns else nullcontext()

    def refresh(self, *, patient: bool = True) -> None:
        connection = self._connection if patient else replace(self._connection, retry_for=0)
        for _ in connection.attempts():
            shards = connection.request("POST", path(self.name, "_refresh"))["_shards"]
            if not shards.get("failed"):
                if patient:
                    self._live.notice_blocks()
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

    def _require_refresh(self, *, is_setup: bool) -> None:
        """Every job needs it, so find out before the first write. A role for `setup` does not."""
        try:
            self.refresh()
        except MissingIndexError:
            pass
        except StoreError as error:
            if not (is_setup and error.status == 403):
                raise

    def _kept_overrides(self, layout: Layout) -> ServerOverrides:
        return ServerOverrides(self._connection, layout, self.target)

    def _never_seen(self) -> list[str]:
        """Names in a list that may be typing errors. One that has gone since was retention's."""
        if not (self._pattern and self.destinations):
            return []
        known = {self.destinations.write_to, *self._layout.names, *self._live.ever_seen}
        return [name for name in self._pattern.listed if name not in known]

    def _require_listed(self) -> None:
        for name in self._never_seen():
            raise UnsuitableIndexError(
                f"there is no index {name!r}, or it is closed; take it out of {self.name!r}"
            )

    def _placed(self, changes: Sequence[Change]) -> list[Change | Outcome]:
        """Each change with an index that can take it, or why it is not to be sent."""
        placed = [at_home(change, self._layout) for change in changes]
        # The server checks an id against the write index only.
        moved = {c.address.id for c in placed if c and c.action == "create" and not c.address.index}
        holders = self.fetch(with_ids(moved), fields=[]) if moved else []
        taken = {holder.address._replace(index="") for holder in holders}
        sendable = [
            sent
            if sent and sent.address not in taken
            else Outcome(change.address, None, _NO_PLACE, is_conflict=True)
            for change, sent in zip(changes, placed, strict=True)
        ]
        return self.destinations.place(sendable) if self.destinations else sendable
