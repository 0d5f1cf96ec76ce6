"""Cuts a stream into bounded batches, and fingerprints the next while the caller works on one."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, signatures_of
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashError, UsageError
from es_simhash.pipeline.intake import Item

DEFAULT_BATCH_SIZE = 1000
_LARGEST_BATCH = 2000
"""Copies within a batch are compared pair by pair, so a larger one would only be slower."""
_BATCH_CHARACTERS = 4_000_000
PROMPT_BELOW = 50
"""Whoever asks for smaller batches wants each verdict now, not once more input has come."""


class HasContent(Protocol):
    content: Content


T = TypeVar("T")
C = TypeVar("C", bound=HasContent)
Upcoming = Future[Array] | None
"""The signatures of the next batch, if it has been read."""


@dataclass(frozen=True)
class Batching:
    batch_size: int = DEFAULT_BATCH_SIZE
    workers: int = 1
    """Processes that fingerprint: 1 for none beside this one, 0 for one a core."""

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.workers < 0:
            raise UsageError(
                "batch_size is 1 or more and workers 0 or more, "
                f"not {self.batch_size} and {self.workers}"
            )


def weight(value: Any, depth: int = 20) -> int:
    """Roughly how many characters a document takes as JSON."""
    if not depth or not isinstance(value, (dict, list)):
        return len(value) if isinstance(value, str) else 8
    total = 0
    for part in value.values() if isinstance(value, dict) else value:
        total += len(part) if type(part) is str else weight(part, depth - 1)
    return total


def batched(items: Iterable[T], size: int, weigh: Callable[[T], int]) -> Iterator[list[T]]:
    """If the input raises, what came before is still handed on first."""
    batch: list[T] = []
    characters = 0
    try:
        for item in items:
            batch.append(item)
            characters += weigh(item)
            if len(batch) >= min(size, _LARGEST_BATCH) or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def signed(
    batches: Iterable[list[C]], settings: Settings, batching: Batching
) -> Generator[tuple[list[C], Array, Upcoming], None, None]:
    """Each batch with its signatures, in order. The input is read only in the caller's thread."""
    workers = batching.workers or os.cpu_count() or 1
    ahead = 0 if batching.batch_size < PROMPT_BELOW else workers
    executor = ThreadPoolExecutor(1) if workers == 1 else _processes(workers)
    queue: deque[tuple[list[C], Future[Array]]] = deque()
    upcoming = iter(batches)
    failure = None
    try:
        while True:
            try:
                while failure is None and len(queue) <= ahead and (batch := next(upcoming, None)):
                    contents = [item.content for item in batch]
                    queue.append((batch, executor.submit(signatures_of, contents, settings)))
            except Exception as error:
                failure = error
            if not queue:
                break
            batch, signatures = queue.popleft()
            yield batch, signatures.result(), queue[0][1] if queue else None
    except BrokenExecutor:
        raise SimhashError(
            "a worker process died; if memory was not short, put the program's top-level code "
            "under `if __name__ == '__main__':`, or use workers=1"
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)
    if failure:
        raise failure


def signed_items(
    items: Iterable[Item], settings: Settings, batching: Batching
) -> Generator[tuple[list[Item], Array, Upcoming], None, None]:
    """Input records in batches, each with its signatures."""
    batches = batched(items, batching.batch_size, lambda item: weight(item.record.fields))
    return signed(batches, settings, batching)


def _processes(workers: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Forking a program that has threads, as ours and our hosts do, can deadlock.
    return ProcessPoolExecutor(workers, get_context("spawn"), initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
