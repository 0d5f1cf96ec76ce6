"""Keeps editors' overrides in an index of ours, out of reach of whoever rewrites the documents."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from es_simhash.core.filters import term
from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server.connection import Connection, path, refusal
from es_simhash.stores.server.own_indices import create_own_index
from es_simhash.stores.server.reading import Reader

OVERRIDES_INDEX = "es-simhash-overrides"
_WINDOW = 10_000


@dataclass(frozen=True)
class ServerOverrides:
    connection: Connection
    key: str
    """From the stored settings, so that every name of an index finds the same overrides."""

    def read(self) -> OverrideSet:
        try:
            hits = Reader(self.connection, OVERRIDES_INDEX, _WINDOW).hits(
                {"query": term("key", self.key)}
            )
        except UnsuitableIndexError:
            hits = []
        except StoreError as error:
            raise _explained(error) from None
        return OverrideSet(Override.from_json(hit["_source"]) for hit in hits)

    def change(self, added: Sequence[Override], removed: Sequence[Override]) -> None:
        lines: list[Json] = [
            {"delete": {"_id": f"{self.key}-{override.id}"}} for override in removed
        ]
        for override in added:
            lines += [
                {"index": {"_id": f"{self.key}-{override.id}"}},
                asdict(override) | {"key": self.key},
            ]
        try:
            self._create_index()
            body = b"".join(dumps(line) + b"\n" for line in lines)
            reply = self.connection.request(
                "POST", path(OVERRIDES_INDEX, "_bulk"), body, refresh="true"
            )
            for item in (result for entry in reply["items"] for result in entry.values()):
                if "error" in item:
                    raise refusal(item["status"], item, "POST /_bulk")
        except StoreError as error:
            raise _explained(error) from None

    def _create_index(self) -> None:
        mappings = {"dynamic": False, "properties": {"key": {"type": "keyword"}}}
        create_own_index(self.connection, OVERRIDES_INDEX, mappings)


def _explained(error: StoreError) -> StoreError:
    if error.status != 403:
        return error
    return StoreError(
        f"editors' overrides are kept in the index {OVERRIDES_INDEX!r}, which is forbidden (403); "
        "grant `read` on it, and `write` and `create_index` to those who change them",
        403,
    )
