"""Looks up the next batch's candidates while the present batch is being written.

That is safe because `Unrefreshed` remembers more than the one batch that such a search misses.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from es_simhash.core.arrays import Array
from es_simhash.jobs.batches import PROMPT_BELOW

T = TypeVar("T")


def with_upcoming(
    batches: Iterable[tuple[list[T], Array]],
) -> Iterator[tuple[list[T], Array, Array | None]]:
    """Each batch and its signatures, with the next one's. A small batch does not wait for those."""
    held = None
    try:
        for batch, signatures in batches:
            if held:
                yield *held, signatures
            held = batch, signatures
            if len(batch) < PROMPT_BELOW:
                yield *held, None
                held = None
    except Exception:
        if held:  # what was read before the input failed still gets its verdicts
            yield *held, None
        raise
    if held:
        yield *held, None


def in_background(task: Callable[[], T]) -> "Future[T]":
    """Not in an executor, whose thread would hold up Ctrl-C while it waits for a server."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
