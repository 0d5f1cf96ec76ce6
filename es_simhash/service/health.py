"""Whether the service is alive and ready, and its metrics."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from es_simhash.core.filters import Select
from es_simhash.errors import SimhashError
from es_simhash.index import Index
from es_simhash.service import metrics
from es_simhash.service.cluster import Cluster
from es_simhash.service.guard import HEALTH
from es_simhash.service.indices import Caller, Indices, caller_of
from es_simhash.service.replies import RefusedError, json_reply, status_of


class Health:
    def __init__(self, indices: Indices, cluster: Cluster | None) -> None:
        self._indices, self._cluster = indices, cluster
        self._last_reader: Caller | None = None
        self.routes = [
            Route(HEALTH, self._ready),
            Route(f"{HEALTH}/live", lambda request: json_reply(request, {"status": "alive"})),
            Route("/_simhash/metrics", self._metrics),
        ]

    async def _ready(self, request: Request) -> Response:
        """A cluster that asks for credentials is there, too."""
        if self._cluster and (reply := await self._cluster.send("HEAD", "/", [])).status >= 500:
            raise RefusedError(503, f"the cluster answers {reply.status}")
        return json_reply(request, {"status": "ready"})

    async def _metrics(self, request: Request) -> Response:
        """Counts tell something of the documents, so they are for those who may read them."""
        caller = caller_of(request)
        for name in self._indices.own:
            try:
                pending = await run_in_threadpool(self._pending, caller, name)
            except SimhashError as error:
                status = status_of(error)
                if status in (401, 403) or (status == 503 and caller != self._last_reader):
                    raise
                pending = float("nan")
            metrics.PENDING.labels(name).set(pending)
        self._last_reader = caller
        return Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_LATEST)

    def _pending(self, caller: Caller, name: str) -> float:
        index: Index = self._indices.for_reading(caller, name)
        return index._store.count(Select(index._store.target, index.settings).pending)
