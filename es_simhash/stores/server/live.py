"""Keeps up with the indices behind a name, which can roll over or vanish during a run."""

from collections.abc import Sequence

from es_simhash.core.documents import Outcome
from es_simhash.core.format.mapping import stored_mapping
from es_simhash.core.settings import Settings
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server import installation
from es_simhash.stores.server.connection import Connection, MissingIndexError, path
from es_simhash.stores.server.layout import Layout


class LiveLayout:
    def __init__(self, connection: Connection, name: str, target: str) -> None:
        self._connection, self._name, self._target = connection, name, target
        self._known: Layout | None = None
        self._installed: Settings | None = None
        self._installed_on: dict[str, str | None] = {}
        self._has_field_mappings = True
        self.ever_seen: set[str] = set()

    @property
    def known(self) -> Layout:
        return self._known or self.read()

    def read(self) -> Layout:
        self._known = layout = Layout.read(self._connection, self._name)
        self.ever_seen |= layout.names
        return layout

    def settings(self) -> Settings | None:
        layout = self.read()
        if stored := layout.stored_settings(self._target):
            return Settings.from_stored(stored)
        # Retention may have deleted every index that held them, which is not an `uninstall`.
        was_uninstalled = any(
            self._installed_on.get(index.name, "") == index.setting("uuid")
            for index in layout
            if not index.is_on("blocks.read_only")  # which could never take them
        )
        return self._installed if layout.is_pattern and not was_uninstalled else None

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        before, stored = self.read(), settings.to_stored()
        try:
            layout = installation.install(self._connection, before, self._target, stored, thorough)
        except MissingIndexError:
            if not before.is_pattern or self.read().uuids == before.uuids:
                raise
            self.install(settings, thorough=thorough)  # retention has just deleted one
        else:
            self._installed, self._installed_on, self._known = settings, layout.uuids, None

    def create(self, index: str) -> None:
        """Add an index to a pattern. The settings come second, to spare a template's `_meta`."""
        settings = self.settings() or self._installed
        mappings = stored_mapping(self._target, settings.to_stored()) if settings else {}
        installation.create_index(self._connection, index, mappings)
        if settings:
            self.install(self.settings() or settings)
        self.read()

    def remove_settings(self) -> None:
        installation.remove_settings(self._connection, self.read(), self._target)
        self._installed = self._known = None

    def map_new_indices(self, *, may_be_replaced: bool = False) -> None:
        """Map any new index before we write there: a wrong dynamic mapping can never be undone."""
        if (may_be_replaced or not self.known.is_one_index) and self._may_have_changed():
            layout = self.read()
            if not layout.is_pattern:
                layout.require_exists()
        if self._installed and self.known.uuids != self._installed_on:
            self.install(self.settings() or self._installed)

    def notice_blocks(self) -> None:
        """Old indices become read-only while a writer runs, which no mapping shows."""
        if (known := self._known) and known.indices and not known.is_one_index:
            blocks = "*.settings.index.blocks"
            now = self._connection.request("GET", path(self._name), filter_path=blocks)
            sealed = {
                name
                for name, about in now.items()
                if "true" in map(about["settings"]["index"]["blocks"].get, ("write", "read_only"))
            }
            if sealed != {index.name for index in known if index.is_read_only}:
                self._known = None

    def require_same_indices(self, before: Layout, outcomes: Sequence[Outcome]) -> None:
        """No write can be told not to create its index, so look whether one just did.

        It would have been the first operation of a shard, or have missed its document.
        """
        suspects = {self._name, *before.indices}.intersection(
            outcome.address.index
            for outcome in outcomes
            if outcome.is_conflict or (outcome.version and outcome.version[0] == 0)
        )
        now = Layout.read(self._connection, self._name) if suspects else before
        for index in suspects:
            is_same = self._identity(now, index) == self._identity(before, index)
            if not is_same and not (before.is_pattern and self._is_harmless(now, index)):
                raise UnsuitableIndexError(
                    f"index {index!r} was deleted during the run, and our last write may have "
                    "created it again without its mapping; delete it if so, then run this again"
                )

    def _is_harmless(self, layout: Layout, name: str) -> bool:
        """A pattern takes up an index that was made again, unless it has guessed our fields."""
        try:
            if index := layout.indices.get(name):
                index.has_marks(self._target)
        except UnsuitableIndexError:
            return installation.delete_if_empty(self._connection, name)
        return True

    def _identity(self, layout: Layout, name: str) -> object:
        """Serverless hides the uuid, but an index that a write has made lacks our settings."""
        index = layout.indices.get(name)
        return index and (index.setting("uuid") or bool(index.stored_settings(self._target)))

    def _may_have_changed(self) -> bool:
        """Asks for one field's mapping, as the whole layout can be megabytes."""
        if self._has_field_mappings:
            field = f"{self._target}.bits"
            try:
                now = self._connection.request("GET", path(self._name, "_mapping", "field", field))
                # The field tells an index from one that another writer has made in its place.
                return {name: bool(about["mappings"]) for name, about in now.items()} != {
                    index.name: field in index.fields for index in self.known
                }
            except StoreError as error:
                if error.status not in (404, 410):  # no index matches; Serverless
                    raise
                self._has_field_mappings = error.status == 404
        return True
