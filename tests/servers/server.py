"""A running server, and plain JSON over HTTP to it that shares no code with the product."""

import json
import time
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlencode

import urllib3

from .install import Unavailable


class RequestFailed(Exception):
    def __init__(self, method: str, path: str, status: int, body: Any) -> None:
        super().__init__(f"{method} {path} answered {status}: {body}")
        self.status = status
        self.body = body


class Server:
    """A server at a URL. Subclasses own its process or container, and can restart it."""

    username = "elastic"
    can_restart = False

    def __init__(
        self, name: str, url: str, password: str | None = None, ca_certs: str | None = None
    ) -> None:
        self.name = name
        self.url = url.rstrip("/")
        self.password = password
        self.ca_certs = ca_certs
        self.http = urllib3.PoolManager(maxsize=16, retries=False, timeout=300, ca_certs=ca_certs)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def request(
        self, method: str, path: str, body: Any = None, *, ok: Container[int] = (), **params: Any
    ) -> Any:
        """Return the parsed reply. A list goes as NDJSON; `ok` names error statuses to accept."""
        headers = {"Accept": "application/json", **self.authorization}
        data = None
        if isinstance(body, list):
            headers["Content-Type"] = "application/x-ndjson"
            data = "".join(json.dumps(line) + "\n" for line in body)
        elif body is not None:
            headers["Content-Type"] = "application/json"
            data = json.dumps(body)
        query = urlencode({k: str(v).lower() if type(v) is bool else v for k, v in params.items()})
        url = f"{self.url}/{path.lstrip('/')}" + (f"?{query}" if query else "")
        reply = self.http.request(method, url, body=data, headers=headers)
        parsed = json.loads(reply.data) if reply.data else None
        if reply.status >= 400 and reply.status not in ok:
            raise RequestFailed(method, path, reply.status, parsed)
        return parsed

    @cached_property
    def authorization(self) -> dict[str, str]:
        in_url = unquote(urllib3.util.parse_url(self.url).auth or "")
        credentials = f"{self.username}:{self.password}" if self.password else in_url
        return urllib3.make_headers(basic_auth=credentials) if credentials else {}

    @cached_property
    def is_opensearch(self) -> bool:
        # Not by the product header, which Elasticsearch 7.10 lacks. Some builds have no `GET /`.
        reply = self.http.request("GET", f"{self.url}/", headers=self.authorization)
        return b"opensearch.org" in reply.data

    @cached_property
    def has_painless(self) -> bool:
        languages = self.request("GET", "/_script_language")["language_contexts"]
        return any(entry["language"] == "painless" for entry in languages)

    @cached_property
    def has_data_stream_api(self) -> bool:
        return "data_streams" in self.request("GET", "/_data_stream", ok=(400, 404, 405))

    def start(self) -> None:
        raise Unavailable(f"{self.name} was started elsewhere, so the tests cannot start it")

    def stop(self) -> None:
        raise Unavailable(f"{self.name} was started elsewhere, so the tests cannot stop it")

    def restart(self) -> None:
        """Come back on the same port with the same data."""
        self.stop()
        self.start()

    def wait_until_ready(self, alive: Callable[[], bool], nodes: int = 1) -> bool:
        """Wait for every primary shard; False if `alive` fails or five minutes pass first."""
        wanted = {"wait_for_status": "yellow", "wait_for_nodes": nodes, "timeout": "2s"}
        deadline = time.monotonic() + 300
        while alive() and time.monotonic() < deadline:
            try:
                self.request("GET", "/_cluster/health", **wanted)
            except (urllib3.exceptions.HTTPError, RequestFailed):
                time.sleep(0.2)
            else:
                return True
        return False

    def delete_everything_named(self, name: str) -> None:
        """Delete the data streams, indices and templates that have `name` in their own."""
        pattern = f"*{name}*"
        if self.has_data_stream_api:
            self.request("DELETE", f"/_data_stream/{pattern}", ok=(404,))
        # Elasticsearch refuses to delete indices by wildcard.
        rows = self.request("GET", f"/_cat/indices/{pattern}", expand_wildcards="all")
        ordinary = [row["index"] for row in rows if not row["index"].startswith(".ds-")]
        for index in ordinary:
            self.request("DELETE", f"/{index}")
        # Without the API a stream can be written into being but not deleted, nor its templates.
        tolerated = (404,) if len(ordinary) == len(rows) else (400, 404)
        for kind in ("_index_template", "_component_template", "_template"):
            self.request("DELETE", f"/{kind}/{pattern}", ok=tolerated)
