"""The model of a server: what one request does to one index, at the instant that it arrives."""

import operator
import zlib
from collections import Counter
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from es_simhash.core.documents import Address, Outcome, Stored
from es_simhash.core.filters import all_of, any_of, exists, term, with_ids
from es_simhash.core.overrides import OverrideSet
from es_simhash.core.records import values_at
from es_simhash.stores.server.writing import _is_applied

INDEX, TARGET = "news", "simhash"
MAPPING = {"properties": {"views": {"type": "long"}}}
_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Call(NamedTuple):
    time: float
    sender: str
    name: str
    arguments: tuple
    answer: object


class Cluster:
    """`get` and `write` meet the documents as they are, and searches as they were at a refresh."""

    def __init__(self, shards, scheduler):
        self.shards = shards
        self.documents = {}
        self.lease = {}, None
        self.log = []
        self._scheduler = scheduler
        self._searchable = [{} for _ in range(shards)]
        self._settings = None
        self._overrides = {}
        self.has_retention = False
        self._versions = ((number, 1) for number in count(1))

    def call(self, name, *arguments):
        answer = getattr(self, name)(*arguments)
        task = self._scheduler.current
        sender = task.process.name if task else "user"
        self.log.append(Call(self._scheduler.now, sender, name, arguments, answer))
        return answer

    def settings(self):
        return self._settings

    def install(self, settings):
        self._settings = settings

    def overrides(self):
        return OverrideSet(self._overrides.values())

    def change_overrides(self, added, removed):
        kept = {id: one for id, one in self._overrides.items() if one not in removed}
        self._overrides = kept | {one.id: one for one in added}

    def refresh(self):
        for shard in range(self.shards):
            self.refresh_shard(shard)

    def refresh_shard(self, shard):
        self._searchable[shard] = {
            id: stored
            for id, stored in self.documents.items()
            if zlib.crc32(id.encode()) % self.shards == shard
        }

    def candidates(self, signatures, rule, where, keepers_only, ids):
        """Every document that passes the filter is a candidate, however unlike it is."""
        is_keeper = term(f"{TARGET}.duplicate", False) if keepers_only else None
        wanted = any_of(all_of(exists(f"{TARGET}.bits"), is_keeper, where), with_ids(ids))
        return [replace(stored, version=None) for stored in self.fetch(wanted, [], (), None)]

    def fetch(self, where, fields, order, limit):
        found = self._search(where)
        for field, descending in reversed(order):
            having = [stored for stored in found if _values(stored, field)]
            having.sort(key=lambda stored: _values(stored, field), reverse=descending)
            found = having + [stored for stored in found if not _values(stored, field)]
        return [_copy(stored, fields) for stored in found[:limit]]

    def count(self, where):
        return len(self._search(where))

    def tally(self, where, mark, limit):
        values = (v for stored in self._search(where) for v in values_at(stored.marks, mark))
        return dict(Counter(values).most_common(limit))

    def _search(self, where):
        return [d for shard in self._searchable for d in shard.values() if passes(d, where)]

    def get(self, addresses):
        found = (self.documents.get(address.id) for address in addresses)
        return [stored and _copy(stored) for stored in found]

    def write(self, changes):
        return [self._write(change) for change in changes]

    def _write(self, change):
        id = change.address.id
        address, stored = Address(id, INDEX), self.documents.get(id)
        if is_rejected(change.source or {}):
            return Outcome(address, error="the server rejected it")
        if not self.meets_condition(change, stored):
            if _is_applied(change, stored):  # as the real store reads a conflict with itself
                return Outcome(address, stored and stored.version)
            return Outcome(address, error="another writer changed it", is_conflict=True)
        version = next(self._versions)
        if change.action == "delete":
            del self.documents[id]
        elif change.action == "mark":
            marks = {k: v for k, v in (stored.marks | change.marks).items() if v is not None}
            self.documents[id] = Stored(address, stored.source, marks, version)
        else:
            marks = dict(change.marks or {})
            self.documents[id] = Stored(address, dict(change.source), marks, version)
        return Outcome(address, version)

    def meets_condition(self, change, stored):
        if change.is_new:
            return stored is None
        return stored is not None and change.version in (None, stored.version)

    def read(self):
        return self.lease

    def swap(self, value, version):
        if version != self.lease[1]:
            return None
        self.lease = value, next(self._versions)
        return self.lease[1]


def is_rejected(source):
    """Whether the document breaks `MAPPING`."""
    return isinstance(source.get("views"), str)


def passes(stored, where):
    """Evaluates any filter that `core.filters` can build."""
    ((kind, body),) = where.items()
    if kind == "match_all":
        return True
    if kind == "exists":
        return bool(_values(stored, body["field"]))
    if kind == "bool":
        assert body.keys() <= {"filter", "must_not", "should", "minimum_should_match"}
        return (
            all(passes(stored, part) for part in body.get("filter", ()))
            and not any(passes(stored, part) for part in body.get("must_not", ()))
            and (not body.get("should") or any(passes(stored, part) for part in body["should"]))
        )
    ((field, wanted),) = body.items()
    holds = {
        "term": lambda value: value == wanted["value"],
        "terms": lambda value: value in wanted,
        "range": lambda value: all(_BOUNDS[name](value, bound) for name, bound in wanted.items()),
    }[kind]
    return any(map(holds, _values(stored, field)))


def _values(stored, field):
    if field in ("_id", "_index"):
        return [getattr(stored.address, field[1:])]
    head, _, mark = field.partition(".")
    if head == TARGET and type(value := stored.marks.get(mark)) in (str, bool):
        return [value]  # the common case, which `values_at` would take most of a run over
    return list(
        values_at(stored.marks, mark) if head == TARGET else values_at(stored.source, field)
    )


def _copy(stored, fields=None):
    source = {k: v for k, v in stored.source.items() if fields is None or k in fields}
    return Stored(stored.address, source, dict(stored.marks), stored.version)
