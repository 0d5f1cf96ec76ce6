"""What one writer knows of the index, and for how long it trusts that."""

import math
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace

from es_simhash.core.filters import Select, none_of
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.settings import Settings, resolve
from es_simhash.errors import SimhashWarning
from es_simhash.pipeline.recent import Recent
from es_simhash.stores.protocol import Store

TRUSTED_SECONDS = 30
"""No verdict rests on settings, overrides or a refresh that are older than this."""


def settings_of(store: Store, chosen: Json) -> Settings:
    """A new index that keeps no texts for the story rule to read gets the threshold rule."""
    stored = store.settings()
    settings = resolve(chosen, stored)
    if stored or "match" in chosen or not settings.match or store.keeps(settings.fields):
        return settings
    return resolve(chosen | {"match": None})


class IndexView:
    """The settings, the overrides, and those of our writes that searches may not show yet."""

    def __init__(self, store: Store, chosen: Json, on_install: Callable[[], None]) -> None:
        self.store, self._chosen, self._on_install = store, chosen, on_install
        self.lock = threading.RLock()
        """Held for a whole batch, so concurrent callers see each other's documents."""
        self.writes = 0
        self._installed_writes = self._refreshed_writes = 0
        self._settings: Settings | None = None
        self._overrides = OverrideSet()
        self._recent: Recent | None = None
        self.forget()

    def forget(self) -> None:
        """Take nothing for granted at the next write: the index was changed some other way."""
        self._installed_at = self._overrides_at = self._refreshed_at = -math.inf

    def settings(self) -> Settings:
        """Those to write with now. The index is set up for them if need be."""
        if known := self._trusted_settings():
            return known  # without waiting for the batch that is being written
        with self.lock:
            if known := self._trusted_settings():
                return known  # another thread has just read them
            settings = settings_of(self.store, self._chosen)
            is_new = settings != self._settings
            self._install(settings)
            if is_new:
                self.warn_of_unjudged(settings)
            return settings

    def _trusted_settings(self) -> Settings | None:
        return self._settings if is_trusted(self._installed_at) else None

    def overrides(self) -> OverrideSet:
        if not is_trusted(self._overrides_at):
            self._overrides, self._overrides_at = self.store.overrides(), time.monotonic()
        return self._overrides

    def recent(self, settings: Settings) -> Recent:
        """Together with a search made from now on, it shows all that we have written."""
        recent = self._recent
        is_spent = recent and (recent.is_full() or recent.settings != settings)
        if is_spent or not is_trusted(self._refreshed_at):
            self.refresh()
        self._recent = self._recent or Recent(settings)
        return self._recent

    def refresh(self) -> None:
        """Let searches see every write, which we then need not remember."""
        with self.lock:
            began = time.monotonic()
            self.store.refresh()
            self.assume_refreshed()
            self._refreshed_at = began

    def assume_refreshed(self) -> None:
        """Searches have just been made to see every write."""
        self._recent, self._refreshed_writes = None, self.writes
        self._refreshed_at = time.monotonic()

    @property
    def has_unseen_writes(self) -> bool:
        return self.writes > self._refreshed_writes

    def show_writes(self) -> None:
        """Call before a search that must see our writes. It does not wait for a batch."""
        if (writes := self.writes) > self._refreshed_writes:
            self.store.refresh()
            self._refreshed_writes = max(writes, self._refreshed_writes)

    @property
    def is_unwritten(self) -> bool:
        """Whether the next write is the first since the index was set up."""
        return self.writes == self._installed_writes

    def install(self, settings: Settings, *, change: bool = False, thorough: bool = False) -> None:
        with self.lock:
            self._install(settings, change=change, thorough=thorough)
            self._installed_writes = self.writes

    def _install(self, settings: Settings, *, change: bool = False, thorough: bool = False) -> None:
        # Another process may have set the index up since the settings were read.
        stored = self.store.settings()
        if stored and stored.overrides:
            settings = replace(settings, overrides=stored.overrides)
        if not change:
            resolve(asdict(settings) | {"overrides": stored and stored.overrides}, stored)
        self.store.install(settings, thorough=thorough)
        self._settings, self._installed_at = settings, time.monotonic()
        self._overrides_at = -math.inf
        self._on_install()

    def warn_of_unjudged(self, settings: Settings) -> None:
        seen = Select(self.store.target, settings).judged_or_indexed
        if count := self.store.count(none_of(seen)):
            warnings.warn(
                f"{count:,} stored documents have no verdict, so their copies will pass as unique; "
                "run `backfill` first",
                SimhashWarning,
                stacklevel=2,
            )


def is_trusted(read_at: float) -> bool:
    """For a time by `time.monotonic`."""
    return time.monotonic() - read_at < TRUSTED_SECONDS
