"""Every thread and process that es-simhash starts is started here."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from es_simhash.errors import SimhashError

T = TypeVar("T")
DEAD_WORKER = (
    "a worker process died; if memory was not short, put the program's top-level code "
    "under `if __name__ == '__main__':`, or use workers=1"
)


def in_background(task: Callable[[], T]) -> Future[T]:
    """Not in an executor, whose thread would hold up Ctrl-C while it waits for a server."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="es-simhash", daemon=True).start()
    return future


@contextmanager
def local_workers(workers: int) -> Iterator[Executor]:
    """A thread for one worker, and processes for more."""
    try:
        executor = ThreadPoolExecutor(1) if workers == 1 else _processes(workers)
    except (OSError, NotImplementedError):  # some sandboxes have no semaphores
        executor = ThreadPoolExecutor(1)
    try:
        yield executor
    except BrokenExecutor:
        raise SimhashError(DEAD_WORKER) from None
    finally:
        executor.shutdown(cancel_futures=True)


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
    in_background(wait)
