"""Turns what a store is asked for into searches, and their hits into documents."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import all_of, split_terms, term, with_ids
from es_simhash.core.fingerprinting.blocks import probe_blocks
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.query import Plan, candidate_search
from es_simhash.errors import StoreError
from es_simhash.stores.protocol import AS_WRITTEN, Order
from es_simhash.stores.server.connection import Connection
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.live import LiveLayout
from es_simhash.stores.server.reading import Reader

_BLOCKS_A_REQUEST = 8192
"""The script checks each candidate against every fingerprint of its request, so more is slower."""
_FEW_HITS = 300
_GET_AT_ONCE = 500


class Searcher:
    """The half of `ServerStore` that only reads."""

    def __init__(self, connection: Connection, name: str, target: str) -> None:
        self.name = name
        self.target = target
        self._connection = connection
        self._live = LiveLayout(connection, name, target)
        self._runs_scripts = True
        self._scrolls_linger = Event()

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
        if keepers_only and not rule.reads_texts:  # there, a duplicate may stand for its wording
            where = all_of(where, term(f"{self.target}.duplicate", False))
        reader = self._reader
        if not keepers_only:  # someone is waiting for the answer
            reader = replace(reader, connection=self._connection.impatient())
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
                if error.status != 500:  # which may be a passing fault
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

    def addresses(
        self, where: Json, order: Sequence[Order], page_size: int
    ) -> Generator[Address, None, None]:
        body = self._search(where, [], order) | {"_source": False, "seq_no_primary_term": False}
        with closing(self._reader.scroll(body, page_size)) as hits:
            yield from map(_address, hits)

    def get(
        self, addresses: Sequence[Address], fields: Sequence[str] | None = None
    ) -> list[Stored | None]:
        params = {}
        if fields is not None:
            params["_source_includes"] = ",".join(
                [*(name.replace(",", "*") for name in fields), self.target]
            )
        elif addresses and self._hides_vectors:
            params["_source_exclude_vectors"] = "false"
        return [
            None if document is None else self._stored(document)
            for start in range(0, len(addresses), _GET_AT_ONCE)
            for document in self._reader.get(addresses[start : start + _GET_AT_ONCE], params)
        ]

    def get_marks(self, addresses: Sequence[Address]) -> list[Stored | None]:
        return self.get(addresses, fields=[])

    def can_update(self, index: str) -> bool:
        concrete = self._layout.indices.get(index)
        return concrete is None or not any(concrete.update_hazards())

    def count(self, where: Json) -> int:
        return self._reader.count(self._fitted(where))

    def tally(self, where: Json, mark: str, limit: int) -> dict[Any, int]:
        return self._reader.tally(self._fitted(where), f"{self.target}.{mark}", limit)

    @property
    def _layout(self) -> Layout:
        return self._live.known

    @property
    def _reader(self) -> Reader:
        return Reader(self._connection, self.name, self._layout.window, self._scrolls_linger)

    @property
    def _hides_vectors(self) -> bool:
        return any(index.hides_vectors for index in self._layout)

    def _fitted(self, where: Json) -> Json:
        return split_terms(where, self._layout.most_terms)

    def _step(self, signatures: Array, rule: Rule) -> int:
        """How many signatures one request can look up."""
        allowed = self._layout.most_terms // rule.most_terms
        if rule.reach is not None:
            blocks = probe_blocks(signatures["fingerprint"][:1], rule.reach)
            allowed = min(_BLOCKS_A_REQUEST // blocks.size, allowed)
        return max(1, allowed)

    def _candidate_search(
        self,
        signatures: Array,
        rule: Rule,
        where: Json,
        plan: Plan,
        ids: Collection[str],
        script: bool,
    ) -> Json:
        body = candidate_search(signatures, rule, where, self.target, plan, script, ids)
        body["query"] = self._fitted(body["query"])
        # With no script to shed them, strangers need room too.
        size = _FEW_HITS + 2 * len(signatures) + len(ids) if script else 10_000
        if rule.reads_texts:  # common text has several holders, and all of them count
            size = _FEW_HITS + 8 * len(signatures) + len(ids)
        return self._reader.first_page(body, size)

    def _search(self, where: Json, fields: Sequence[str] | None, order: Sequence[Order]) -> Json:
        sort: list[Any] = []
        for field, descending in order:
            if (field, descending) == AS_WRITTEN:
                sort += ["_index", field]
                continue
            by = self._layout.value_field(field)
            direction = "desc" if descending else "asc"
            sort.append({by.name: {"order": direction, "missing": "_last", **by.sort_options}})
        whole = {"exclude_vectors": False} if self._hides_vectors else True
        return {
            "query": self._fitted(all_of(where)),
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
        return Stored(_address(hit), source, marks, version)


def _address(hit: Json) -> Address:
    return Address(hit["_id"], hit["_index"], hit.get("_routing"))
