"""A connection to a server: it retries what is worth retrying, and explains what is not."""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.records import values_at
from es_simhash.errors import StoreError, UnsuitableIndexError, UsageError
from es_simhash.stores.server.clients import Client, NoReplyError, Request, adopt, open_url
from es_simhash.stores.server.patterns import Pattern

_TRANSIENT = (429, 502, 503, 504)
_RESTARTING = (
    "node_closed",
    "node_not_connected",
    "node_disconnected",
    "no_shard_available",
    "shard_not_found",
    "illegal_index_shard_state",
)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_RETRY_FOR = 90
_AMAZON_SERVERLESS = (
    "Amazon OpenSearch Serverless is not supported, as it can neither refresh nor scroll; "
    "use a domain of Amazon OpenSearch Service, or another server"
)


class MissingIndexError(UnsuitableIndexError):
    index = ""
    """Its name, with any date math worked out."""


@dataclass
class _History:
    """Shared by the copies of a connection."""

    has_replies: bool = False
    repeats: int = 0


@dataclass(frozen=True)
class Connection:
    """A server to give to `Index`. Make one with `connect`."""

    _client: Client
    retry_for: float = _RETRY_FOR
    _history: _History = field(default_factory=_History)
    _pattern: Pattern | None = None

    def __repr__(self) -> str:
        return f"<Connection to {self._client.label}>"

    def close(self) -> None:
        self._client.close()

    @property
    def repeats(self) -> int:
        """How many requests have been sent again."""
        return self._history.repeats

    @property
    def address(self) -> Json:
        """The arguments of `connect` for the same server, but for the credentials."""
        return self._client.address() | {"retry_for": self.retry_for}

    @property
    def credentials(self) -> Json | None:
        """None if they are inside the user's own client."""
        return self._client.credentials

    def impatient(self) -> "Connection":
        """The same connection for when someone is waiting on the answer."""
        return replace(self, retry_for=min(self.retry_for, 5))

    def on_behalf_of(
        self, caller: Mapping[str, str], may_help: Callable[[str], bool]
    ) -> "Connection":
        """With a caller's credentials. Ours serve only for a forbidden path that we `may_help`."""
        send_as_ours = self._client.send

        def send(request: Request) -> tuple[int, Any]:
            refused = send_as_ours(request._replace(caller=caller))
            if refused[0] != 403 or not may_help(request.path):
                return refused
            helped = send_as_ours(request)
            return refused if helped[0] == 401 else helped

        return replace(self, _client=Client(send, self._client.label, self._client.address))

    def about(self, pattern: Pattern | None) -> "Connection":
        """The same connection, on which the pattern overlooks excluded and missing indices."""
        return replace(self, _pattern=pattern)

    def attempts(self) -> Iterator[None]:
        """Yields at once, then after ever longer pauses with jitter, until patience runs out."""
        yield
        deadline, pause = time.monotonic() + self.retry_for, _FIRST_PAUSE
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, pause * random.uniform(0.5, 1)))
            pause = min(2 * pause, _LONGEST_PAUSE)
            yield

    def request(
        self, method: str, path: str, body: Json | bytes | None = None, **params: str
    ) -> Json:
        """The reply. A body of bytes is newline-delimited JSON. It may be sent more than once."""
        if self._pattern and _is_about(self._pattern, path):
            return self._request_about(self._pattern, method, path, body, params)
        return self._request(method, path, body, params)

    def _request_about(
        self, pattern: Pattern, method: str, target: str, body: Json | bytes | None, params: Json
    ) -> Json:
        endpoint = target.removeprefix(path(",".join(pattern.parts)))
        if pattern.has_whole_names:
            params = params | {"ignore_unavailable": "true"}
        if endpoint == "/_search" and isinstance(body, dict):
            body = pattern.narrowed(body)
        reply = self._request(method, path(pattern.expression) + endpoint, body, params)
        return pattern.members(reply) if method == "GET" else reply

    def _request(self, method: str, path: str, body: Json | bytes | None, params: Json) -> Json:
        if isinstance(body, bytes):
            request = Request(method, path, params, body, "x-ndjson")
        else:
            request = Request(method, path, params, None if body is None else dumps(body), "json")
        for attempt, _ in enumerate(self.attempts()):
            self._history.repeats += bool(attempt)
            try:
                status, reply = self._send(request)
            except NoReplyError as silence:
                error: Exception = StoreError(
                    f"no reply from {self._client.label} ({silence}); check the URL and that the "
                    "server is running, then run this again"
                )
                if self._history.has_replies:
                    continue
                break  # more likely a wrong address than a restart
            self._history.has_replies = True
            if status < 300 and isinstance(reply, dict):
                return reply
            error = refusal(status, reply, f"{method} {path}")
            if not (is_transient(status, reply) or self._is_still_loading(status, reply)):
                break
        raise error

    def _send(self, request: Request) -> tuple[int, Any]:
        """Amazon's gateway has its own ways to say "too many requests" and "no such endpoint"."""
        status, reply = self._client.send(request)
        if status == 403 and "Request throttled" in str(reply) and not _causes(reply):
            return 429, reply
        if status == 404 and not reply and request.path.endswith("/_refresh"):
            raise UsageError(f"the server has no `_refresh` (404). {_AMAZON_SERVERLESS}")
        return status, reply

    def _is_still_loading(self, status: int, reply: Any) -> bool:
        """A server that has just restarted denies having any index, but admits why to a search."""
        if not (index := _missing_index(status, reply)):
            return False
        params = {"size": "0", "terminate_after": "1", "ignore_unavailable": "true"}
        try:
            status, reply = self._send(
                Request("POST", path(index, "_search"), params, b"{}", "json")
            )
        except NoReplyError:
            return True
        return is_transient(status, reply) or any(values_at(reply, "_shards.total"))


def connect(
    server: Any = None,
    *,
    cloud_id: str | None = None,
    api_key: str | None = None,
    basic_auth: tuple[str, str] | None = None,
    ca_certs: str | os.PathLike[str] | None = None,
    verify_certs: bool = True,
    timeout: float = 120,
    retry_for: float = _RETRY_FOR,
) -> Connection:
    """Describe how to reach a server: a URL, a cloud id, or your own client.

    What is not given comes from ES_SIMHASH_URL, _CLOUD_ID, _API_KEY, _USER, _PASSWORD and
    _CA_CERTS. `timeout` is in seconds a request; `retry_for` is how many seconds to keep trying
    while the server is overloaded or restarting. Your own client takes only `retry_for`.
    """
    if server is not None and not isinstance(server, str):
        if cloud_id or api_key or basic_auth or ca_certs or not verify_certs:
            raise UsageError(
                "a client has its own address and credentials; set these on the client"
            )
        return Connection(adopt(server), retry_for)
    if not server and not cloud_id:
        server, cloud_id = environment("URL"), environment("CLOUD_ID")
    if bool(server) == bool(cloud_id):
        raise UsageError(
            "name one server, with either --url (ES_SIMHASH_URL) or --cloud-id "
            "(ES_SIMHASH_CLOUD_ID); an index whose name ends in .db is a file and needs none"
        )
    if not (api_key or basic_auth or "@" in (server or "")):
        api_key, basic_auth = environment_credentials()
    client = open_url(
        server,
        cloud_id=cloud_id,
        api_key=api_key,
        basic_auth=basic_auth,
        ca_certs=ca_certs or environment("CA_CERTS"),
        verify_certs=verify_certs,
        timeout=timeout,
    )
    if ".aoss.amazonaws.com:" in client.label:
        raise UsageError(_AMAZON_SERVERLESS)
    return Connection(client, retry_for)


def environment_credentials() -> tuple[str | None, tuple[str, str] | None]:
    """The API key, and the user with the password."""
    user = environment("USER")
    return environment("API_KEY"), (user, environment("PASSWORD") or "") if user else None


def environment(name: str) -> str | None:
    return os.environ.get(f"ES_SIMHASH_{name}") or None


def path(*segments: str) -> str:
    return "".join("/" + quote(segment, safe=",*") for segment in segments)


def _is_about(pattern: Pattern, target: str) -> bool:
    return f"{target}/".startswith(path(",".join(pattern.parts), ""))


def is_blocked(reply: Any) -> bool:
    """A write block. A full disk reports one as 429, but waiting does not help."""
    reason = reason_of(reply)
    return "cluster_block" in reason and "SERVICE_UNAVAILABLE" not in reason


def is_transient(status: int, reply: Any) -> bool:
    if status in _TRANSIENT:
        return not is_blocked(reply)
    return (status == 404 or status >= 500) and any(sign in str(reply) for sign in _RESTARTING)


def reason_of(reply: Any) -> str:
    """The words of an error, outermost first, whether the server's or a proxy's."""
    if causes := _causes(reply):
        told = (": ".join(str(c[key]) for key in ("type", "reason") if c.get(key)) for c in causes)
        return " ".join("; ".join(dict.fromkeys(filter(None, told))).split())[:600]
    words = [reply]
    if isinstance(reply, Mapping):
        words = [reply[key] for key in ("error", "message", "Message") if reply.get(key)] or words
    return " ".join(": ".join(map(str, filter(None, words))).split())[:200] or "no reason given"


def _causes(reply: Any) -> list[Json]:
    """Empty unless the error has the form of Elasticsearch's own."""
    error = reply.get("error", reply) if isinstance(reply, Mapping) else None
    if not isinstance(error, Mapping) or not (error.get("type") or error.get("reason")):
        return []
    causes = [error, *values_at(error, "root_cause"), *values_at(error, "caused_by")]
    return [cause for cause in causes if isinstance(cause, dict)]


def _missing_index(status: int, reply: Any) -> str | None:
    if status == 404 and "index_not_found" in reason_of(reply):
        return str(next(values_at(reply, "error.index"), ""))
    return None


def refusal(status: int, reply: Any, what: str) -> Exception:
    """The error to raise for a reply that is not a success."""
    reason = reason_of(reply)
    if (index := _missing_index(status, reply)) is not None:
        error = MissingIndexError(f"there is no index {index!r}; check --index, or ingest into it")
        error.index = index
        return error
    if is_blocked(reply):
        return UnsuitableIndexError(
            f"the index is read-only ({reason}); free disk space or lift the block, and retry"
        )
    if status == 401:
        message = (
            "the server refused the credentials (401); check --api-key, or --user and --password"
        )
    elif status == 403 and not _causes(reply):
        message = (
            f"{what} was stopped on its way to the server (403: {reason}); check the credentials, "
            "and the access policy or IP filter in front of the server"
        )
    elif status == 403:
        message = f"{what} is forbidden (403: {reason}); grant the {_privilege(what)} privilege"
    elif is_transient(status, reply):
        message = (
            f"the server stayed busy or unavailable ({status}: {reason}); run this again later"
        )
    elif status < 400 or (status == 404 and not _causes(reply)):
        message = (
            f"{what} got a reply that is not Elasticsearch's ({status}: {reason}); check the URL "
            "or cloud id"
        )
    else:
        message = f"the server refused {what} ({status}: {reason})"
    return StoreError(message, status)


def _privilege(what: str) -> str:
    """The Elasticsearch privilege that a request needs, for servers that do not say."""
    method, _, target = what.partition(" ")
    if "_template" in target:
        return "cluster `manage_index_templates`"
    needs = {
        "_bulk": "write",
        "_refresh": "maintenance",
        "_search": "read",
        "_msearch": "read",
        "_mget": "read",
    }
    for endpoint, privilege in needs.items():
        if f"/{endpoint}" in target:
            return f"`{privilege}`"
    if method == "GET":
        return "`view_index_metadata`"
    return "`manage`" if "/_mapping" in target else "`create_index`"
