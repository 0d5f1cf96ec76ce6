"""Bulk writes in which every change gets an outcome."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial

from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.errors import InputError, StoreError
from es_simhash.stores.protocol import Background
from es_simhash.stores.server.arrival import discarded, diverted, stripped
from es_simhash.stores.server.connection import (
    Connection,
    is_blocked,
    is_transient,
    reason_of,
    refusal,
)
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.searching import Searcher

HALVED_FROM = 200
"""So many changes go in two requests at once, as a request gets only one thread for each shard."""
_REQUEST_BYTES = 10 << 20
_CONFLICT = "another writer changed it at the same moment; run this again"

_Lines = dict[int, bytes]
"""The bulk lines of each change, by its position."""
_Replies = list[tuple[int, Json]]
"""The position of each change, with the server's item for it."""


@dataclass(frozen=True)
class BulkWriter:
    connection: Connection
    layout: Layout
    searcher: Searcher
    background: Background | None
    """Without it, one request is sent at a time."""

    def write(self, changes: Sequence[Change]) -> list[Outcome]:
        return self._recognise_own(changes, self._confirm(changes, self._write(changes)))

    def _write(self, changes: Sequence[Change]) -> list[Outcome]:
        outcomes = _relay(changes, may_halve=self.background is not None)
        lines: _Lines = {}
        for position, change in enumerate(changes):
            try:
                if not change.relay:
                    lines[position] = self._lines(change)
            except InputError as error:
                outcomes[position] = Outcome(change.address, error=str(error))

        send = self._send if len(lines) < HALVED_FROM else partial(self._send_halves, changes)
        for _ in self.connection.attempts():
            for position, item in send(lines):
                if "error" in item and is_transient(item["status"], item):
                    busy = item
                else:
                    outcomes[position] = self._outcome(changes[position], item)
            lines = {position: line for position, line in lines.items() if position not in outcomes}
            if not lines:
                return [outcomes[at] for at in range(len(changes))]
            send = self._send  # the server is busy
        raise refusal(busy["status"], busy, "POST /_bulk")

    def _lines(self, change: Change) -> bytes:
        target = self.searcher.target
        id, index, routing = change.address
        header: Json = {"_index": index or self.layout.name, "_id": id}
        if routing is not None:
            header["routing"] = routing
        concrete = self.layout.indices.get(index)
        if change.version:
            header["if_seq_no"], header["if_primary_term"] = change.version

        whole = {**(change.source or {}), **({target: change.marks} if change.marks else {})}
        operation, body = "index", whole
        has_final_pipeline = concrete and concrete.pipeline("final")
        if change.action == "delete":
            return dumps({"delete": header}) + b"\n"
        if change.action == "mark":
            # Equal marks may be there already, yet unsearchable for predating the mapping.
            operation, body = "update", {"doc": {target: change.marks}, "detect_noop": False}
        elif change.action == "unmark" and (change.source is None or has_final_pipeline):
            # Writing it whole would run that pipeline a second time. An update runs none.
            operation, body = "update", {"doc": {target: None}}
        elif change.is_new:
            operation = "create"
        if change.action in ("create", "unmark") and operation != "update":
            header["pipeline"] = "_none"  # the document has been through it once
        return b"%b\n%b\n" % (dumps({operation: header}), dumps(body))

    def _send_halves(self, changes: Sequence[Change], lines: _Lines) -> _Replies:
        if self.background is None:
            return self._send(lines)
        front, back = ({at: lines[at] for at in half} for half in _halves(changes, list(lines)))
        second = self.background(lambda: self._send(back))
        try:
            first = self._send(front)
        except Exception:
            wait([second])  # or it could still write once the caller has been told of the failure
            raise
        return first + second.result()

    def _send(self, lines: _Lines) -> _Replies:
        requests: list[_Lines] = []
        size = 0
        for position, line in lines.items():
            size += len(line)
            if not requests or size > _REQUEST_BYTES:
                requests.append({})
                size = len(line)
            requests[-1][position] = line
        return [reply for request in requests for reply in self._send_one(request)]

    def _send_one(self, lines: _Lines) -> _Replies:
        try:
            reply = self.connection.request("POST", "/_bulk", b"".join(lines.values()))
        except StoreError as error:
            if error.status != 413:
                raise
            if len(lines) == 1:
                too_large = "larger than the server's http.max_content_length; raise that limit"
                return [(position, {"status": 413, "error": too_large}) for position in lines]
            every, middle = list(lines.items()), len(lines) // 2
            return self._send_one(dict(every[:middle])) + self._send_one(dict(every[middle:]))
        items = (result for item in reply["items"] for result in item.values())
        return list(zip(lines, items, strict=True))

    def _outcome(self, change: Change, item: Json) -> Outcome:
        id, index, routing = change.address
        if not index:
            routing = routing or self.layout.alias_routing
        address = Address(item.get("_id") or id, item.get("_index", index), routing)
        if "error" not in item:
            if cause := discarded(change, item):
                return Outcome(change.address, error=cause)
            return Outcome(address, (item.get("_seq_no", 0), item.get("_primary_term", 0)))
        if item["status"] in (404, 409):
            return Outcome(address, error=_CONFLICT, is_conflict=True)
        if item["status"] in (401, 403) or is_blocked(item):
            # One old, sealed index behind an alias must not stop the documents bound for others.
            in_one_of_many = change.action == "put" and index and len(self.layout.indices) > 1
            # Under a pattern, old indices are sealed as a matter of course, in mid-run too.
            was_sealed = self.layout.is_pattern and item["status"] == 403 and is_blocked(item)
            if not (in_one_of_many or (was_sealed and change.action in ("put", "mark"))):
                raise refusal(item["status"], item, "POST /_bulk")
        return Outcome(address, error=f"the server rejected it ({reason_of(item)})")

    def _confirm(self, changes: Sequence[Change], outcomes: list[Outcome]) -> list[Outcome]:
        """Fail the documents that a pipeline has sent elsewhere or robbed of marks."""
        ours = {self.layout.name, *self.layout.indices}
        if diverted(changes, outcomes, ours):  # or it only went to an index that is new to us
            ours.update(Layout.read(self.connection, self.layout.name).indices)
        causes = diverted(changes, outcomes, ours)
        if any(index.pipeline("default") or index.pipeline("final") for index in self.layout):
            causes = stripped(changes, outcomes, ours, self.searcher.get_marks) | causes
        # With the marks that they have left, a later search would take them for keepers.
        strays = [outcomes[at] for at in causes if outcomes[at].address.index in ours]
        self._write([Change("unmark", s.address, version=s.version) for s in strays if s.version])
        return [
            Outcome(changes[at].address, error=causes[at]) if at in causes else outcome
            for at, outcome in enumerate(outcomes)
        ]

    def _recognise_own(self, changes: Sequence[Change], outcomes: list[Outcome]) -> list[Outcome]:
        """A request repeated after a lost reply conflicts with itself: see what is really there."""
        conflicts = [at for at, outcome in enumerate(outcomes) if outcome.is_conflict]
        for at, stored in zip(
            conflicts, self.searcher.get([outcomes[at].address for at in conflicts]), strict=True
        ):
            if _is_applied(changes[at], stored):
                address, version = outcomes[at].address, stored.version if stored else None
                outcomes[at] = Outcome(address, version)
        return outcomes


def _relay(changes: Sequence[Change], may_halve: bool) -> dict[int, Outcome]:
    """Whatever the server says of these is final, as it is for their senders to try again."""
    by_sender = defaultdict(list)
    for position, change in enumerate(changes):
        if change.relay:
            by_sender[change.relay.send].append(position)
    sent = [
        (part, send([changes[at] for at in part]))
        for send, some in by_sender.items()
        for part in (_halves(changes, some) if may_halve and len(some) >= HALVED_FROM else [some])
        if part
    ]
    wait([items for _, items in sent])
    return {
        at: _relayed(changes[at], item)
        for some, items in sent
        for at, item in zip(some, items.result(), strict=True)
    }


def _relayed(change: Change, item: Json) -> Outcome:
    if cause := reason_of(item) if "error" in item else discarded(change, item):
        return Outcome(change.address, error=cause)
    address = Address(item["_id"], item["_index"], change.address.routing)
    return Outcome(address, (item.get("_seq_no", 0), item.get("_primary_term", 0)))


def _halves(changes: Sequence[Change], positions: list[int]) -> list[list[int]]:
    """A group stays in one, as `prune` goes by the order in which its duplicates were written."""
    groups = {at: (changes[at].marks or {}).get("group", at) for at in positions}
    begun = {groups[at] for at in positions[: len(positions) // 2]}
    return [[at for at in positions if (groups[at] in begun) == first] for first in (True, False)]


def _is_applied(change: Change, stored: Stored | None) -> bool:
    if stored is None or change.action == "delete":
        return stored is None and change.action == "delete"
    if change.action == "unmark":
        return not stored.marks
    has_marks = all(stored.marks.get(name) == value for name, value in (change.marks or {}).items())
    if change.action == "mark":
        return has_marks
    return has_marks and loads(dumps(stored.source)) == loads(dumps(change.source))
