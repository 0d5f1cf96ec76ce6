"""Keeps editors' overrides in an index of ours, out of reach of whoever rewrites the documents.

The user's index holds only a key, and a snapshot can bring that back without the overrides. So each
key has a placeholder among them, which tells "there are none" from "they are missing".
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from es_simhash.core.filters import any_of, term, terms, with_ids
from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.server.connection import Connection, MissingIndexError, path, refusal
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.own_indices import create_own_index
from es_simhash.stores.server.reading import Reader

OVERRIDES_INDEX = "es-simhash-overrides"
_WINDOW = 10_000
_HAS_PLACEHOLDER = "-p"
"""The end of a key that got its placeholder before it was stored. Older keys may have none."""
_CREATED = "created"
"""The id of the document that says when the overrides index was made."""


class MissingOverridesError(UnsuitableIndexError):
    pass


@dataclass(frozen=True)
class ServerOverrides:
    connection: Connection
    layout: Layout
    target: str

    @property
    def keys(self) -> dict[str, int]:
        """Each with when its oldest index was made. Days that were edited alone have their own."""
        births = ((int(index.setting("creation_date") or 0), index) for index in self.layout)
        return {
            key: birth
            for birth, index in sorted(births, key=lambda both: both[0], reverse=True)
            if (key := (index.stored_settings(self.target) or {}).get("overrides"))
        }

    def new_key(self, random: str) -> str:
        self._write([{"index": {"_id": (key := random + _HAS_PLACEHOLDER)}}, {}])
        return key

    def read(self) -> OverrideSet:
        if not (keys := self.keys):
            return OverrideSet()
        wanted = any_of(terms("key", keys), with_ids([*keys, _CREATED]))
        try:
            with _explained():
                hits = Reader(self.connection, OVERRIDES_INDEX, _WINDOW).hits({"query": wanted})
        except MissingIndexError:
            raise self._missing() from None
        found = {hit["_id"]: hit["_source"] for hit in hits}
        decisions = [source for source in found.values() if "key" in source]
        for key in keys.keys() - found.keys() - {decision["key"] for decision in decisions}:
            # An older key has nothing once all is undone, so only other signs show a loss.
            is_made_anew = keys[key] < found.get(_CREATED, {}).get("at", 0)
            if key.endswith(_HAS_PLACEHOLDER) or is_made_anew or (not decisions and self._merged()):
                raise self._missing()
        oldest_first = OverrideSet(map(Override.from_json, decisions))
        return OverrideSet({override.id: override for override in oldest_first}.values())

    def change(self, added: Sequence[Override], removed: Sequence[Override]) -> None:
        """What is kept from now on counts as complete."""
        lines: list[Json] = []
        for key in self.keys:
            lines += [{"index": {"_id": key}}, {}]
            lines += [{"delete": {"_id": f"{key}-{override.id}"}} for override in removed]
            for override in added:
                lines += [
                    {"index": {"_id": f"{key}-{override.id}"}},
                    asdict(override) | {"key": key},
                ]
        if lines:
            self._write(lines)

    def _write(self, lines: list[Json]) -> None:
        mappings = {"dynamic": False, "properties": {"key": {"type": "keyword"}}}
        with _explained():
            if create_own_index(self.connection, OVERRIDES_INDEX, mappings):
                lines = [{"index": {"_id": _CREATED}}, {"at": int(1000 * time.time())}, *lines]
            body = b"".join(dumps(line) + b"\n" for line in lines)
            reply = self.connection.request(
                "POST", path(OVERRIDES_INDEX, "_bulk"), body, refresh="true"
            )
            for item in (result for entry in reply["items"] for result in entry.values()):
                if "error" in item:
                    raise refusal(item["status"], item, "POST /_bulk")

    def _merged(self) -> bool:
        """Whether any document is a duplicate by an editor's decision."""
        documents = Reader(self.connection, self.layout.name, self.layout.window)
        return bool(documents.count(term(f"{self.target}.merged", True)))

    def _missing(self) -> MissingOverridesError:
        return MissingOverridesError(
            f"editors' overrides for {self.layout.name!r} are missing from the hidden index "
            f"{OVERRIDES_INDEX!r}, and going on would undo them; restore that index from the same "
            "snapshot or cluster (if one of that name exists, restore under another and reindex "
            "into it), or go on without them after `es-simhash overrides forget-missing`"
        )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if error.status != 403:
            raise
        raise StoreError(
            f"editors' overrides are kept in the index {OVERRIDES_INDEX!r}, which is forbidden "
            "(403); grant `read` on it, and `write` and `create_index` to those who change them",
            403,
        ) from None
