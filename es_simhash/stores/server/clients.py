"""One way to send a request, whether through the user's own client or straight to a URL."""

import os
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from urllib3 import HTTPConnectionPool
from urllib3.exceptions import HTTPError, SSLError

from es_simhash.core.jsontext import Json, loads
from es_simhash.errors import StoreError, UsageError
from es_simhash.forks import renew_in_child
from es_simhash.stores.server.access import (
    authorization,
    checked_url,
    cloud_url,
    pool_opener,
    url_credentials,
)

_LONGEST_TIMEOUT = 86_400
_UNSUITED_CLIENT = (
    "this elasticsearch client does not work with this server, which is OpenSearch or an older "
    "Elasticsearch; pass its URL or an opensearchpy.OpenSearch"
)


class Request(NamedTuple):
    method: str
    path: str
    params: Mapping[str, str]
    body: bytes | None
    content_type: str
    caller: Mapping[str, str] | None = None
    """The headers that identify someone else, to be sent in place of the client's credentials."""


class NoReplyError(Exception):
    """The request may or may not have been carried out."""


@dataclass(frozen=True)
class Client:
    send: Callable[[Request], tuple[int, Any]]
    """Returns the status and parsed body, or raises `NoReplyError`."""
    label: str
    """What to call the server in messages. Never holds a secret."""
    address: Callable[[], Json]
    """The arguments of `connect` that lead another process to this server, without secrets."""
    close: Callable[[], None] = lambda: None
    credentials: Json | None = field(default=None, repr=False)
    """The rest of those arguments. None for the user's own client, which does not tell."""


Wait = Callable[[Any], Any]
"""Turns what a client's call returns into its result."""


def is_asynchronous(client: Any) -> bool:
    return any(kind.__name__.startswith("Async") for kind in type(client).__mro__)


def adopt(client: Any, wait: Wait | None = None) -> Client:
    """Wrap the user's client, which keeps its own hosts, credentials and time-outs.

    An asynchronous one needs `wait`.
    """
    if wait is None and is_asynchronous(client):
        raise UsageError(
            "Index and connect need a synchronous client; give this one to es_simhash.AsyncIndex"
        )
    wait = wait or (lambda result: result)
    packages = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    if "opensearchpy" in packages:
        renew_in_child(client.transport, _reconnect_v7)
        send = partial(_send_v7, "opensearchpy", client, wait)
        return Client(send, "the OpenSearch server", partial(_address_v7, client))
    if "elasticsearch" not in packages:
        raise UsageError(
            f"cannot talk to a server through a {type(client).__name__}; pass a URL, "
            "an elasticsearch.Elasticsearch or an opensearchpy.OpenSearch"
        )
    label = "the Elasticsearch server"
    if hasattr(client, "perform_request"):
        renew_in_child(client.transport, _reconnect)
        return Client(_ElasticsearchSender(client, wait), label, partial(_address, client))
    renew_in_child(client.transport, _reconnect_v7)
    send = partial(_send_v7, "elasticsearch", client, wait)
    return Client(send, label, partial(_address_v7, client))


def _reconnect(transport: Any) -> None:
    """Give the user's client new sockets. No client notices a fork by itself."""
    old = transport.node_pool
    transport.node_pool = type(old)(
        [node.config for node in old.all()],
        node_class=old.node_class,
        dead_node_backoff_factor=old.dead_node_backoff_factor,
        max_dead_node_backoff=old.max_dead_node_backoff,
        node_selector_class=type(old.node_selector),
    )


def _reconnect_v7(transport: Any) -> None:
    if is_asynchronous(transport):  # it keeps to the first event loop that it meets
        transport.loop = transport.kwargs["loop"] = transport.sniffing_task = None
        transport._async_init_called = False
    del transport.connection_pool  # or its connections would be used again
    transport.set_connections(transport.hosts)
    transport.seed_connections = list(transport.connection_pool.connections)


def _address(client: Any) -> Json:
    node = client.transport.node_pool.get()
    tls = {"ca_certs": node.config.ca_certs, "verify_certs": node.config.verify_certs}
    return {"server": node.base_url, **tls}


def _address_v7(client: Any) -> Json:
    node, given = client.transport.get_connection(), client.transport.kwargs
    tls = {name: given[name] for name in ("ca_certs", "verify_certs") if name in given}
    return {"server": node.host + node.url_prefix, **tls}


class _ElasticsearchSender:
    """For versions 8 and 9 of the client."""

    def __init__(self, client: Any, wait: Wait) -> None:
        self._client = client
        self._wait = wait
        self._media_type = "application/{}"

    def __call__(self, request: Request) -> tuple[int, Any]:
        import elasticsearch

        media_type = self._media_type  # another thread may change it meanwhile
        headers = {"accept": media_type.format("json")}
        if request.body is not None:
            headers["content-type"] = media_type.format(request.content_type)
        try:
            reply = self._wait(
                self._client.perform_request(
                    request.method,
                    request.path,
                    params=request.params,
                    headers=headers,
                    body=request.body,
                )
            )
        except elasticsearch.UnsupportedProductError:
            raise UsageError(_UNSUITED_CLIENT) from None
        except elasticsearch.ApiError as error:
            # The client checks the product only once a request has succeeded.
            if error.meta.status == 406 and "vnd.elasticsearch" in str(error.body):
                raise UsageError(_UNSUITED_CLIENT) from None
            if "media_type_header" in str(error.body) and "vnd" not in media_type:
                # Client 9 asks for version 9 replies, which a version 8 server cannot give.
                self._media_type = "application/vnd.elasticsearch+{}; compatible-with=8"
                return self(request)
            return error.meta.status, error.body
        except elasticsearch.TransportError as error:
            raise _unanswered(error, isinstance(error, elasticsearch.SSLError)) from None
        return reply.meta.status, reply.body


def _send_v7(package: str, client: Any, wait: Wait, request: Request) -> tuple[int, Any]:
    """For version 7 of the elasticsearch client, and for opensearch-py, which is a fork of it."""
    errors = import_module(f"{package}.exceptions")
    try:
        return 200, wait(
            client.transport.perform_request(
                request.method,
                request.path,
                params=dict(request.params),
                body=None if request.body is None else request.body.decode(),
                headers={"content-type": f"application/{request.content_type}"},
            )
        )
    except errors.ConnectionError as error:
        raise _unanswered(error, isinstance(error, errors.SSLError)) from None
    except errors.TransportError as error:
        if not isinstance(error.status_code, int):  # "N/A": it found no node to ask
            raise NoReplyError(error.error) from None
        return error.status_code, error.info or error.error
    except errors.SerializationError:
        return 200, "it is not JSON"
    except getattr(errors, "UnsupportedProductError", ()):
        raise UsageError(_UNSUITED_CLIENT) from None


def _unanswered(error: Exception, is_tls: bool) -> Exception:
    cause: BaseException = error
    while inner := next(iter(getattr(cause, "errors", ())), cause.__cause__):
        cause = inner
    if is_tls and "EOF" not in str(cause):
        return StoreError(
            f"the TLS connection failed ({cause}); give the cluster's CA certificate with "
            "--ca-certs, or use http:// if the server has no TLS"
        )
    return NoReplyError(getattr(cause, "strerror", None) or str(cause) or type(cause).__name__)


class _Sockets:
    """A pool that belongs to one process, and that can be used again after `close`."""

    def __init__(self, open: Callable[[], HTTPConnectionPool]) -> None:
        self._open, self.pool = open, open()
        renew_in_child(self, _Sockets._renew)

    def _renew(self) -> None:
        self.pool = self._open()

    def close(self) -> None:
        old = self.pool
        self._renew()
        old.close()


def open_url(
    url: str | None,
    *,
    cloud_id: str | None,
    api_key: str | None,
    basic_auth: tuple[str, str] | None,
    ca_certs: str | os.PathLike[str] | None,
    verify_certs: bool,
    timeout: float,
) -> Client:
    """Speak plain HTTP, which unlike Elastic's client suits every server and version."""
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"timeout is above 0 and at most {_LONGEST_TIMEOUT:,} s, not {timeout}")
    url = cloud_url(cloud_id) if cloud_id else url or ""
    address = checked_url(url, "the server's", 9200)
    sockets = _Sockets(pool_opener(address, ca_certs, verify_certs, timeout))
    headers = {"accept": "application/json", "user-agent": "es-simhash"}
    basic_auth = basic_auth or (None if api_key else url_credentials(url))
    credentials = authorization(api_key, basic_auth)
    own = {"authorization": credentials} if credentials else {}

    def send(request: Request) -> tuple[int, Any]:
        query = f"?{urlencode(request.params)}" if request.params else ""
        identity = own if request.caller is None else request.caller
        try:
            reply = sockets.pool.urlopen(
                request.method,
                address.path + request.path + query,
                request.body,
                {**headers, **identity, "content-type": f"application/{request.content_type}"},
            )
        except (HTTPError, OSError) as error:
            raise _unanswered(error, isinstance(error, SSLError | ssl.SSLError)) from None
        try:
            return reply.status, loads(reply.data)
        except ValueError:
            return reply.status, reply.data[:200].decode(errors="replace")

    host = address.netloc if address.port else f"{address.netloc.rstrip(':')}:{sockets.pool.port}"
    label = f"{address.scheme}://{host.lower()}{address.path}"
    tls = {"ca_certs": ca_certs and Path(ca_certs).absolute(), "verify_certs": verify_certs}
    arguments = {"server": label, "timeout": timeout, **tls}
    secrets = {"api_key": api_key, "basic_auth": basic_auth}
    return Client(send, label, lambda: arguments, sockets.close, secrets)
