"""The call that imports saved objects. No message repeats the given URL, or its password."""

import os
from typing import Any

import urllib3

from es_simhash.core.jsontext import loads
from es_simhash.errors import StoreError
from es_simhash.stores.server.access import authorization, checked_url, pool_opener, url_credentials

_CHECK_URL = "check --kibana-url (the address before /app/), --space and --for"
_REMEDIES = {
    401: "check --api-key, or --user and --password",
    403: "grant the Saved Objects Management privilege in that space",
    503: "wait until it has started, then run this again",
}


def import_objects(
    ndjson: str,
    url: str,
    space: str | None,
    xsrf_header: str,
    *,
    api_key: str | None = None,
    basic_auth: tuple[str, str] | None = None,
    ca_certs: str | os.PathLike[str] | None = None,
    verify_certs: bool = True,
    timeout: float = 120,
) -> str:
    """Returns the URL of the space that they are now in. A user in `url` goes before any other."""
    address = checked_url(url, "Kibana's", 5601)
    in_space = "" if space in (None, "default") else f"/s/{space}"
    home = address.geturl() + in_space
    in_url = url_credentials(url)
    credentials = authorization(None, in_url) if in_url else authorization(api_key, basic_auth)
    headers = {xsrf_header: "true"} | ({"authorization": credentials} if credentials else {})
    try:
        with pool_opener(address, ca_certs, verify_certs, timeout)() as pool:
            reply = pool.request(
                "POST",
                f"{address.path}{in_space}/api/saved_objects/_import?overwrite=true",
                fields={"file": ("es-simhash.ndjson", ndjson, "application/ndjson")},
                headers=headers,
            )
    except urllib3.exceptions.SSLError as error:
        raise StoreError(
            f"the TLS connection to {home} failed ({error}); give its CA certificate with "
            "--ca-certs, or use http:// if it has no TLS"
        ) from None
    except urllib3.exceptions.HTTPError as error:
        raise StoreError(
            f"no reply from {home} ({error.__cause__ or error}); check --kibana-url and that "
            "Kibana is running"
        ) from None
    _require_success(home, reply.status, _parsed(reply.data), expected=ndjson.count("\n"))
    return home


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        reply = loads(body)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}


def _require_success(home: str, status: int, reply: dict[str, Any], expected: int) -> None:
    if status != 200 or "success" not in reply:
        # The reason for a 401 can quote the credentials.
        reason = f": {reply['message']!s:.300}" if "message" in reply and status != 401 else ""
        remedy = _REMEDIES.get(status, _CHECK_URL)
        raise StoreError(f"{home} did not take the import ({status}{reason}); {remedy}", status)
    errors, imported = reply.get("errors") or [], reply.get("successCount")
    if errors or not reply["success"] or imported != expected:
        causes = [f"{e.get('id')}: {e.get('error', {}).get('type')}" for e in errors[:3]]
        raise StoreError(
            f"{home} imported {imported} of {expected} objects"
            f" ({'; '.join(causes) or 'it gave no reason'}); check that --for names this product "
            "and that a Kibana is 8.9 or later"
        )
