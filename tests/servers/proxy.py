"""An HTTP proxy on loopback that records requests to a real server and injects faults."""

import gzip
import re
import threading
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import urllib3

from .faults import ConnectionDropped, Fault, Forward
from .local import LOOPBACK
from .messages import Reply, Request
from .server import Server

# These describe one connection or encoding, and are set anew for the next.
_NOT_FORWARDED = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "host",
    "transfer-encoding",
}
_VERSIONED = re.compile(r"vnd\.elasticsearch\+([\w-]+); ?compatible-with=\d+")


class Proxy:
    """Use as a context manager. `errors` holds what callbacks, or the proxy itself, raised.

    `suit_any_client` hides from the elasticsearch client and the server that their versions differ.
    """

    def __init__(self, server: Server, *, suit_any_client: bool = False) -> None:
        self.server = server
        self._suit_any_client = suit_any_client
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.errors: list[BaseException] = []
        self._lock = threading.Lock()
        self._listener = _Listener((LOOPBACK, 0), partial(_Handler, self))
        self.url = f"http://{LOOPBACK}:{self._listener.server_port}"

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()

    def on(
        self,
        endpoint: str = "",
        method: str | None = None,
        *,
        nth: int = 1,
        times: int | None = 1,
        where: Callable[[Request], bool] | None = None,
    ) -> Fault:
        """Choose `times` matching requests (None: all), starting at the `nth` from now."""
        fault = Fault(self.server, endpoint, method, nth, times, where)
        self.faults.append(fault)
        return fault

    def heal(self) -> None:
        """Stop every fault set so far."""
        with self._lock:
            for fault in self.faults:
                fault.times = fault.fired

    def sent(self, endpoint: str = "", method: str | None = None) -> list[Request]:
        return [request for request in self.requests if request.is_to(endpoint, method)]

    def answer(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            due = [fault for fault in self.faults if fault.claims(request)]
        forward: Forward = self._forward
        for fault in reversed(due):
            forward = partial(fault.effect, forward=forward)
        return forward(request)

    def _forward(self, request: Request) -> Reply:
        query = f"?{urlencode(request.params)}" if request.params else ""
        headers, product = _forwarded(request.headers), {}
        if self._suit_any_client:
            headers = {name: _VERSIONED.sub(r"\1", value) for name, value in headers.items()}
            product = {"X-elastic-product": "Elasticsearch"}
        try:
            reply = self.server.http.request(
                request.method,
                self.server.url + request.path + query,
                body=request.body or None,
                headers=headers,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionDropped from error
        return Reply(reply.status, _forwarded(dict(reply.headers)) | product, reply.data)


def _forwarded(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_FORWARDED}


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, proxy: Proxy, *arguments: object) -> None:
        self.proxy = proxy
        super().__init__(*arguments)

    def handle(self) -> None:
        try:
            super().handle()
        except (ConnectionDropped, ConnectionError):
            pass
        except BaseException as error:  # pytest's outcomes are not Exceptions
            self.proxy.errors.append(error)

    def relay(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionDropped
        if body and self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        target = urlsplit(self.path)
        params = dict(parse_qsl(target.query, keep_blank_values=True))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, target.path, params, headers, body)

        reply = self.proxy.answer(request)
        request.status = reply.status
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay
