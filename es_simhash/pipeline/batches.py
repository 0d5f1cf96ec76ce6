"""Cuts a stream into bounded batches, and fingerprints the next while the caller works on one."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, signatures_of
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError
from es_simhash.pipeline.intake import Item
from es_simhash.pipeline.threads import in_background, local_workers

DEFAULT_BATCH_SIZE = 1000
_LARGEST_BATCH = 2000
"""Copies within a batch are compared pair by pair, so a larger one would only be slower."""
_BATCH_CHARACTERS = 4_000_000
PROMPT_BELOW = 50
"""Whoever asks for smaller batches wants each verdict now, not once more input has come."""
_BATCHES_READ_AHEAD = 3


class HasContent(Protocol):
    content: Content


T = TypeVar("T")
C = TypeVar("C", bound=HasContent)


@dataclass(frozen=True)
class Batching:
    batch_size: int = DEFAULT_BATCH_SIZE
    workers: int = 1
    """Processes that fingerprint: 1 for none beside this one, 0 for one a core."""
    max_wait: float | None = None
    """Seconds that a record may wait for its batch to fill. None is no limit."""

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.workers < 0:
            raise UsageError(
                "batch_size is 1 or more and workers 0 or more, "
                f"not {self.batch_size} and {self.workers}"
            )
        if self.max_wait is not None and not self.max_wait >= 0:
            raise UsageError(f"max_wait is a number of seconds, 0 or more, not {self.max_wait}")

    @property
    def processes(self) -> int:
        return self.workers or os.cpu_count() or 1


@dataclass(frozen=True)
class Batch(Generic[C]):
    members: list[C]
    signatures: Future[Array]


def with_signatures(
    items: Iterable[C],
    weigh: Callable[[C], int],
    settings: Settings,
    batching: Batching,
    known: Callable[[list[C]], Array] | None = None,
    running: Executor | None = None,
) -> Generator[tuple[Batch[C], Batch[C] | None], None, None]:
    """Each batch in order, with the next one if that has been read.

    `known` gives the signatures of a batch, if they have been computed before. `running` are the
    workers, if the caller has started them.
    """
    workers = batching.processes
    ahead = 0 if batching.batch_size < PROMPT_BELOW else workers
    if batching.max_wait is None:
        batches = batched(items, batching.batch_size, weigh)
    else:
        batches = _LiveFeed(items, batching.batch_size, weigh, batching.max_wait).batches()
    queue: deque[Batch[C]] = deque()

    def hand_on(leaving: int) -> Iterator[tuple[Batch[C], Batch[C] | None]]:
        while len(queue) > leaving:
            queue[0].signatures.result()
            yield queue.popleft(), queue[0] if queue else None

    with nullcontext(running) if running else local_workers(workers) as executor, closing(batches):
        while True:
            try:
                members = next(batches, None)
            except Exception:
                yield from hand_on(0)  # what was read before the input failed still counts
                raise
            if members and known:
                queue.append(Batch(members, executor.submit(known, members)))
            elif members:
                contents = [member.content for member in members]
                queue.append(Batch(members, executor.submit(signatures_of, contents, settings)))
            yield from hand_on(ahead if members else 0)
            if members is None:
                return


def item_batches(
    items: Iterable[Item], settings: Settings, batching: Batching, running: Executor | None = None
) -> Generator[tuple[list[Item], Array], None, None]:
    """Input records in batches, each with its signatures."""
    batches = with_signatures(
        items, lambda item: weight(item.record.fields), settings, batching, running=running
    )
    with closing(batches):
        yield from ((batch.members, batch.signatures.result()) for batch, _ in batches)


def batched(
    items: Iterable[T], size: int = DEFAULT_BATCH_SIZE, weigh: Callable[[T], int] = lambda _: 0
) -> Generator[list[T], None, None]:
    """If the input raises, what came before is still handed on first."""
    batch: list[T] = []
    characters = 0
    try:
        for item in items:
            batch.append(item)
            characters += weigh(item)
            if _is_full(batch, characters, size):
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def weight(value: Any, depth: int = 20) -> int:
    """Roughly how many characters a document takes as JSON."""
    if not depth or not isinstance(value, (dict, list)):
        return len(value) if isinstance(value, str) else 8
    total = 0
    for part in value.values() if isinstance(value, dict) else value:
        total += len(part) if type(part) is str else weight(part, depth - 1)
    return total


def _is_full(batch: list[Any], characters: int, size: int) -> bool:
    return len(batch) >= min(size, _LARGEST_BATCH) or characters >= _BATCH_CHARACTERS


@dataclass
class _Filling(Generic[T]):
    due: float
    members: list[T] = field(default_factory=list)
    characters: int = 0


class _LiveFeed(Generic[T]):
    """Reads the input in a thread, since only so can a batch leave while the input blocks."""

    def __init__(
        self, items: Iterable[T], size: int, weigh: Callable[[T], int], max_wait: float
    ) -> None:
        self._items, self._size, self._weigh, self._max_wait = items, size, weigh, max_wait
        self._filling: deque[_Filling[T]] = deque()
        self._changed = threading.Condition()
        self._has_ended = False

    def batches(self) -> Generator[list[T], None, None]:
        """An empty batch says that the next is not ready, so the caller should catch up."""
        reading = in_background(self._read)
        try:
            while self._filling or not self._has_ended:
                if not (batch := self._take(waits=False)):
                    yield []
                yield batch or self._take(waits=True)
            reading.result()
        finally:
            self._end()

    def _take(self, *, waits: bool) -> list[T]:
        with self._changed:
            while (seconds := self._seconds_until_due()) != 0:
                if not waits:
                    return []
                self._changed.wait(seconds)
            self._changed.notify_all()
            return self._filling.popleft().members if self._filling else []

    def _seconds_until_due(self) -> float | None:
        if self._has_ended or (self._filling and self._is_full(self._filling[0])):
            return 0
        if not self._filling:
            return None
        return min(max(0, self._filling[0].due - time.monotonic()), threading.TIMEOUT_MAX)

    def _read(self) -> None:
        try:
            for item in self._items:
                with self._changed:
                    if not self._filling or self._is_full(self._filling[-1]):
                        self._filling.append(_Filling(time.monotonic() + self._max_wait))
                    last = self._filling[-1]
                    last.members.append(item)
                    last.characters += self._weigh(item)
                    if len(last.members) == 1 or self._is_full(last):
                        self._changed.notify_all()
                    while len(self._filling) > _BATCHES_READ_AHEAD and not self._has_ended:
                        self._changed.wait()
                    if self._has_ended:
                        return
        finally:
            self._end()

    def _is_full(self, batch: _Filling[T]) -> bool:
        return _is_full(batch.members, batch.characters, self._size)

    def _end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()
