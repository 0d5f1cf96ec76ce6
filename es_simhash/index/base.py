"""What every method of `Index` works with."""

import os

from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError
from es_simhash.jobs.find import Finder
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.view import settings_of
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.store import ServerStore

FilePath = str | os.PathLike[str]


class IndexBase:
    _chosen: Json
    """The settings that the caller gave."""
    _store: Store
    _finder: Finder
    _pipeline: Pipeline

    @property
    def name(self) -> str:
        return self._store.name

    @property
    def settings(self) -> Settings:
        """The stored settings, or those that `setup` would store."""
        return settings_of(self._store, self._chosen)

    def _stored_settings(self) -> Settings:
        settings = self.settings
        self._store.require_installed()
        self._pipeline.view.show_writes()
        return settings

    def _server(self, job: str) -> ServerStore:
        if not isinstance(self._store, ServerStore):
            raise UsageError(f"{job} is for an index on a server, and {self.name} is a file")
        return self._store
