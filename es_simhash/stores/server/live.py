"""Keeps up with the indices behind a name, which can roll over or vanish during a run."""

from collections.abc import Sequence

from es_simhash.core.documents import Outcome
from es_simhash.core.settings import Settings
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server import installation
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.layout import Layout


class LiveLayout:
    def __init__(self, connection: Connection, name: str, target: str) -> None:
        self._connection, self._name, self._target = connection, name, target
        self._known: Layout | None = None
        self._installed: Settings | None = None
        self._installed_on: dict[str, str | None] = {}
        self._has_field_mappings = True

    @property
    def known(self) -> Layout:
        return self._known or self.read()

    def read(self) -> Layout:
        self._known = layout = Layout.read(self._connection, self._name)
        return layout

    def settings(self) -> Settings | None:
        stored = self.read().stored_settings(self._target)
        return Settings.from_stored(stored) if stored else None

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        layout = installation.install(
            self._connection, self.read(), self._target, settings.to_stored(), thorough
        )
        self._installed, self._installed_on, self._known = settings, layout.uuids, None

    def remove_settings(self) -> None:
        installation.remove_settings(self._connection, self.read(), self._target)
        self._installed = self._known = None

    def map_new_indices(self) -> None:
        """Map any new index before we write there: a wrong dynamic mapping can never be undone."""
        if not self.known.is_one_index and self._may_have_changed():
            self.read().require_exists()
        if self._installed and self.known.uuids != self._installed_on:
            self.install(self.settings() or self._installed)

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
            if self._identity(now, index) != self._identity(before, index):
                raise UnsuitableIndexError(
                    f"index {index!r} was deleted during the run, and our last write may have "
                    "created it again without its mapping; delete it if so, then run this again"
                )

    def _identity(self, layout: Layout, name: str) -> object:
        """Serverless hides the uuid, but an index that a write has made lacks our settings."""
        index = layout.indices.get(name)
        return index and (index.setting("uuid") or bool(index.stored_settings(self._target)))

    def _may_have_changed(self) -> bool:
        """Asks for one field's mapping, as the whole layout can be megabytes."""
        if self._has_field_mappings:
            probe = path(self._name, "_mapping", "field", f"{self._target}.bits")
            try:
                return self._connection.request("GET", probe).keys() != self.known.indices.keys()
            except StoreError as error:
                if error.status != 410:
                    raise
                self._has_field_mappings = False  # Serverless
        return True
