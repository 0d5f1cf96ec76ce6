"""One way to send a request, whether through the user's own client or straight to a URL."""

import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from es_simhash.core.jsontext import loads
from es_simhash.errors import StoreError, UsageError
from es_simhash.stores.server.access import authorization, checked_url, url_credentials

_LONGEST_TIMEOUT = 86_400
_NOT_ELASTICSEARCH = (
    "the elasticsearch client works only with Elasticsearch, and this server is not one; "
    "pass its URL or an opensearchpy.OpenSearch"
)


class Request(NamedTuple):
    method: str
    path: str
    params: Mapping[str, str]
    body: bytes | None
    content_type: str


class NoReplyError(Exception):
    """The request may or may not have been carried out."""


@dataclass(frozen=True)
class Client:
    send: Callable[[Request], tuple[int, Any]]
    """Returns the status and parsed body, or raises `NoReplyError`."""
    label: str
    """What to call the server in messages. Never holds a secret."""
    close: Callable[[], None] = lambda: None


def adopt(client: Any) -> Client:
    """Wrap the user's client, which keeps its own hosts, credentials and time-outs."""
    packages = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    if any(kind.__name__.startswith("Async") for kind in type(client).__mro__):
        raise UsageError("es-simhash needs a synchronous client; pass one, or the server's URL")
    if "elasticsearch" in packages:
        return Client(_ElasticsearchSender(client), "the Elasticsearch server")
    if "opensearchpy" in packages:
        return Client(lambda request: _send_opensearch(client, request), "the OpenSearch server")
    raise UsageError(
        f"cannot talk to a server through a {type(client).__name__}; pass a URL, "
        "an elasticsearch.Elasticsearch or an opensearchpy.OpenSearch"
    )


class _ElasticsearchSender:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._media_type = "application/{}"

    def __call__(self, request: Request) -> tuple[int, Any]:
        import elasticsearch

        media_type = self._media_type  # another thread may change it meanwhile
        headers = {"accept": media_type.format("json")}
        if request.body is not None:
            headers["content-type"] = media_type.format(request.content_type)
        try:
            reply = self._client.perform_request(
                request.method,
                request.path,
                params=request.params,
                headers=headers,
                body=request.body,
            )
        except elasticsearch.UnsupportedProductError:
            raise UsageError(_NOT_ELASTICSEARCH) from None
        except elasticsearch.ApiError as error:
            # The client checks the product only once a request has succeeded.
            if error.meta.status == 406 and "vnd.elasticsearch" in str(error.body):
                raise UsageError(_NOT_ELASTICSEARCH) from None
            if "media_type_header" in str(error.body) and "vnd" not in media_type:
                # Client 9 asks for version 9 replies, which a version 8 server cannot give.
                self._media_type = "application/vnd.elasticsearch+{}; compatible-with=8"
                return self(request)
            return error.meta.status, error.body
        except elasticsearch.TransportError as error:
            raise _unanswered(error, isinstance(error, elasticsearch.SSLError)) from None
        return reply.meta.status, reply.body


def _send_opensearch(client: Any, request: Request) -> tuple[int, Any]:
    import opensearchpy

    try:
        return 200, client.transport.perform_request(
            request.method,
            request.path,
            params=dict(request.params),
            body=None if request.body is None else request.body.decode(),
            headers={"content-type": f"application/{request.content_type}"},
        )
    except opensearchpy.ConnectionError as error:
        raise _unanswered(error, isinstance(error, opensearchpy.SSLError)) from None
    except opensearchpy.TransportError as error:
        if not isinstance(error.status_code, int):  # "N/A": it found no node to ask
            raise NoReplyError(error.error) from None
        return error.status_code, error.info or error.error
    except opensearchpy.SerializationError:
        return 200, "it is not JSON"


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
    """Use Elastic's bare transport, which unlike its client suits every server and version."""
    import elastic_transport as transport

    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise UsageError(f"timeout is above 0 and at most {_LONGEST_TIMEOUT:,} s, not {timeout}")
    url = _cloud_url(cloud_id) if cloud_id else url or ""
    address = checked_url(url, "the server's", 9200)
    port = address.port or (443 if address.scheme == "https" else 80)
    node = transport.NodeConfig(
        address.scheme, address.hostname or "", port, address.path, request_timeout=timeout
    )
    if node.scheme == "https":
        if ca_certs and not Path(ca_certs).is_file():
            raise UsageError(f"there is no file {ca_certs}; give --ca-certs a PEM file")
        ca_path = os.fspath(ca_certs) if ca_certs and verify_certs else None
        node = node.replace(ca_certs=ca_path, verify_certs=verify_certs, ssl_show_warn=False)
    headers = {"accept": "application/json"}
    credentials = authorization(api_key, basic_auth) or authorization(None, url_credentials(url))
    if credentials:
        headers["authorization"] = credentials
    connection = transport.Urllib3HttpNode(node)

    def send(request: Request) -> tuple[int, Any]:
        target = f"{request.path}?{urlencode(request.params)}" if request.params else request.path
        content_type = {"content-type": f"application/{request.content_type}"}
        try:
            meta, body = connection.perform_request(
                request.method, target, request.body, transport.HttpHeaders(headers | content_type)
            )
        except (transport.TransportError, ssl.SSLError) as error:
            raise _unanswered(error, isinstance(error, transport.TlsError | ssl.SSLError)) from None
        try:
            return meta.status, loads(body)
        except ValueError:
            return meta.status, body[:200].decode(errors="replace")

    return Client(send, connection.base_url, connection.close)


def _cloud_url(cloud_id: str) -> str:
    from elastic_transport.client_utils import parse_cloud_id

    with suppress(ValueError):
        if address := parse_cloud_id(cloud_id).es_address:
            return checked_url("https://{}:{}".format(*address), "the cloud id's", 443).geturl()
    raise UsageError("the cloud id is not valid; copy it again from Elastic Cloud")
