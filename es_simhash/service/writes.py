"""Carries out one request's writes: documents through the write path, and the rest as they are."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import cast

from starlette.concurrency import run_in_threadpool

from es_simhash.core.content import read_content
from es_simhash.core.documents import Change, Document, Relay
from es_simhash.core.jsontext import Json, loads
from es_simhash.core.records import Record
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.errors import InputError, SimhashError, StoreError
from es_simhash.index import Index
from es_simhash.jobs.mend import mend
from es_simhash.pipeline.documents import Policy, incoming
from es_simhash.pipeline.intake import Item
from es_simhash.service import metrics
from es_simhash.service.actions import Action, in_stages
from es_simhash.service.indices import Indices, caller_of
from es_simhash.service.logs import log
from es_simhash.service.replies import RefusedError, status_of
from es_simhash.service.routes import Route, Routes
from es_simhash.service.senders import Sender
from es_simhash.stores.server.connection import MissingIndexError
from es_simhash.stores.server.patterns import is_date_math

_AT_ONCE = 2000
"""Documents of one request that wait in the write path."""
_PART_BYTES = 10 << 20
_NO_SHARDS = {"total": 0, "successful": 0, "failed": 0}
_WARNING_SECONDS = 60
_warned_at: dict[str, float] = {}


class Write:
    def __init__(
        self, routes: Routes, indices: Indices, policy: Policy, remove: Remove, sender: Sender
    ) -> None:
        self._routes, self._indices, self._policy, self._remove = routes, indices, policy, remove
        self._sender, self._caller = sender, caller_of(sender.request)
        self._loop = asyncio.get_running_loop()
        self._used: set[Index] = set()
        self._target = ""
        # A later action on a skipped document would not find it.
        self._mentions = Counter(action.id for action in sender.actions)

    async def carry_out(self) -> None:
        """Other indices come last, so that an overload is found before anything is written."""
        ours, others = list[Action](), list[Action]()
        for action in self._sender.actions:
            (ours if self._indices.served_as(action.index) else others).append(action)
        for stage in in_stages(ours):
            # At midnight a date leads to an index that has not got our mapping yet.
            whole = [a for a in stage if a.is_whole and not is_date_math(a.index)]
            for start in range(0, len(whole), _AT_ONCE):
                await self._judge(whole[start : start + _AT_ONCE])
            unanswered = [action for action in stage if action.item is None]
            await self._forward(unanswered)
            await self._mend(unanswered)
        await self._forward(others)
        if self._sender.refresh != "false":
            for index in self._used:
                await run_in_threadpool(index._pipeline.view.show_writes)

    async def _judge(self, actions: list[Action], is_repeat: bool = False) -> None:
        """What cannot be judged is left unanswered, for the cluster to store or to refuse."""
        routes = {} if self._sender.refusal else await self._routes_of(actions)
        verdicts: dict[Action, Future[Verdict]] = {}
        for view in {route.view for route in routes.values()}:
            some = [action for action, route in routes.items() if route.view is view]
            makers = (partial(self._document, action, routes[action]) for action in some)
            verdicts.update(zip(some, view._pipeline.submit_all(makers), strict=True))
        errors = set()
        for action, verdict in verdicts.items():
            try:
                given = verdict.result() if verdict.done() else await asyncio.wrap_future(verdict)
                self._note(action, routes[action], given)
            except Exception as error:
                errors.add(error)
        left = [action for action in verdicts if action.item is None]
        if not is_repeat and any(isinstance(error, MissingIndexError) for error in errors):
            self._routes.forget()  # the index was deleted, and the next probe makes it again
            await self._judge(left, is_repeat=True)
            return
        for cause in errors:
            self._go_on_after(cause, has_left_some=bool(left))
        await self._mend([a for a, route in routes.items() if route.has_pipeline(a)])

    async def _routes_of(self, actions: list[Action]) -> dict[Action, Route]:
        found: dict[object, Route] = {}
        for addressee, action in {action.addressee: action for action in actions}.items():
            try:
                if route := await self._routes.for_document(self._caller, action):
                    found[addressee] = route
                    self._used.add(route.view)
            except SimhashError as error:
                self._go_on_after(error, has_left_some=True)
        routes = ((action, found.get(action.addressee)) for action in actions)
        return {a: route for a, route in routes if route and route.takes(a)}

    def _document(self, action: Action, route: Route, settings: Settings) -> Document:
        try:
            source = loads(bytes(action.source or b""))
            if not isinstance(source, dict):
                raise InputError("it is not a JSON object")
            item = Item(action.require_id(), Record(source), read_content(source, settings))
        except (ValueError, RecursionError) as error:
            raise InputError(str(error)) from None
        self._target = route.view._store.target
        may_skip = route.may_skip(action) and self._mentions[action.id] <= 1
        document = incoming(item, self._policy if may_skip else "tag", self._target)
        if document.error:
            raise InputError(document.error)
        address = action.address_in(route.destination)
        return replace(
            document, address=address, remove=self._remove, relay=Relay(self._send, action)
        )

    def _send(self, changes: Sequence[Change]) -> Future[list[Json]]:
        """Called by the write path, in its own thread."""
        part = []
        for change in changes:
            action = cast(Action, cast(Relay, change.relay).action)
            part.append(
                (action, action.source_with(self._target, change.marks, change.source or {}))
            )
        return asyncio.run_coroutine_threadsafe(self._sender.send(part, is_judged=True), self._loop)

    def _note(self, action: Action, route: Route, verdict: Verdict) -> None:
        metrics.count(route.view.name, verdict)
        if verdict.skipped and action.item is None:
            # As a cluster answers for a document that a pipeline drops.
            names = {"_index": route.destination.name, "_id": action.id, "_version": -3}
            action.item = names | {"result": "noop", "_shards": _NO_SHARDS, "status": 200}

    def _go_on_after(self, error: Exception, has_left_some: bool) -> None:
        """Raises if the sender should try again. Otherwise the rest is stored without verdicts."""
        if not isinstance(error, SimhashError):
            raise error
        if status_of(error) == 503 and has_left_some:
            raise RefusedError(503, "the cluster is busy or unavailable; try again soon") from error
        # Only the log has the cause, since it may rest on what this caller may not see.
        self._sender.warnings.add("some documents may lack a verdict; the service's log says why")
        if isinstance(error, InputError):  # its words may quote the document
            warn_of_unjudged(
                "a document's fields cannot be read; `backfill` names it and the cause"
            )
        elif isinstance(error, StoreError) and error.status not in (401, 403):
            warn_of_unjudged(f"the cluster failed a request of ours ({error.status})")
        else:
            warn_of_unjudged(str(error))

    async def _forward(self, actions: list[Action]) -> None:
        part, size = list[tuple[Action, bytes | None]](), 0
        for action in actions:
            part.append((action, None))
            size += len(action.source or b"")
            if size >= _PART_BYTES or action is actions[-1]:
                await self._sender.send(part, is_judged=False)
                part, size = [], 0

    async def _mend(self, actions: list[Action]) -> None:
        """The writes are stored, so nothing here may fail the request."""
        by_name = defaultdict(list)
        for action in actions:
            if action.answer("result") in ("created", "updated", "deleted"):
                by_name[action.index].append(action)
        for name, some in by_name.items():
            try:
                if index := await self._routes.view(self._caller, name):
                    self._used.add(index)
                    await run_in_threadpool(self._mend_in, index, some)
            except SimhashError as error:
                self._go_on_after(error, has_left_some=False)

    def _mend_in(self, index: Index, actions: list[Action]) -> None:
        index._server("serve").map_new_indices(may_be_replaced=True)
        names = {action.answer("_index") for action in actions}
        homes = {name: self._routes.destination(index, name) for name in names}
        addresses = [a.address_in(home) for a in actions if (home := homes[a.answer("_index")])]
        new = {action.answer("_id") for action in actions if action.answer("result") == "created"}
        for verdict in mend(index._pipeline, addresses, new):
            metrics.count(index.name, verdict)


def warn_of_unjudged(cause: str) -> None:
    metrics.ERRORS.labels("unjudged", 200).inc()
    if time.monotonic() >= _warned_at.get(cause, 0):
        _warned_at[cause] = time.monotonic() + _WARNING_SECONDS
        log.warning(
            "documents may lack a verdict until `backfill` or --follow gives one: %s", cause
        )
