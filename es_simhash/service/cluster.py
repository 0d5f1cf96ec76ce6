"""Requests to the one cluster behind the service, with no credentials but the caller's."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send
from yarl import URL

from es_simhash.service.limits import chunks_of
from es_simhash.service.replies import Headers, RefusedError, without
from es_simhash.stores.server.access import trusting
from es_simhash.stores.server.connection import Connection

_PER_CONNECTION = (
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"te"),
    *(b"trailer", b"transfer-encoding", b"upgrade", b"expect", b"host"),
)
_OF_THE_BODY = (b"content-length", b"content-encoding", b"accept-encoding")
_SNIFFING = re.compile(r"/+_nodes(?!.*/(?:stats|usage|hot_?threads))(?:/.*)?")
_HTTP_ADDRESSES = re.compile(rb'"http"\s*:\s*\{[^{}]*')
_ADDRESS = re.compile(rb'"[^"\s]*:\d+"')
_SMALL_BODY = 1 << 16

Body = bytes | bytearray | AsyncIterator[bytes] | None


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes

    def with_body(self, body: bytes) -> Response:
        response = Response(body, self.status)
        response.raw_headers += without(self.headers, *_PER_CONNECTION, *_OF_THE_BODY)
        return response


class Cluster:
    def __init__(self, connection: Connection) -> None:
        address = connection.address
        self._url, self._timeout = address["server"], address["timeout"]
        self._has_prefix = URL(self._url).path != "/"
        verifies = address["verify_certs"] and self._url.startswith("https")
        self._tls = verifies and trusting(address["ca_certs"])

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls),
            cookie_jar=aiohttp.DummyCookieJar(),  # or one caller would get another's session
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            max_field_size=1 << 16,
        ) as self._session:
            yield

    async def send(self, method: str, target: str, headers: Headers, body: Body = None) -> Reply:
        """A request of our making, whose body and reply are not packed."""
        try:
            headers = without(headers, *_OF_THE_BODY)
            return await asyncio.wait_for(self._send(method, target, headers, body), self._timeout)
        except asyncio.TimeoutError:
            raise RefusedError(503, f"no reply from the cluster in {self._timeout:g} s") from None

    async def _send(self, method: str, target: str, headers: Headers, body: Body) -> Reply:
        async with self._open(method, target, headers, body) as reply:
            return Reply(reply.status, list(reply.raw_headers), await reply.read())

    async def pass_on(self, request: Request, send: Send, body: bytearray | None = None) -> None:
        """Stream the request and its reply. `body` is for a request that has been read already."""
        if request.method == "GET" and _SNIFFING.fullmatch(request.scope["path"]):
            response = await self._nodes_at_our_address(request)
            return await response(request.scope, request.receive, send)
        is_read = asyncio.Event()
        content = await _content(request, body, is_read)
        relaying = asyncio.ensure_future(self._stream(request, content, send))
        # The cluster cancels a search whose client has gone, so it has to see that.
        leaving = asyncio.ensure_future(_until_gone(request, is_read))
        try:
            await asyncio.wait([relaying, leaving], return_when=asyncio.FIRST_COMPLETED)
            if relaying.done():
                relaying.result()
        finally:
            relaying.cancel()
            leaving.cancel()

    async def _stream(self, request: Request, body: Body, send: Send) -> None:
        target = target_of(request)
        async with self._open(request.method, target, request.headers.raw, body) as reply:
            headers = without(reply.raw_headers, *_PER_CONNECTION)
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            has_more = True
            while has_more:
                chunk = await reply.content.readany()
                has_more = not reply.content.at_eof()
                await send({"type": "http.response.body", "body": chunk, "more_body": has_more})

    async def _nodes_at_our_address(self, request: Request) -> Response:
        """A client that sniffs would otherwise go straight to the nodes, and around us."""
        reply = await self.send("GET", target_of(request), request.headers.raw)
        url = request.url
        port = url.port or (443 if url.scheme == "https" else 80)
        ours = f'"{URL.build(host=url.hostname or "localhost").host_subcomponent}:{port}"'.encode()
        return reply.with_body(
            _HTTP_ADDRESSES.sub(lambda http: _ADDRESS.sub(lambda _: ours, http[0]), reply.body)
        )

    @asynccontextmanager
    async def _open(
        self, method: str, target: str, headers: Headers, body: Body
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = URL(self._url + target, encoded=True) if target.startswith("/") else None
        if url is None or (self._has_prefix and ".." in url.path.split("/")):
            raise RefusedError(400, "that path does not lead to the cluster")
        pairs = without(headers, *_PER_CONNECTION)
        fields = [(name.decode(), value.decode(errors="replace")) for name, value in pairs]
        try:
            async with self._session.request(
                method, url, headers=fields, data=body, allow_redirects=False
            ) as reply:
                yield reply
        except aiohttp.ClientError as error:
            cause = type(error).__name__  # its words may hold the request's
            raise RefusedError(503, f"no reply from the cluster ({cause}); try again") from None


def target_of(request: Request) -> str:
    """The path and query, as they were sent."""
    path, query = request.scope["raw_path"], request.scope["query_string"]
    return str((b"%b?%b" % (path, query) if query else path).decode("latin-1"))


async def _content(request: Request, body: bytearray | None, is_read: asyncio.Event) -> Body:
    async def chunks() -> AsyncIterator[bytes]:
        async for chunk in chunks_of(request):
            yield chunk
        is_read.set()

    is_small = int(request.headers.get("content-length", 0)) <= _SMALL_BODY
    if body is None and (not is_small or "transfer-encoding" in request.headers):
        return chunks()
    whole = b"".join([chunk async for chunk in chunks()]) if body is None else body
    is_read.set()
    return _in_pieces(whole) if len(whole) > _SMALL_BODY else bytes(whole) or None


async def _in_pieces(body: bytes | bytearray) -> AsyncIterator[bytes]:
    """A socket's buffer would otherwise hold a second copy of it all."""
    for start in range(0, len(body), 16 * _SMALL_BODY):
        yield bytes(memoryview(body)[start : start + 16 * _SMALL_BODY])


async def _until_gone(request: Request, is_read: asyncio.Event) -> None:
    await is_read.wait()
    while (await request.receive())["type"] != "http.disconnect":
        pass
