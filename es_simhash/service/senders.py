"""A sender's request, passed to the cluster in parts and answered as one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import Response

from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.service.actions import Action
from es_simhash.service.cluster import Cluster, Reply
from es_simhash.service.filtering import filtered
from es_simhash.service.replies import RefusedError, json_reply

Part = Sequence[tuple[Action, bytes | None]]
"""Actions, each with the source to send in place of its own."""
_OF_THE_REPLY = ("filter_path", "pretty")
_PASSED_BACK = (b"warning", b"x-opaque-id")


class Sender(ABC):
    """Every part goes with the request's own headers and parameters, and so with its rights."""

    def __init__(self, request: Request, cluster: Cluster, actions: list[Action]) -> None:
        self.request, self.actions, self._cluster = request, actions, cluster
        self.refusal: Reply | RefusedError | None = None
        """Set once the cluster has refused a whole part, or has not answered."""
        self.warnings: set[str] = set()
        self._headers: dict[tuple[bytes, bytes], None] = {}
        self._began = time.monotonic()

    @property
    def refresh(self) -> str:
        return self.request.query_params.get("refresh", "false") or "true"

    async def send(self, part: Part, *, is_judged: bool) -> list[Json]:
        """An item for each action. Judged parts are many, so they are refreshed together later."""
        dropped = (*_OF_THE_REPLY, "refresh") if is_judged else _OF_THE_REPLY
        query = [pair for pair in self.request.query_params.multi_items() if pair[0] not in dropped]
        try:
            items = None if self.refusal else await self._send(part, query)
        except RefusedError as error:
            self.refusal, items = error, None
        if items is None:
            return [{"status": 503, "error": "the request was refused"}] * len(part)
        for (action, _), item in zip(part, items, strict=True):
            action.item = item
            if is_judged and self.refresh == "true" and "_seq_no" in item:
                item["forced_refresh"] = True
        return items

    def response(self) -> Response:
        if isinstance(self.refusal, RefusedError):
            raise self.refusal
        if self.refusal:
            return self.refusal.with_body(self.refusal.body)
        status, body = self._answer()
        if "error" not in body:
            body = filtered(body, self.request.query_params.get("filter_path", ""))
        response = json_reply(self.request, body, status)
        ours = [(b"warning", b"299 es-simhash %b" % dumps(one)) for one in sorted(self.warnings)]
        response.raw_headers += [*self._headers, *ours]
        return response

    async def _request(
        self, method: str, path: str, query: list[tuple[str, str]], body: bytes | None
    ) -> Reply:
        target = f"{path}?{urlencode(query)}" if query else path
        reply = await self._cluster.send(method, target, self.request.headers.raw, body)
        passed = (*_PASSED_BACK, b"location")
        self._headers |= dict.fromkeys(
            (k.lower(), v) for k, v in reply.headers if k.lower() in passed
        )
        return reply

    @property
    def _path(self) -> str:
        return str(self.request.scope["raw_path"].decode("latin-1"))

    @abstractmethod
    async def _send(self, part: Part, query: list[tuple[str, str]]) -> list[Json] | None: ...

    @abstractmethod
    def _answer(self) -> tuple[int, Json]: ...


class BulkSender(Sender):
    _ingest_took: int | None = None

    async def _send(self, part: Part, query: list[tuple[str, str]]) -> list[Json] | None:
        lines: list[bytes | memoryview] = []
        for action, source in part:
            lines.append(_line(action))
            if action.source is not None:
                lines.append(source or action.source)
        reply = await self._request("POST", self._path, query, b"\n".join([*lines, b""]))
        if reply.status != 200:
            self.refusal = reply
            return None
        body = loads(reply.body)
        if "ingest_took" in body:
            self._ingest_took = (self._ingest_took or 0) + body["ingest_took"]
        return [answer for item in body["items"] for answer in item.values()]

    def _answer(self) -> tuple[int, Json]:
        body: Json = {"took": round(1000 * (time.monotonic() - self._began))}
        if self._ingest_took is not None:
            body["ingest_took"] = self._ingest_took
        # Fluent Bit looks for `"errors":false,"items":[`, so these two stand together.
        body["errors"] = any("error" in (action.item or {}) for action in self.actions)
        body["items"] = [{_verb_of(action): action.item} for action in self.actions]
        return 200, body


class DocumentSender(Sender):
    """For `_doc`, `_create` and `_update`."""

    async def _send(self, part: Part, query: list[tuple[str, str]]) -> list[Json] | None:
        ((action, source),) = part
        # Not PUT, which the client library would send again after a dropped connection.
        method, path = "DELETE" if action.verb == "delete" else "POST", self._path
        if action.made_id:
            path = f"/{quote(action.index, safe='')}/_create/{action.made_id}"
            query = [pair for pair in query if pair[0] != "op_type"]
        reply = await self._request(
            method, path, query, source or bytes(action.source or b"") or None
        )
        if reply.status >= 300 and b'"result":"not_found"' not in reply.body:
            self.refusal = reply
            return None
        return [loads(reply.body) | {"status": reply.status}]

    def _answer(self) -> tuple[int, Json]:
        body = dict(self.actions[0].item or {})
        return body.pop("status"), body


def _verb_of(action: Action) -> str:
    return action.options.op_type or action.verb if action.verb == "index" else action.verb


def _line(action: Action) -> bytes | memoryview:
    """A role that may only add documents may give an id only to `create`."""
    if not action.made_id:
        return action.line
    options = loads(bytes(action.line))[action.verb]
    options.pop("op_type", None)
    return dumps({"create": options | {"_id": action.made_id}})
