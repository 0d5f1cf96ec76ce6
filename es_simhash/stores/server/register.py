"""The document through which exclusive writers take turns."""

from dataclasses import dataclass

from es_simhash.core.documents import Version
from es_simhash.core.jsontext import Json
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.own_indices import create_own_index

TURNS_INDEX = "es-simhash-turns"
"""An index of its own, so that the user's searches and counts never meet the document."""


@dataclass(frozen=True)
class ServerRegister:
    connection: Connection
    id: str

    def read(self) -> tuple[Json, Version | None]:
        try:
            reply = self._request("GET", path(TURNS_INDEX, "_doc", self.id))
        except UnsuitableIndexError:
            create_own_index(self.connection, TURNS_INDEX, {"dynamic": False})
        except StoreError as error:
            if error.status != 404:
                raise
        else:
            return reply["_source"], (reply["_seq_no"], reply["_primary_term"])
        return {}, None

    def swap(self, value: Json, version: Version | None) -> Version | None:
        condition = {"op_type": "create"}
        if version:
            condition = {"if_seq_no": str(version[0]), "if_primary_term": str(version[1])}
        try:
            reply = self._request("PUT", path(TURNS_INDEX, "_doc", self.id), value, **condition)
        except StoreError as error:
            if error.status != 409:
                raise
            return None
        return reply["_seq_no"], reply["_primary_term"]

    def _request(self, method: str, target: str, body: Json | None = None, **params: str) -> Json:
        try:
            return self.connection.request(method, target, body, **params)
        except StoreError as error:
            if error.status != 403:
                raise
        raise StoreError(
            f"exclusive writers take turns through the index {TURNS_INDEX!r}, which is forbidden "
            "(403); grant `read`, `write` and `create_index` on it, or leave out --exclusive",
            403,
        )
