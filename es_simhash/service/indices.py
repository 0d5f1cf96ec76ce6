"""The served indices, as each caller may see them. No two callers share what was read for one."""

import re
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from starlette.requests import Request

from es_simhash.index import Index
from es_simhash.pipeline.threads import in_background
from es_simhash.service.replies import RefusedError
from es_simhash.stores.server.connection import Connection
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.patterns import Pattern, is_date_math

Caller = tuple[tuple[str, str], ...]
"""The headers by which the cluster knows who is asking."""
_IDENTIFYING = re.compile(
    "authorization|cookie|es-(?:security-runas-user|.*authorization|client-authentication)"
    "|x-proxy-(?:user|roles)|opendistro_security_impersonate_as"
)
_ON_DOCUMENTS = re.compile(r"(?!/es-simhash-).*/_(?:m?search|mget|count|bulk|update|doc)\b")
_CALLERS_REMEMBERED = 64


def caller_of(request: Request) -> Caller:
    return tuple(sorted(h for h in request.headers.items() if _IDENTIFYING.fullmatch(h[0])))


class Indices:
    def __init__(
        self, names: Sequence[str], connection: Connection | None, settings: Mapping[str, Any]
    ) -> None:
        """Without a connection, the names are SQLite files."""
        self._connection, self._settings = connection, settings
        self._patterns = {name: Pattern.of(name) for name in names if connection}
        self._other_names = {} if connection else _short_names(names)
        self._lock = threading.Lock()
        self._open: OrderedDict[tuple[Caller, str, bool], Index] = OrderedDict()
        self.own = {name: self._index(name, connection) for name in names}
        """With the service's own credentials."""

    def served_as(self, name: str) -> str | None:
        """The served name that this index, alias or data stream belongs to."""
        if name in self.own:
            return name
        if is_date_math(name):  # the date itself seldom decides
            name = re.sub(r"\{.*\}", "0", name[1:-1])
        matching = (served for served, p in self._patterns.items() if p and p.matches(name))
        return self._other_names.get(name) or next(matching, None)

    def note_names(self, layout: Layout) -> None:
        """A sender may write to an index behind a served alias, or to an alias of the index."""
        self._other_names |= dict.fromkeys(layout.names, layout.name)

    def for_reading(self, caller: Caller, name: str) -> Index:
        """With the caller's rights, and no others."""
        served = self.served_as(name)
        if served is None or (self._connection and served != name):  # an alias may show less
            raise RefusedError(404, f"the index {name!r} is not served here; see --index")
        if writer := self._open.get((caller, served, True)):
            writer._pipeline.view.show_writes()
        return self._of(caller, served, is_writer=False)

    def for_writing(self, caller: Caller, served: str) -> Index:
        """Documents are read and written as the caller. If its role may not refresh the index or
        see to the mapping, the service does that."""
        return self._of(caller, served, is_writer=True)

    def forget(self) -> None:
        """Take nothing for granted at the next write, since indices have been changed."""
        with self._lock:
            for index in (*self._open.values(), *self.own.values()):
                index._pipeline.view.forget()

    def close(self) -> None:
        for index in (*self._open.values(), *self.own.values()):
            index.close()

    def _of(self, caller: Caller, served: str, is_writer: bool) -> Index:
        if not self._connection:
            return self.own[served]
        with self._lock:
            key = caller, served, is_writer
            if key not in self._open:
                helps = _is_housekeeping if is_writer else lambda path: False
                connection = self._connection.on_behalf_of(dict(caller), helps)
                self._open[key] = self._index(served, connection)
            self._open.move_to_end(key)
            if len(self._open) > _CALLERS_REMEMBERED:
                in_background(self._open.popitem(last=False)[1].close)
            return self._open[key]

    def _index(self, name: str, connection: Connection | None) -> Index:
        if connection:
            return Index(connection, name, **self._settings)
        return Index.embedded(name, **self._settings)


def _is_housekeeping(path: str) -> bool:
    return not _ON_DOCUMENTS.match(path)


def _short_names(files: Sequence[str]) -> dict[str, str]:
    return {short: file for file in files for short in (Path(file).name, Path(file).stem)}
