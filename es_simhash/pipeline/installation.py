"""What a writer knows of the index's settings and overrides, and for how long it trusts that."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace

from es_simhash.core.filters import Select, none_of
from es_simhash.core.jsontext import Json
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.settings import Settings, resolve
from es_simhash.errors import SimhashWarning
from es_simhash.stores.protocol import Store

TRUSTED_SECONDS = 30


class Installation:
    def __init__(self, store: Store, chosen: Json, on_install: Callable[[], None]) -> None:
        self._store, self._chosen, self._on_install = store, chosen, on_install
        self._settings: Settings | None = None
        self._overrides = OverrideSet()
        self._installed_at = self._overrides_at = -math.inf

    def settings(self) -> Settings:
        """Those to write with now. The index is set up for them if need be."""
        if self._settings and time.monotonic() - self._installed_at < TRUSTED_SECONDS:
            return self._settings
        settings = resolve(self._chosen, self._store.settings())
        is_new = settings != self._settings
        self.install(settings)
        if is_new:
            self.warn_of_unjudged(settings)
        return settings

    def overrides(self) -> OverrideSet:
        if time.monotonic() - self._overrides_at >= TRUSTED_SECONDS:
            self._overrides, self._overrides_at = self._store.overrides(), time.monotonic()
        return self._overrides

    def install(self, settings: Settings, *, change: bool = False, thorough: bool = False) -> None:
        # Another process may have set the index up since the settings were read.
        stored = self._store.settings()
        if stored and stored.overrides:
            settings = replace(settings, overrides=stored.overrides)
        if not change:
            resolve(asdict(settings) | {"overrides": stored and stored.overrides}, stored)
        self._store.install(settings, thorough=thorough)
        self._settings, self._installed_at = settings, time.monotonic()
        self._overrides_at = -math.inf
        self._on_install()

    def forget(self) -> None:
        self._installed_at = self._overrides_at = -math.inf

    def warn_of_unjudged(self, settings: Settings) -> None:
        seen = Select(self._store.target, settings).judged_or_indexed
        if count := self._store.count(none_of(seen)):
            warnings.warn(
                f"{count:,} stored documents have no verdict, so their copies will pass as unique; "
                "run `backfill` first",
                SimhashWarning,
                stacklevel=2,
            )
