"""Whether the service is alive and ready, and its metrics."""

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from es_simhash.core.filters import Select
from es_simhash.errors import SimhashError
from es_simhash.service import metrics
from es_simhash.service.cluster import Cluster
from es_simhash.service.guard import HEALTH
from es_simhash.service.indices import Caller, Indices, caller_of
from es_simhash.service.replies import RefusedError, json_reply, status_of


class Health:
    def __init__(self, indices: Indices, cluster: Cluster | None) -> None:
        self._indices, self._cluster = indices, cluster
        self._last_seen: dict[str, Caller] = {}
        """Who last read each index, and so may have its metrics while the cluster is down."""
        self.routes = [
            Route(HEALTH, self._ready),
            Route(f"{HEALTH}/live", self._alive),
            Route("/_simhash/metrics", self._metrics),
        ]

    async def _alive(self, request: Request) -> Response:
        return json_reply(request, {"status": "alive"})

    async def _ready(self, request: Request) -> Response:
        """A cluster that asks for credentials is there, too."""
        if self._cluster and (reply := await self._cluster.send("HEAD", "/", [])).status >= 500:
            raise RefusedError(503, f"the cluster answers {reply.status}")
        return json_reply(request, {"status": "ready"})

    def _metrics(self, request: Request) -> Response:
        """Counts tell something of an index's documents, so they are for those who may read it."""
        caller = caller_of(request)
        readable = {name for name in self._indices.own if self._count_pending(caller, name)}
        return Response(metrics.exposition(readable), media_type=CONTENT_TYPE_LATEST)

    def _count_pending(self, caller: Caller, name: str) -> bool:
        """Returns whether the caller may read the index."""
        index = self._indices.for_reading(caller, name)
        try:
            pending = index._store.count(Select(index._store.target, index.settings).pending)
        except SimhashError as error:
            if status_of(error) in (401, 403):
                raise
            metrics.PENDING.labels(name).set(float("nan"))
            return self._last_seen.get(name) == caller
        if not index._store.indices():  # a pattern passes over what is forbidden
            return False
        metrics.PENDING.labels(name).set(pending)
        self._last_seen[name] = caller
        return True
