"""What the proxy can do to a request in place of simply forwarding it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .errors import error_reply, json_reply, rejection
from .messages import Reply, Request
from .server import Server

Forward = Callable[[Request], Reply]
Effect = Callable[[Request, Forward], Reply]


class ConnectionDropped(Exception):
    """The client is to get no reply."""


@dataclass
class Fault:
    """A choice of requests, made by `Proxy.on`. One of the public methods gives it its effect."""

    server: Server = field(repr=False)
    endpoint: str
    method: str | None
    nth: int
    times: int | None
    where: Callable[[Request], bool] | None
    seen: int = 0
    fired: int = 0
    effect: Effect | None = field(default=None, repr=False)

    def fail(self, status: int, **error: str) -> "Fault":
        """Answer with an error and forward nothing. `type=` and `reason=` replace the usual."""
        return self._do(
            lambda request, forward: error_reply(request, status, self.server.is_opensearch, error)
        )

    def answer(self, status: int, body: Any, **headers: str) -> "Fault":
        """Answer as something in front of the server might: with JSON, or a string as HTML."""
        is_html = isinstance(body, str)
        headers["Content-Type"] = "text/html" if is_html else "application/json"
        reply = Reply(status, headers, (body if is_html else json.dumps(body)).encode())
        return self._do(lambda request, forward: reply)

    def reject_items(self, *positions: int, status: int = 429, **error: str) -> "Fault":
        """Refuse the bulk items at these positions (all, if none is given) and apply the rest."""

        def effect(request: Request, forward: Forward) -> Reply:
            items = request.bulk_items
            refused = [n for n in range(len(items)) if n in positions or not positions]
            kept = [item for n, item in enumerate(items) if positions and n not in positions]
            if kept:
                reply = forward(request.with_bulk_items(kept))
            else:
                reply = json_reply(200, {"took": 0}, self.server.is_opensearch)
            if reply.status != 200 or not refused:
                return reply
            results = reply.json.get("items", [])
            cause = rejection(self.server.is_opensearch) | error
            for n in refused:
                ((action, target),) = items[n][0].items()
                index = target.get("_index") or request.path.split("/")[1]
                result = {"_index": index, "_id": target.get("_id"), "status": status}
                results.insert(n, {action: result | {"error": cause}})
            return reply.with_json(reply.json | {"errors": True, "items": results})

        return self._do(effect)

    def drop_connection(self, *, applied: bool = True) -> "Fault":
        """Close the connection unanswered, by default after the server has done the work."""

        def effect(request: Request, forward: Forward) -> Reply:
            if applied:
                forward(request)
            raise ConnectionDropped

        return self._do(effect)

    def lose_shard(self) -> "Fault":
        """Answer a search, scroll or count with 200, one failed shard and half of the hits."""

        def report(body: dict[str, Any]) -> None:
            shards = body.get("_shards", {})
            if "failed" in shards:
                shards["failed"] += 1
            if "successful" in shards:
                shards["successful"] -= 1
                reason = {"type": "no_shard_available_action_exception", "reason": None}
                shards["failures"] = [{"shard": 0, "node": None, "reason": reason}]

        return self._cut_short(report)

    def time_out(self) -> "Fault":
        """Answer a search or scroll with 200, `timed_out` and half of the hits."""

        def report(body: dict[str, Any]) -> None:
            if "timed_out" in body:
                body["timed_out"] = True

        return self._cut_short(report)

    def expire_scroll(self) -> "Fault":
        """Clear the scroll on the server just before the request for its next page arrives."""

        def clear(request: Request) -> None:
            scroll_id = request.params.get("scroll_id") or request.json["scroll_id"]
            self.server.request("DELETE", "/_search/scroll", {"scroll_id": scroll_id}, ok=(404,))

        return self.run(clear)

    def run(self, callback: Callable[[Request], object]) -> "Fault":
        """Call `callback(request)` just before forwarding: a rival write, a pause, a restart."""

        def effect(request: Request, forward: Forward) -> Reply:
            callback(request)
            return forward(request)

        return self._do(effect)

    def claims(self, request: Request) -> bool:
        """Count the request if it matches, and say whether its turn has come."""
        if self.effect is None or not request.is_to(self.endpoint, self.method):
            return False
        if self.where and not self.where(request):
            return False
        self.seen += 1
        due = self.seen >= self.nth and (self.times is None or self.fired < self.times)
        self.fired += due
        return due

    def _cut_short(self, report: Callable[[dict[str, Any]], None]) -> "Fault":
        # `report` only changes what is in the reply, so a client whose `filter_path` hides the
        # failure is as blind to it as it would be without the proxy.
        def effect(request: Request, forward: Forward) -> Reply:
            reply = forward(request)
            if reply.status != 200:
                return reply
            body = reply.json
            hits = body.get("hits", {})
            if "hits" in hits:
                del hits["hits"][::2]
            if isinstance(hits.get("total"), dict):
                hits["total"]["value"] //= 2
            if "count" in body:
                body["count"] //= 2
            report(body)
            return reply.with_json(body)

        return self._do(effect)

    def _do(self, effect: Effect) -> "Fault":
        self.effect = effect
        return self
