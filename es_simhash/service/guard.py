"""Keeps out other sites' pages, which a browser would let reach a service on the user's machine."""

import ipaddress
import secrets
from base64 import b64decode
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.requests import Request

from es_simhash.service.replies import RefusedError

HOME = "/_simhash/"
HEALTH = "/_simhash/health"


@dataclass(frozen=True)
class Guard:
    hosts: Collection[str]
    """The names by which the service may be reached, besides `localhost` and any address."""
    token: str | None = field(default=None, repr=False)

    def check(self, request: Request) -> None:
        host, path = request.headers.get("host", "localhost"), request.scope["path"]
        if not self._is_ours(host):
            raise RefusedError(403, f"the Host {host!r} is not this service's; see --allow-host")
        is_link = request.method == "GET" and path == HOME  # as from a dashboard
        if not is_link and _is_from_another_site(request, host):
            raise RefusedError(403, "requests from the pages of other sites are refused")
        if self.token and not path.startswith(HEALTH):
            given = _token_in(request.headers.get("authorization", ""))
            if not secrets.compare_digest(given, self.token.encode()):
                raise RefusedError(401, "give the service's token, as a Bearer token or a password")

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at us, but not an address."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", *self.hosts) or bool(ipaddress.ip_address(name))
        return False


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _is_from_another_site(request: Request, host: str) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != host


def _token_in(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":  # the only kind that a browser asks its user for
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode("latin-1")
