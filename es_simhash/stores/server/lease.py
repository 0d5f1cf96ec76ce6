"""The document through which exclusive writers take turns."""

import hashlib

from es_simhash.core.documents import Version
from es_simhash.core.jsontext import Json
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.own_indices import create_own_index, hide

TURNS_INDEX = "es-simhash-turns"
"""An index of its own, so that the user's searches and counts never meet the document."""
_LONGEST_ID = 512


class ServerLease:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        is_too_long = len(name.encode()) > _LONGEST_ID
        id = hashlib.sha256(name.encode()).hexdigest() if is_too_long else name
        self._path = path(TURNS_INDEX, "_doc", id)

    def read(self) -> tuple[Json, Version | None]:
        value, version = self._get()
        if version is None:
            hide(self._connection, TURNS_INDEX)  # it may have been deleted in the midst of a `swap`
        return value, version

    def swap(self, value: Json, version: Version | None) -> Version | None:
        # Looking first, as a write would create a deleted index in sight of the user's wildcards.
        if self._get()[1] != version:
            return None
        condition = {"op_type": "create"}
        if version:
            condition = {"if_seq_no": str(version[0]), "if_primary_term": str(version[1])}
        try:
            reply = self._request("PUT", value, **condition)
        except StoreError as error:
            if error.status != 409:
                raise
            return None
        return reply["_seq_no"], reply["_primary_term"]

    def _get(self) -> tuple[Json, Version | None]:
        try:
            reply = self._request("GET")
        except UnsuitableIndexError:
            create_own_index(self._connection, TURNS_INDEX, {"dynamic": False})
        except StoreError as error:
            if error.status != 404:
                raise
        else:
            return reply["_source"], (reply["_seq_no"], reply["_primary_term"])
        return {}, None

    def _request(self, method: str, body: Json | None = None, **params: str) -> Json:
        try:
            return self._connection.request(method, self._path, body, **params)
        except StoreError as error:
            if error.status != 403:
                raise
        raise StoreError(
            f"exclusive writers take turns through the index {TURNS_INDEX!r}, which is forbidden "
            "(403); grant `read`, `write` and `create_index` on it, or leave out --exclusive",
            403,
        )
