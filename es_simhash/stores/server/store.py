"""An index, alias or data stream as a `Store`."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.filters import all_of, term, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.query import Plan, candidate_search
from es_simhash.core.settings import Settings
from es_simhash.errors import StoreError, UnsuitableIndexError
from es_simhash.stores.protocol import Background, Order, Turn
from es_simhash.stores.server import installation
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.joins import join_parents
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.reading import Reader, first_page
from es_simhash.stores.server.register import ServerRegister
from es_simhash.stores.server.turns import Turns
from es_simhash.stores.server.writing import Writer

_BLOCKS_A_REQUEST = 8192
"""The script checks each candidate against every fingerprint of its request, so more is slower."""
_FEW_HITS = 300
_GET_AT_ONCE = 500
_NO_PLACE = "its index is gone, or its id is in use in another"


class ServerStore:
    update_side_effects: str | None = (
        "each document is updated in place. The index can take 2.5 times its disk space until "
        "segments merge; decimals of more than 17 digits are rounded; and each update takes a "
        "version number, so pause any writer that uses external versions"
    )

    def __init__(
        self, connection: Connection, name: str, target: str, *, owned: bool, exclusive: bool
    ) -> None:
        self.name = name
        self.target = target
        self._connection = connection
        self._impatient_connection = connection.impatient()
        self._owns_connection = owned
        self._known_layout: Layout | None = None
        self._installed: Settings | None = None
        self._installed_on: dict[str, str | None] = {}
        self._runs_scripts = True
        register = ServerRegister(connection, f"{name}:{target}")
        self._turns = Turns(register, self.refresh) if exclusive else None

    def settings(self) -> Settings | None:
        stored = self._read_layout().stored_settings(self.target)
        return Settings.from_stored(stored) if stored else None

    def require_installed(self) -> None:
        self._layout.require_exists()
        if not [index for index in self._layout if index.has_marks(self.target)]:
            raise UnsuitableIndexError(
                f"index {self.name!r} has no {self.target!r} fields yet; run `backfill` on it first"
            )

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        layout = installation.install(
            self._connection, self._read_layout(), self.target, settings.to_stored(), thorough
        )
        self._installed, self._installed_on, self._known_layout = settings, layout.uuids, None

    def remove_settings(self) -> None:
        installation.remove_settings(self._connection, self._read_layout(), self.target)
        self._installed = self._known_layout = None

    def require_updatable(self, where: Json) -> None:
        layout = self._read_layout()
        layout.require_exists()
        for index in layout:
            index.has_marks(self.target)
            for hazard in index.update_hazards():
                if layout.is_one_index or self.count(all_of(where, term("_index", index.name))):
                    raise UnsuitableIndexError(f"index {index.name!r} {hazard}")

    def candidates(
        self,
        signatures: Array,
        rule: Rule,
        where: Json,
        *,
        keepers_only: bool = False,
        plan: Plan = "blocks",
        ids: Collection[str] = (),
    ) -> Iterator[Stored]:
        if not len(signatures):
            yield from self.fetch(with_ids(ids), fields=[]) if ids else ()
            return
        if keepers_only:
            where = all_of(where, term(f"{self.target}.duplicate", False))
        connection = self._connection if keepers_only else self._impatient_connection
        reader = Reader(connection, self.name, self._layout.window)
        step = 1 if plan == "bands" or len(signatures) == 1 else self._step(signatures, rule)
        for start in range(0, len(signatures), step):
            some = signatures[start : start + step]
            search = partial(self._candidate_search, some, rule, where, plan, () if start else ids)
            try:
                hits = reader.hits(search(self._runs_scripts))
            except StoreError as error:
                # Servers refuse scripts in too many ways to list, so see whether that was it.
                if not self._runs_scripts or error.status not in (400, 403, 500):
                    raise
                hits = reader.hits(search(script=False))
                self._runs_scripts = False
            yield from map(self._stored, hits)

    def explain(self, signatures: Array, rule: Rule, where: Json, plan: Plan) -> Json:
        """The request that `candidates` begins with."""
        # Only a real search shows whether the server runs scripts.
        next(self.candidates(signatures, rule, where, plan=plan), None)
        return self._candidate_search(signatures, rule, where, plan, (), self._runs_scripts)

    def scan(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        page_size: int = 500,
    ) -> Generator[Stored, None, None]:
        with closing(self._reader.scroll(self._search(where, fields, order), page_size)) as hits:
            yield from map(self._stored, hits)

    def fetch(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        limit: int | None = None,
    ) -> list[Stored]:
        return list(map(self._stored, self._reader.hits(self._search(where, fields, order), limit)))

    def get(self, addresses: Sequence[Address]) -> list[Stored | None]:
        params = {"_source_exclude_vectors": "false"} if addresses and self._hides_vectors else {}
        return [
            None if document is None else self._stored(document)
            for start in range(0, len(addresses), _GET_AT_ONCE)
            for document in self._reader.get(addresses[start : start + _GET_AT_ONCE], params)
        ]

    def count(self, where: Json) -> int:
        reply = self._reader.search({"query": where, "size": 0, "track_total_hits": True})
        return int(reply["hits"]["total"]["value"])

    def tally(self, where: Json, mark: str, limit: int) -> dict[Any, int]:
        # Asking each shard for far more than the limit keeps the counts right across shards.
        values = {"field": f"{self.target}.{mark}", "size": limit, "shard_size": 10_000 + limit}
        body = {"query": where, "size": 0, "aggregations": {"values": {"terms": values}}}
        buckets = self._reader.search(body)["aggregations"]["values"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def parents(self, documents: Sequence[Stored]) -> set[Address]:
        return join_parents(self._layout, documents)

    def write(
        self, changes: Sequence[Change], background: Background | None = None
    ) -> list[Outcome]:
        if not changes:
            return []
        self._map_new_indices()
        placed = self._placed(changes)
        writer = Writer(self._connection, self._layout, self.target, self.get, background)
        written = writer.write([change for change in placed if change])
        self._require_same_indices(written)
        outcomes = iter(written)
        return [
            next(outcomes) if sent else Outcome(change.address, None, _NO_PLACE, is_conflict=True)
            for change, sent in zip(changes, placed, strict=True)
        ]

    def exclusive(self, background: Background) -> AbstractContextManager[Turn | None]:
        return self._turns.take(background) if self._turns else nullcontext()

    def refresh(self, *, patient: bool = True) -> None:
        connection = self._connection if patient else replace(self._connection, retry_for=0)
        for _ in connection.attempts():
            shards = connection.request("POST", path(self.name, "_refresh"))["_shards"]
            if not shards.get("failed"):
                return
        raise StoreError(
            f"{shards['failed']} shards failed to refresh; check the cluster and retry"
        )

    def close(self) -> None:
        if self._owns_connection:
            self._connection.close()

    @property
    def is_data_stream(self) -> bool:
        return self._layout.is_data_stream

    def covers(self, index: str) -> bool:
        """Whether a document written to that index is one of this store's."""
        return index == self.name or index in self._layout.indices

    @property
    def _layout(self) -> Layout:
        return self._known_layout or self._read_layout()

    def _read_layout(self) -> Layout:
        self._known_layout = Layout.read(self._connection, self.name)
        return self._known_layout

    @property
    def _reader(self) -> Reader:
        return Reader(self._connection, self.name, self._layout.window)

    @property
    def _hides_vectors(self) -> bool:
        return any(index.hides_vectors for index in self._layout)

    def _map_new_indices(self) -> None:
        """Map any new index before we write there: a wrong dynamic mapping can never be undone."""
        if not self._layout.is_one_index:
            probe = path(self.name, "_mapping", "field", f"{self.target}.bits")
            if self._connection.request("GET", probe).keys() != self._layout.indices.keys():
                self._read_layout().require_exists()
        if self._installed and self._layout.uuids != self._installed_on:
            self.install(self.settings() or self._installed)

    def _require_same_indices(self, outcomes: list[Outcome]) -> None:
        """No write can be told not to create its index, so look whether one just did.

        It would have been the first operation of a shard, or have missed its document.
        """
        before = self._layout.uuids
        suspects = {self.name, *before}.intersection(
            outcome.address.index
            for outcome in outcomes
            if outcome.is_conflict or (outcome.version and outcome.version[0] == 0)
        )
        now = Layout.read(self._connection, self.name).uuids if suspects else {}
        for index in suspects:
            if now.get(index) != before.get(index):
                raise UnsuitableIndexError(
                    f"index {index!r} was deleted during the run, and our last write may have "
                    "created it again without its mapping; delete it if so, then run this again"
                )

    def _placed(self, changes: Sequence[Change]) -> list[Change | None]:
        """Each change with an index that can take it, or None if it is not to be sent."""
        placed = [_at_home(change, self._layout) for change in changes]
        # The server checks an id against the write index only.
        moved = {c.address.id for c in placed if c and c.action == "create" and not c.address.index}
        holders = self.fetch(with_ids(moved), fields=[]) if moved else []
        taken = {holder.address._replace(index="") for holder in holders}
        return [None if change and change.address in taken else change for change in placed]

    def _step(self, signatures: Array, rule: Rule) -> int:
        """How many signatures one request can look up."""
        blocks, keys = rule.probes(signatures[:1])
        allowed = self._layout.most_terms // max(blocks.size, keys.size)
        return max(1, min(_BLOCKS_A_REQUEST // blocks.size, allowed))

    def _candidate_search(
        self,
        signatures: Array,
        rule: Rule,
        where: Json,
        plan: Plan,
        ids: Collection[str],
        script: bool,
    ) -> Json:
        layout = self._layout
        body = candidate_search(
            signatures, rule, where, self.target, plan, script, layout.most_terms, ids
        )
        # With no script to shed them, strangers need room too.
        size = _FEW_HITS + 2 * len(signatures) + len(ids) if script else 10_000
        return first_page(body, min(size, layout.window))

    def _search(self, where: Json, fields: Sequence[str] | None, order: Sequence[Order]) -> Json:
        sort: list[Any] = []
        for field, descending in order:
            name, kind = self._layout.sort_field(field)
            direction = "desc" if descending else "asc"
            sort.append({name: {"order": direction, "missing": "_last", "unmapped_type": kind}})
        whole = {"exclude_vectors": False} if self._hides_vectors else True
        return {
            "query": all_of(where),
            "_source": whole if fields is None else [*fields, self.target],
            "sort": [*sort, "_doc"],
            "seq_no_primary_term": True,
        }

    def _stored(self, hit: Json) -> Stored:
        source = hit.get("_source", {})
        found = source.pop(self.target, None)
        if isinstance(found, dict):
            marks = {name: value for name, value in found.items() if value is not None}
        else:
            marks = {}
            if found is not None:
                source[self.target] = found
        version = (hit["_seq_no"], hit["_primary_term"]) if "_seq_no" in hit else None
        return Stored(
            Address(hit["_id"], hit["_index"], hit.get("_routing")), source, marks, version
        )


def _at_home(change: Change, layout: Layout) -> Change | None:
    """A deleted index must not be created again, and a backing index takes no new documents."""
    home = layout.indices.get(change.address.index)
    if not change.address.index or (home and not (home.data_stream and change.is_new)):
        return change
    if change.action in ("put", "create"):
        return replace(change, address=change.address._replace(index=""), version=None)
    return None
