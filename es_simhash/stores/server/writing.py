"""Bulk writes in which every change gets an outcome."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass

from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.errors import InputError, StoreError
from es_simhash.stores.protocol import Background
from es_simhash.stores.server.connection import (
    Connection,
    is_blocked,
    is_transient,
    reason_of,
    refusal,
)
from es_simhash.stores.server.layout import Layout

HALVED_FROM = 200
"""So many changes go in two requests at once, as a request gets only one thread for each shard."""
_REQUEST_BYTES = 10 << 20
_CONFLICT = "another writer changed it at the same moment; run this again"

_Replies = list[tuple[int, Json]]
"""The position of each change, with the server's item for it."""


@dataclass(frozen=True)
class Writer:
    connection: Connection
    layout: Layout
    target: str
    get: Callable[[Sequence[Address]], list[Stored | None]]
    background: Background | None
    """Without it, one request is sent at a time."""

    def write(self, changes: Sequence[Change]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        lines: dict[int, bytes] = {}
        for position, change in enumerate(changes):
            try:
                lines[position] = self._lines(change)
            except InputError as error:
                outcomes[position] = Outcome(change.address, error=str(error))

        send = self._send if len(lines) < HALVED_FROM else self._send_halves
        for _ in self.connection.attempts():
            for position, item in send(list(lines), lines):
                if "error" in item and is_transient(item["status"], item):
                    busy = item
                else:
                    outcomes[position] = self._outcome(changes[position], item)
            lines = {position: line for position, line in lines.items() if position not in outcomes}
            if not lines:
                return self._recognise_own(changes, [outcomes[at] for at in range(len(changes))])
            send = self._send  # the server is busy
        raise refusal(busy["status"], busy, "POST /_bulk")

    def _lines(self, change: Change) -> bytes:
        id, index, routing = change.address
        header: Json = {"_index": index or self.layout.name, "_id": id}
        if routing is not None:
            header["routing"] = routing
        concrete = self.layout.indices.get(index)
        if change.version:
            header["if_seq_no"], header["if_primary_term"] = change.version

        whole = {**(change.source or {}), **({self.target: change.marks} if change.marks else {})}
        operation, body = "index", whole
        if change.action == "delete":
            return dumps({"delete": header}) + b"\n"
        if change.action == "mark":
            # Equal marks may be there already, yet unsearchable for predating the mapping.
            operation, body = "update", {"doc": {self.target: change.marks}, "detect_noop": False}
        elif change.action == "unmark" and concrete and _has_final_pipeline(concrete.settings):
            # Writing it whole would run that pipeline a second time. An update runs none.
            operation, body = "update", {"doc": {self.target: None}}
        elif change.is_new:
            operation = "create"
        if change.action in ("create", "unmark") and operation != "update":
            header["pipeline"] = "_none"  # the document has been through it once
        return b"%b\n%b\n" % (dumps({operation: header}), dumps(body))

    def _send_halves(self, positions: list[int], lines: dict[int, bytes]) -> _Replies:
        if self.background is None:
            return self._send(positions, lines)
        half = len(positions) // 2
        second = self.background(lambda: self._send(positions[half:], lines))
        try:
            first = self._send(positions[:half], lines)
        except Exception:
            wait([second])  # or it could still write once the caller has been told of the failure
            raise
        return first + second.result()

    def _send(self, positions: list[int], lines: dict[int, bytes]) -> _Replies:
        requests: list[list[int]] = []
        size = 0
        for position in positions:
            size += len(lines[position])
            if not requests or size > _REQUEST_BYTES:
                requests.append([])
                size = len(lines[position])
            requests[-1].append(position)
        return [reply for request in requests for reply in self._send_one(request, lines)]

    def _send_one(self, positions: list[int], lines: dict[int, bytes]) -> _Replies:
        try:
            reply = self.connection.request(
                "POST", "/_bulk", b"".join(lines[at] for at in positions)
            )
        except StoreError as error:
            if error.status != 413:
                raise
            if len(positions) == 1:
                too_large = "larger than the server's http.max_content_length; raise that limit"
                return [(positions[0], {"status": 413, "error": too_large})]
            half = len(positions) // 2
            return self._send_one(positions[:half], lines) + self._send_one(positions[half:], lines)
        items = (result for item in reply["items"] for result in item.values())
        return list(zip(positions, items, strict=True))

    def _outcome(self, change: Change, item: Json) -> Outcome:
        id, index, routing = change.address
        if not index:
            routing = routing or self.layout.alias_routing
        address = Address(id, item.get("_index", index), routing)
        if "error" not in item:
            return Outcome(address, (item.get("_seq_no", 0), item.get("_primary_term", 0)))
        if item["status"] in (404, 409):
            return Outcome(address, error=_CONFLICT, is_conflict=True)
        if item["status"] in (401, 403) or is_blocked(item):
            # One old, sealed index behind an alias must not stop the documents bound for others.
            in_one_of_many = change.action == "put" and index and len(self.layout.indices) > 1
            if not in_one_of_many:
                raise refusal(item["status"], item, "POST /_bulk")
        return Outcome(address, error=f"the server rejected it ({reason_of(item)})")

    def _recognise_own(self, changes: Sequence[Change], outcomes: list[Outcome]) -> list[Outcome]:
        """A request repeated after a lost reply conflicts with itself: see what is really there."""
        conflicts = [at for at, outcome in enumerate(outcomes) if outcome.is_conflict]
        for at, stored in zip(
            conflicts, self.get([outcomes[at].address for at in conflicts]), strict=True
        ):
            if _is_applied(changes[at], stored):
                outcomes[at] = Outcome(outcomes[at].address, stored.version if stored else None)
        return outcomes


def _has_final_pipeline(settings: Json) -> bool:
    return bool(settings.get("index.final_pipeline", "_none") != "_none")


def _is_applied(change: Change, stored: Stored | None) -> bool:
    if stored is None or change.action == "delete":
        return stored is None and change.action == "delete"
    if change.action == "unmark":
        return not stored.marks
    has_marks = all(stored.marks.get(name) == value for name, value in (change.marks or {}).items())
    if change.action == "mark":
        return has_marks
    return has_marks and loads(dumps(stored.source)) == loads(dumps(change.source))
