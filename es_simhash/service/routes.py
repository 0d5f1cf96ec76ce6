"""Finds out whether a caller may write to an index, and with whose rights to look for copies."""

import time
from typing import NamedTuple
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool

from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.index import Index
from es_simhash.service.actions import Action
from es_simhash.service.cluster import Cluster, Reply
from es_simhash.service.indices import Caller, Indices
from es_simhash.service.replies import RefusedError
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.connection import is_transient

_TRUSTED_SECONDS = 30
_MOST_REMEMBERED = 1000
_PAST_THE_CHECK_OF_RIGHTS = ("document_parsing_exception", "mapper_parsing_exception")


class Route(NamedTuple):
    view: Index
    """The caller's own, or the service's if the caller may not read."""
    destination: ConcreteIndex
    is_trusted: bool
    """Whether the caller may learn that a document is a copy: it may read, or it may write."""

    def has_pipeline(self, action: Action) -> bool:
        named = action.options.pipeline or self.destination.pipeline("default")
        return bool(named not in (None, "", "_none") or self.destination.pipeline("final"))

    def takes(self, action: Action) -> bool:
        """Whether it may be judged before it is written, which needs an id and so `create`."""
        if action.id is None and self.has_pipeline(action):  # which may give it an id or an index
            return False
        is_index_in_bulk = action.line and action.verb == "index" and not action.options.op_type
        return not (is_index_in_bulk and action.index == self.destination.data_stream)

    def may_skip(self, action: Action) -> bool:
        """Not if the cluster could make something else of it, or show it where its copy is not."""
        is_filtered = "filter" in self.destination.aliases.get(action.index, {})
        if is_filtered and action.index != self.view.name:
            return False
        return (
            self.is_trusted and action.options.if_seq_no is None and not self.has_pipeline(action)
        )


class Routes:
    def __init__(self, cluster: Cluster, indices: Indices, skips: bool) -> None:
        self._cluster, self._indices, self._skips = cluster, indices, skips
        self._known: dict[object, tuple[Route, float]] = {}

    def forget(self) -> None:
        self._known.clear()

    async def for_document(self, caller: Caller, action: Action) -> Route | None:
        """None if the cluster is going to refuse the action, or to store it elsewhere."""
        key = caller, action.addressee
        route, until = self._known.get(key, (None, 0.0))
        if time.monotonic() < until:
            return route
        if not (item := await self._probe(caller, action)):
            return None
        if not (index := await self.view(caller, action.index)):
            return None
        if not (destination := await run_in_threadpool(self.destination, index, item["_index"])):
            return None
        is_own_view = index is not self._indices.own[index.name]
        is_allowed = item["error"]["type"] in _PAST_THE_CHECK_OF_RIGHTS
        route = Route(index, destination, is_own_view or is_allowed)
        if is_own_view or not self._skips:  # or a revoked key would go on getting its `noop`
            if len(self._known) >= _MOST_REMEMBERED:
                self.forget()
            self._known[key] = route, time.monotonic() + _TRUSTED_SECONDS
        return route

    async def view(self, caller: Caller, name: str) -> Index | None:
        served = self._indices.served_as(name)
        reply = await self._ask(caller, f"/{quote(name, safe='')}/_count?terminate_after=1", b"{}")
        if served is None or reply.status not in (200, 401, 403):
            return None
        if reply.status == 200:
            return self._indices.for_writing(caller, served)
        return self._indices.own[served]

    def destination(self, index: Index, name: str) -> ConcreteIndex | None:
        store = index._server("serve")
        if not (found := store.layout().indices.get(name)):
            self._indices.note_names(layout := store.layout(fresh=True))
            found = layout.write_index(name)
        return found

    async def _probe(self, caller: Caller, action: Action) -> Json | None:
        """Send a document that cannot be parsed, and so can never be stored.

        The cluster checks the caller's rights first, and creates the index as it would have anyway.
        """
        header = {"_index": action.index, "_id": "es-simhash-probe", "pipeline": "_none"}
        for name in ("routing", "require_alias", "require_data_stream"):
            if (value := getattr(action.options, name)) is not None:
                header[name] = value
        reply = await self._ask(caller, "/_bulk", b"%b\n{\n" % dumps({"create": header}))
        item = loads(reply.body)["items"][0]["create"] if reply.status == 200 else {"status": 0}
        _require_available(item["status"], item)
        return item if item["status"] == 400 else None

    async def _ask(self, caller: Caller, target: str, body: bytes) -> Reply:
        headers = [*caller, ("content-type", "application/json")]
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers]
        reply = await self._cluster.send("POST", target, encoded, body)
        _require_available(reply.status, reply.body)
        return reply


def _require_available(status: int, reply: object) -> None:
    if is_transient(status, reply):
        raise RefusedError(503, f"the cluster is busy or unavailable ({status}); try again soon")
