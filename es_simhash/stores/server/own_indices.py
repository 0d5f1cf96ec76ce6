"""Our own small indices, which hold what must not stand among the user's documents."""

from contextlib import suppress

from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashError, StoreError
from es_simhash.stores.server.connection import Connection, path

_HIDDEN = {"index.hidden": True}
_GREEN_ON_ONE_NODE = {"index.auto_expand_replicas": "0-1"}
"""Serverless refuses it, and so does a cluster that balances its replicas over zones."""


def create_own_index(connection: Connection, name: str, mappings: Json) -> bool:
    """False if it is there already, or if we may not create it: the next request shows which."""
    for settings in (_HIDDEN | _GREEN_ON_ONE_NODE, _HIDDEN, {}):
        try:
            connection.request("PUT", path(name), {"settings": settings, "mappings": mappings})
            break
        except StoreError as error:
            if error.status == 403 or "resource_already_exists" in str(error):
                return False
            has_fallback = len(settings) > 1 or (settings and "index.hidden" in str(error))
            if error.status != 400 or not has_fallback:
                raise
    return True


def hide(connection: Connection, name: str) -> None:
    """For one that a write has created, where the role and the server allow it."""
    with suppress(SimhashError):
        connection.request("PUT", path(name, "_settings"), _HIDDEN)
        connection.request("PUT", path(name, "_settings"), _GREEN_ON_ONE_NODE)
