"""Lets writers on any machine take turns, through one small document on the server.

Every change to that document is conditional on the version read, so only one writer can win it.
No clocks are compared. The holder keeps changing a counter, and a waiter that sees it stand still
for a whole lease takes the turn away.
"""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Protocol

from es_simhash.core.documents import Outcome, Version
from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashError, StoreError
from es_simhash.stores.protocol import Background, Turn

LEASE_SECONDS = 10.0
_HANDOVER = 1.0
"""For how many seconds a free turn is kept for the writer that asked to be next."""
_POLL_SECONDS = 0.02


class Lease(Protocol):
    """Where the document lives."""

    def read(self) -> tuple[Json, Version | None]:
        """The document and its version. Empty and None if there is none yet."""

    def swap(self, value: Json, version: Version | None) -> Version | None:
        """Write it if it is still at that version. Returns the new version, or None if not."""


@dataclass(frozen=True)
class _State:
    writer: str | None = None
    """Who has the turn, or had it last."""
    is_held: bool = False
    beat: int = 0
    next: str | None = None


class Turns:
    """One writer's part in taking turns. It serves one thread at a time."""

    def __init__(self, lease: Lease, refresh: Callable[[], None]) -> None:
        self._lease = lease
        self._refresh = refresh
        self._me = uuid.uuid4().hex
        self._state = _State()
        self._version: Version | None = None
        self._has_missed_writes = True
        self._is_writing = False

    @contextmanager
    def take(self, background: Background) -> Iterator[Turn]:
        self._acquire()
        is_over = threading.Event()
        heart = background(lambda: self._beat_until(is_over))
        turn = Turn(self._has_missed_writes, send=partial(self._send, background))
        try:
            # The taker refreshes, as a writer that was killed in its turn could not.
            if self._has_missed_writes:
                self._refresh()
                self._has_missed_writes = False
            yield turn
        finally:
            is_over.set()
            heart.result()
            if self._is_writing:  # the lease must run out first, for us as for any other writer
                self._me, self._is_writing, self._has_missed_writes = uuid.uuid4().hex, False, True
            else:
                turn.was_overrun = not self._is_still_mine(keep=False)

    def _send(self, background: Background, write: Callable[[], list[Outcome]]) -> list[Outcome]:
        """Ctrl-C or SIGTERM does not call a request back, so wait a while for its reply."""
        self._is_writing = True
        reply = background(write)
        try:
            return reply.result()
        finally:
            wait([reply], LEASE_SECONDS)
            if reply.done():
                error = reply.exception()
                self._is_writing = isinstance(error, StoreError) and error.status is None

    def _acquire(self) -> None:
        if self._version is None:
            self._read()
        seen, since = None, 0.0
        while True:
            state = self._state
            if seen != (progress := (state.writer, state.is_held, state.beat)):
                seen, since = progress, time.monotonic()
            if state.is_held:
                # It can be ours already, if the reply to our last change was lost.
                is_ours = state.writer == self._me or time.monotonic() - since >= LEASE_SECONDS
            else:
                is_ours = state.next in (None, self._me) or time.monotonic() - since >= _HANDOVER
            if is_ours:
                waiting = state.next if state.is_held and state.next != self._me else None
                if self._swap(_State(self._me, True, state.beat + 1, waiting)):
                    return
            elif state.next is None:
                self._swap(replace(state, next=self._me))
            else:
                time.sleep(_POLL_SECONDS * random.uniform(0.5, 1.5))
                self._read()

    def _beat_until(self, is_over: threading.Event) -> None:
        while not is_over.wait(LEASE_SECONDS / 4):
            self._is_still_mine(keep=True)

    def _is_still_mine(self, *, keep: bool) -> bool:
        """Show that we are alive, and keep the turn or give it up."""
        with suppress(SimhashError):  # the lease then runs out by itself
            while self._state.is_held and self._state.writer == self._me:
                if self._swap(replace(self._state, is_held=keep, beat=self._state.beat + 1)):
                    return True
            return self._state.writer == self._me  # the reply to our own change was lost
        return False

    def _swap(self, state: _State) -> bool:
        if version := self._lease.swap(asdict(state), self._version):
            self._state, self._version = state, version
        else:
            self._read()
        return version is not None

    def _read(self) -> None:
        stored, self._version = self._lease.read()
        self._state = _State(**{name: stored[name] for name in asdict(_State()) if name in stored})
        self._has_missed_writes |= self._state.writer != self._me
