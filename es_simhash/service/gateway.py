"""Picks out the writes to the served indices, and passes everything else on."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from urllib.parse import unquote

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Send

from es_simhash.core.verdicts import Remove
from es_simhash.errors import SimhashError
from es_simhash.pipeline.documents import Policy
from es_simhash.service.actions import Action, Options, Verb, is_valid, read_bulk
from es_simhash.service.cluster import Cluster
from es_simhash.service.indices import Indices
from es_simhash.service.limits import Allowance
from es_simhash.service.routes import Routes
from es_simhash.service.senders import BulkSender, DocumentSender
from es_simhash.service.writes import Write, warn_of_unjudged

# In version 7 an endpoint can follow `_doc`, where an id would stand.
_WRITE = re.compile(
    r"(?:/+(?P<index>[^/_][^/]*))?/+(?P<endpoint>_bulk|_doc|_create|_update)"
    r"(?:/(?!_(?:m?search|count|mget|mapping|bulk|\w+_by_query)\b)(?P<id>[^/]+))?/*"
)
_CHANGES_INDICES = re.compile(
    r"(?:PUT|DELETE) /+(?:_data_stream/|_all|(?!_))[^/]*/*|.*(?:_rollover|_aliases|_by_query).*"
)
_BULKS = {("PUT", "_bulk", False), ("POST", "_bulk", False)}
_VERBS: dict[tuple[str, str | None, bool], Verb] = {
    ("POST", "_doc", False): "index",
    ("POST", "_doc", True): "index",
    ("PUT", "_doc", True): "index",
    ("POST", "_create", True): "create",
    ("PUT", "_create", True): "create",
    ("POST", "_update", True): "update",
    ("DELETE", "_doc", True): "delete",
}
"""By the method, the endpoint, and whether an id follows it."""
_NOT_JSON = re.compile("yaml|cbor|smile")
_BYTES_AN_ACTION = 1500
"""About what its objects and its answer take."""
_NAMES_SECONDS = 30


class Gateway:
    def __init__(self, cluster: Cluster, indices: Indices, policy: Policy, remove: Remove) -> None:
        self._cluster, self._indices = cluster, indices
        self._routes = Routes(cluster, indices, skips=policy == "skip")
        self._write = partial(Write, self._routes, indices, policy, remove)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._cluster.connected():
            await self._note_names()
            watching = asyncio.ensure_future(self._watch_names())
            try:
                yield
            finally:
                watching.cancel()

    async def serve(self, request: Request, send: Send) -> None:
        request.state.kind = "passed"
        method, path = request.method, request.scope["raw_path"].decode("latin-1")
        parts = found.groupdict() if (found := _WRITE.fullmatch(path)) else {}
        url = {name: unquote(part) for name, part in parts.items() if part}
        kind = method, url.get("endpoint"), "id" in url
        if kind in _BULKS or (kind in _VERBS and self._indices.served_as(url.get("index", ""))):
            await self._serve_write(
                request, send, {**request.query_params, **url}, _VERBS.get(kind)
            )
            return
        await self._cluster.pass_on(request, send)
        if _CHANGES_INDICES.fullmatch(f"{method} {path}"):
            self._routes.forget()
            self._indices.forget()

    async def _serve_write(
        self, request: Request, send: Send, url: dict[str, str], verb: Verb | None
    ) -> None:
        allowance: Allowance = request.state.allowance
        as_sent = await allowance.read(request)
        try:
            _require_json(request)
            body = await allowance.unpack(request, as_sent)
            read = partial(_read_one, verb, body, url) if verb else partial(read_bulk, body, url)
            actions = self._ours(read, allowance)
        except ValueError:  # nearly always the cluster refuses it too, and in its own words
            if "index" not in url or self._indices.served_as(url["index"]):
                warn_of_unjudged("a request that the service cannot read was passed on as it is")
            actions = []
        if actions:
            request.state.kind = "judged"
            sender = (DocumentSender if verb else BulkSender)(request, self._cluster, actions)
            await self._write(sender).carry_out()
            await sender.response()(request.scope, request.receive, send)
        else:
            await self._cluster.pass_on(request, send, as_sent)

    def _ours(self, read: Callable[[], Iterator[Action]], allowance: Allowance) -> list[Action]:
        """All the actions, or none if none is for a served index."""
        if not any(map(self._indices.served_as, {action.index for action in read()})):
            return []
        actions = []
        for action in read():
            allowance.take(_BYTES_AN_ACTION)
            if not is_valid(action):
                raise ValueError("the cluster refuses such an action")
            actions.append(action)
        return actions

    async def _watch_names(self) -> None:
        while True:
            await asyncio.sleep(_NAMES_SECONDS)
            await self._note_names()

    async def _note_names(self) -> None:
        for index in self._indices.own.values():
            with suppress(SimhashError):
                layout = await run_in_threadpool(index._server("serve").layout, fresh=True)
                self._indices.note_names(layout)


def _require_json(request: Request) -> None:
    given, query = request.headers.get("content-type", "json"), request.query_params
    if "json" not in given or _NOT_JSON.search(
        request.headers.get("accept", "") + query.get("format", "")
    ):
        raise ValueError("only JSON can be judged")
    if query.get("refresh", "") not in ("", "true", "false", "wait_for"):
        raise ValueError("the cluster refuses such a refresh")


def _read_one(verb: Verb, body: bytearray, url: dict[str, str]) -> Iterator[Action]:
    conditions = {name: url.get(name) for name in ("version", "version_type", "if_primary_term")}
    try:
        options = msgspec.convert({"_id": url.get("id"), **conditions}, Options)
    except msgspec.ValidationError as error:
        raise ValueError(error) from None
    yield Action.of(verb, options, url, b"", None if verb == "delete" else memoryview(body))
