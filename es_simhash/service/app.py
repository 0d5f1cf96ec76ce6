"""The ASGI application: each request is the service's own, a write to judge, or the cluster's."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute, Router
from starlette.types import Message, Receive, Scope, Send

from es_simhash.errors import SimhashError
from es_simhash.service import metrics
from es_simhash.service.gateway import Gateway
from es_simhash.service.guard import HEALTH, Guard
from es_simhash.service.limits import Limits
from es_simhash.service.logs import log
from es_simhash.service.replies import RefusedError, error_reply, status_of

_OURS = re.compile(r"(?:/[^/]+)?/_simhash(?:/.*)?")


@dataclass
class _Answer:
    """A `Send` that knows whether it is too late for an error."""

    send: Send
    has_begun: bool = False

    async def __call__(self, message: Message) -> None:
        self.has_begun = True
        await self.send(message)


class App:
    def __init__(
        self, routes: Sequence[BaseRoute], gateway: Gateway | None, guard: Guard, limits: Limits
    ) -> None:
        self._router, self._gateway = Router(routes), gateway
        self._guard, self._limits = guard, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self  # the router then raises its errors, for us to shape
        request, answer, began = Request(scope, receive), _Answer(send), time.perf_counter()
        request.state.kind = "api"
        try:
            self._guard.check(request)
            await self._serve(request, answer)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # the time to drain is up
            await self._fail(request, answer, RefusedError(503, "the service stops; try again"))
        except Exception as error:
            await self._fail(request, answer, error)
        metrics.LATENCY.labels(request.state.kind).observe(time.perf_counter() - began)

    async def _serve(self, request: Request, send: Send) -> None:
        path = request.scope["path"]
        admitted = nullcontext() if path.startswith(HEALTH) else self._limits.admit()
        with admitted as request.state.allowance:
            if self._gateway and not _OURS.fullmatch(path):
                await self._gateway.serve(request, send)
            else:
                await self._router(request.scope, request.receive, send)

    async def _fail(self, request: Request, answer: _Answer, error: Exception) -> None:
        if isinstance(error, SimhashError):
            status, reason = status_of(error), str(error)
        elif isinstance(error, HTTPException):
            status, reason = error.status_code, f"{error.detail}; see /_simhash/openapi.json"
        else:
            status, reason = 500, "es-simhash has a fault; its log says where"
        metrics.ERRORS.labels(request.state.kind, status).inc()
        if status >= 500:
            log.warning("answered %d", status, exc_info=error)
        if not answer.has_begun:  # otherwise the server closes the connection, which says it too
            await error_reply(request, status, reason)(request.scope, request.receive, answer)
