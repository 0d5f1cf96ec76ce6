"""Addresses, credentials and TLS, for the server and for Kibana. No error repeats a secret."""

import os
import re
import ssl
import warnings
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import SplitResult, quote, unquote, urlsplit

import certifi
import urllib3
from urllib3.util.ssl_ import is_ipaddress

from es_simhash.errors import UsageError

_CONNECTIONS = 10
_HOST = re.compile(r"(?:[\w-]{1,63}(?:\.|\Z))+|[0-9a-f:.]*:[0-9a-f:.]*")


def checked_url(url: str, whose: str, usual_port: int) -> SplitResult:
    """The URL without its credentials or a final slash."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_web = parts.scheme in ("http", "https") and parts.port != 0
        # Any of these means that a password with / ? or # in it was cut in two.
        is_cut = "@" in parts.path or parts.query or parts.fragment
        if is_web and _HOST.fullmatch(parts.hostname or "") and not is_cut:
            path = quote(parts.path.rstrip("/"), safe="/%")
            return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path)
    raise UsageError(
        f"{whose} URL is not valid; write it as http://localhost:{usual_port}, and percent-encode "
        "any password in it"
    )


def cloud_url(cloud_id: str) -> str:
    """A cloud id is `name:` and, in Base64, `domain$server$kibana`."""
    with suppress(ValueError):
        domain, server, *_ = b64decode(cloud_id.partition(":")[2]).decode("ascii").split("$")
        if domain and server:
            return checked_url(f"https://{server}.{domain}", "its", 443).geturl()
    raise UsageError("the cloud id is not valid; copy it again from Elastic Cloud")


def pool_opener(
    url: SplitResult, ca_certs: str | os.PathLike[str] | None, verify_certs: bool, timeout: float
) -> Callable[[], urllib3.HTTPConnectionPool]:
    """Connections to one host. They follow no redirect, which could take credentials elsewhere."""
    tls: dict[str, object] = {}
    if url.scheme == "https" and verify_certs:
        tls["ssl_context"] = context = trusting(ca_certs)
        # urllib3 then checks an IP address itself. Version 1 does not hand one to `ssl`.
        context.check_hostname = not is_ipaddress(url.hostname or "")
    elif url.scheme == "https":
        tls["cert_reqs"] = "CERT_NONE"
        this_host = f".* host '{re.escape(url.hostname or '')}'"
        warnings.filterwarnings("ignore", this_host, urllib3.exceptions.InsecureRequestWarning)
    return lambda: urllib3.connection_from_url(
        url.geturl(),
        timeout=urllib3.Timeout(total=timeout),
        retries=False,
        maxsize=_CONNECTIONS,
        block=True,
        **tls,
    )


def trusting(ca_certs: str | os.PathLike[str] | None) -> ssl.SSLContext:
    # Beside the system's authorities, since Kibana often has a public certificate and the cluster
    # a private one.
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_certs or certifi.where())
    except OSError:
        raise UsageError(
            f"there is no CA certificate at {ca_certs}; give --ca-certs a PEM file"
        ) from None
    return context


def url_credentials(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url.strip())
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def authorization(api_key: str | None, basic_auth: tuple[str, str] | None) -> str | None:
    """The value of the Authorization header, if there are credentials."""
    if api_key and basic_auth:
        raise UsageError("both an API key and a user were given; keep one of them")
    if basic_auth:
        if isinstance(basic_auth, str) or list(map(type, basic_auth)) != [str, str]:
            raise UsageError("basic_auth is a pair of strings; write it as (user, password)")
        return f"Basic {_base64(':'.join(basic_auth))}"
    if not api_key:
        return None
    if not isinstance(api_key, str):
        raise UsageError("api_key is a string; give the encoded key, or write it as id:key")
    key = _base64(api_key.strip()) if ":" in api_key else api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError("the API key holds characters that no key has; copy it again")
    return f"ApiKey {key}"


def _base64(secret: str) -> str:
    return b64encode(secret.encode(errors="surrogateescape")).decode()
