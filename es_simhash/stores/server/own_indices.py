"""Our own small indices, which hold what must not stand among the user's documents."""

from es_simhash.core.jsontext import Json
from es_simhash.errors import StoreError
from es_simhash.stores.server.connection import Connection, path

_SETTINGS = {"index.hidden": True, "index.auto_expand_replicas": "0-1"}
"""Hidden from the user's wildcards, and green on a single node."""


def create_own_index(connection: Connection, name: str, mappings: Json) -> None:
    """It may be there already. If we may not create it, the next request shows whether it is."""
    for settings in (_SETTINGS, {}):  # Serverless refuses them
        try:
            connection.request("PUT", path(name), {"settings": settings, "mappings": mappings})
            return
        except StoreError as error:
            if error.status == 403 or "resource_already_exists" in str(error):
                return
            if error.status != 400 or not settings:
                raise
