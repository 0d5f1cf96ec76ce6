"""Starts the service, and drains it on SIGTERM or Ctrl-C."""

import asyncio
import ssl
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

import uvicorn

from es_simhash.core.verdicts import Remove
from es_simhash.errors import StoreError, UsageError
from es_simhash.pipeline.documents import Policy, require_policy
from es_simhash.pipeline.threads import in_background
from es_simhash.service import api, console
from es_simhash.service.app import App
from es_simhash.service.cluster import Cluster
from es_simhash.service.follower import follow as keep_following
from es_simhash.service.gateway import Gateway
from es_simhash.service.guard import Guard, is_loopback
from es_simhash.service.health import Health
from es_simhash.service.indices import Indices
from es_simhash.service.limits import MIB, Limits
from es_simhash.service.logs import log, log_as_json
from es_simhash.stores.server.connection import Connection, connect

_DRAIN_SECONDS = 25
"""Within the 30 that Kubernetes allows."""
_CLOSING_SECONDS = 20
_IDLE_SECONDS = 300
"""Longer than clients and load balancers keep a connection, so that it is they who close it."""


def serve(
    server: str | Connection | None,
    index: str | Sequence[str],
    *,
    host: str = "127.0.0.1",
    port: int = 9280,
    on_duplicate: Policy = "tag",
    remove: Remove = "covered",
    follow: float | None = None,
    token: str | None = None,
    allow_host: Sequence[str] = (),
    tls_cert: str | None = None,
    tls_key: str | None = None,
    max_body: int = 100,
    max_requests: int = 1000,
    **settings: Any,
) -> None:
    """Serve these indices until SIGTERM or Ctrl-C. See docs/service.md.

    `server` is a URL or the result of `connect`, and None for SQLite files. `follow` is in seconds,
    and `max_body` in MiB. `settings` are those that `Index` takes.
    """
    require_policy(on_duplicate, remove)
    connection = connect(server) if isinstance(server, str) else server
    _require_safe(connection, host, token)
    names = [index] if isinstance(index, str) else index
    indices = Indices(names, connection and connection.impatient(), settings)
    cluster = Cluster(connection) if connection else None
    gateway = Gateway(cluster, indices, on_duplicate, remove) if cluster else None
    routes = [*api.routes(indices), console.route(indices), *Health(indices, cluster).routes]
    guard = Guard([name.lower() for name in (host, *allow_host)], token)
    config = uvicorn.Config(
        App(routes, gateway, guard, Limits(max_body * MIB, max_requests)),
        host,
        port,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    _load(config)
    log_as_json()
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    _require_settings_agree(indices)

    stop = threading.Event()
    jobs = [partial(keep_following, i, follow, stop) for i in indices.own.values() if follow]
    followers = list(map(in_background, jobs))
    try:
        with suppress(KeyboardInterrupt):  # the server raises its signal again once it has drained
            asyncio.run(_run(config, gateway, ", ".join(names)))
    finally:
        stop.set()
        # Both are safe to stop anywhere, and a cluster that hangs must not keep us.
        wait([*followers, in_background(indices.close)], timeout=_CLOSING_SECONDS)
    log.info("stopped")


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: Any = None) -> None:
        log.info("stopping once the requests under way are answered")
        await super().shutdown(sockets)


async def _run(config: uvicorn.Config, gateway: Gateway | None, names: str) -> None:
    async with AsyncExitStack() as stack:
        if gateway:
            await stack.enter_async_context(gateway.running())
        scheme = "https" if config.is_ssl else "http"
        log.info("serving %s at %s://%s:%d/_simhash/", names, scheme, config.host, config.port)
        try:
            await _Server(config).serve()
        except SystemExit:
            raise UsageError(f"cannot listen on port {config.port}; name another --port") from None


def _require_safe(connection: Connection | None, host: str, token: str | None) -> None:
    if connection and connection.credentials is None:
        raise UsageError("the service must not lend a client's credentials; give the server's URL")
    if connection and token:
        raise UsageError("--token is for a SQLite file; the cluster checks its callers itself")
    if not (connection or token or is_loopback(host)):
        raise UsageError(f"anyone who can reach {host} could read the file; give --token")


def _load(config: uvicorn.Config) -> None:
    if bool(config.ssl_certfile) != bool(config.ssl_keyfile):
        raise UsageError("--tls-cert and --tls-key go together; give both")
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise UsageError(f"--tls-cert and --tls-key must be PEM files ({error})") from None


def _require_settings_agree(indices: Indices) -> None:
    """Only as far as the service may see. The cluster may also come up after it."""
    for index in indices.own.values():
        try:
            log.info("%s is judged with the recipe %s", index.name, index.settings.recipe)
        except StoreError as error:
            log.warning("the service itself cannot read %s: %s", index.name, error)
