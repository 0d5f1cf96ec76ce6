"""Bounds on what the service holds in memory. Beyond them it refuses at once, before any write."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import Request

from es_simhash.service.replies import RefusedError

MIB = 1 << 20
_PAUSE_SECONDS = 60
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS


@dataclass
class Limits:
    """It is used from the event loop only."""

    max_body: int = 100 * MIB
    """As sent, and again unpacked. Servers take no more by default."""
    max_requests: int = 1000
    _requests: int = 0
    _bytes: int = 0

    @contextmanager
    def admit(self) -> Iterator["Allowance"]:
        if self._requests >= self.max_requests:
            raise RefusedError(503, f"{self._requests:,} requests are under way; try again soon")
        allowance = Allowance(self, self.max_body)
        self._requests += 1
        try:
            yield allowance
        finally:
            self._requests -= 1
            self._bytes -= allowance.taken

    @property
    def max_bytes(self) -> int:
        """Of all requests together."""
        return self.max_body * 3 // 2

    def require_room(self, size: int) -> None:
        if self._bytes + size > self.max_bytes:
            raise RefusedError(503, "the service has no memory to spare now; try again soon")

    def take(self, size: int) -> None:
        self.require_room(size)
        self._bytes += size


@dataclass
class Allowance:
    """One request's share."""

    limits: Limits
    max_body: int
    taken: int = 0

    def take(self, size: int) -> None:
        if self.taken + size > self.limits.max_bytes:
            raise RefusedError(413, "the request needs too much memory; send smaller ones")
        self.limits.take(size)
        self.taken += size

    async def read(self, request: Request) -> bytearray:
        """The body as it was sent."""
        declared = int(request.headers.get("content-length", 0))
        _require_at_most(self.max_body, declared)
        self.limits.require_room(declared)
        body = bytearray()
        async for chunk in chunks_of(request):
            _require_at_most(self.max_body, len(body) + len(chunk))
            self.take(len(chunk))
            body += chunk
        return body

    async def unpack(self, request: Request, body: bytearray) -> bytearray:
        """Raises `ValueError` if it is not packed as its header says, or in an unknown way."""
        if request.headers.get("content-encoding", "identity").lower() == "identity":
            return body
        unpacked = bytearray()
        try:
            for piece in _unpacked(body):
                _require_at_most(self.max_body, len(unpacked) + len(piece))
                self.take(len(piece))
                unpacked += piece
                await asyncio.sleep(0)  # or a large body would hold up every other request
        except zlib.error as error:
            raise ValueError(f"the body cannot be unpacked ({error})") from None
        return unpacked


async def chunks_of(request: Request) -> AsyncIterator[bytes]:
    """A sender that has fallen silent must not hold its place for ever."""
    chunks = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks), _PAUSE_SECONDS):
            yield chunk
    except asyncio.TimeoutError:
        raise RefusedError(408, f"the body paused for {_PAUSE_SECONDS} s") from None


def _unpacked(body: bytearray) -> Iterator[bytes]:
    unpacker = zlib.decompressobj(_GZIP_OR_DEFLATE)
    for start in range(0, len(body), MIB // 16):
        rest = bytes(body[start : start + MIB // 16])
        while rest:
            if unpacker.eof:  # a gzip stream may have several members
                unpacker = zlib.decompressobj(_GZIP_OR_DEFLATE)
            yield unpacker.decompress(rest, MIB)
            rest = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
    yield unpacker.flush()
    if not unpacker.eof:
        raise zlib.error("it is cut short")


def _require_at_most(most: int, size: int) -> None:
    if size > most:
        raise RefusedError(413, f"the body is larger than {most / MIB:g} MiB; send less at once")
