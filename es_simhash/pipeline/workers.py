"""Runs the tasks of a job on an executor. Each task has a store and a pipeline of its own."""

import hashlib
import os
import pickle
import socket
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from es_simhash.core.settings import Settings
from es_simhash.errors import (
    IncompleteSearchError,
    SimhashError,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.task_warnings import collected_warnings
from es_simhash.pipeline.threads import DEAD_WORKER, local_workers
from es_simhash.stores.location import ConnectionFactory, Location, location_of
from es_simhash.stores.protocol import Store
from es_simhash.stores.retry import repeat_if_stale
from es_simhash.stores.server.store import ServerStore

T = TypeVar("T")
Task = Callable[[Pipeline, Settings], T]
"""It is pickled, and must be safe to run twice."""

_FEWEST_SHARES = 8
_STILL_WRITING = (
    "waiting for the workers to finish what they were given; interrupt again to leave them writing"
)


class Workers:
    def __init__(
        self, executor: Executor, locate: Callable[[], Location], settings: Settings
    ) -> None:
        """`locate` is asked for each task, as the indices behind a name come and go."""
        self._executor, self._locate, self._settings = executor, locate, settings
        self._seen: set[Hashable] = set()
        self._warned: set[str] = set()
        self._unfinished: dict[Future[Any], bool] = {}
        """With whether each may write."""

    @property
    def count(self) -> int:
        """How many have answered so far, since an executor does not say how many it has."""
        return max(1, len(self._seen))

    @property
    def shares(self) -> int:
        """How many tasks keep them all busy, and bring to light any that have not answered yet."""
        return max(_FEWEST_SHARES, 2 * self.count)

    def map(
        self, tasks: Iterable[Task[T]], at_once: int | None = None, *, writes: bool = True
    ) -> Iterator[T]:
        """The results in order. The first tasks start now, and others as results are taken."""
        waiting = iter(tasks)
        started: deque[Future[Any]] = deque()

        def start_more() -> None:
            for task in islice(waiting, (at_once or self.shares) - len(started)):
                started.append(future := self._start(task))
                self._unfinished[future] = writes

        def results() -> Iterator[T]:
            while started:
                result = self._result(started.popleft())
                start_more()
                yield result

        start_more()
        return results()

    def stop(self, *, is_interrupt: bool = False) -> None:
        """Returns once no task can write any more, unless it is interrupted itself.

        To cancel those would not do: Dask reports that as a success while the task runs on.
        """
        unfinished, self._unfinished = self._unfinished, {}
        try:
            for future in (future for future, writes in unfinished.items() if not writes):
                future.cancel()
            if writing := [future for future in unfinished if not future.done()]:
                if is_interrupt:
                    warnings.warn(_STILL_WRITING, SimhashWarning, stacklevel=2)
                wait(writing)
        finally:
            for future in unfinished:
                future.cancel()

    def _start(self, task: Task[Any]) -> Future[Any]:
        # One opaque value, which Dask neither walks through nor takes for an earlier task.
        packed = pickle.dumps((uuid.uuid4(), _process(), self._settings, task))
        location = self._locate()
        with _explained():
            return self._executor.submit(run_task, build(), location, packed)

    def _result(self, future: Future[Any]) -> Any:
        try:
            with _explained():
                worker, packed = future.result()
        except IncompleteSearchError:
            self.stop()  # another pass follows, and would miss what the others still write
            raise
        self._unfinished.pop(future, None)
        self._seen.add(worker)
        result, messages = pickle.loads(packed)
        for message in sorted(messages - self._warned):
            self._warned.add(message)
            warnings.warn(message, SimhashWarning, stacklevel=2)
        return result


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SimhashError:
        raise
    except BrokenExecutor:
        raise SimhashError(DEAD_WORKER) from None
    except futures.CancelledError:
        raise SimhashError(
            "the cluster cancelled a task, as it does when its scheduler stops; "
            "see that it is running, then run this again"
        ) from None
    except Exception as error:
        raise SimhashError(
            f"a task failed on the cluster ({type(error).__name__}: {error}); see that it is "
            "running and has the same es-simhash throughout, then run this again"
        ) from error


@dataclass(frozen=True)
class Spread:
    """What a caller asked for: processes of our own, or their executor."""

    processes: int
    executor: Executor | None
    factory: ConnectionFactory | None

    def __post_init__(self) -> None:
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise UsageError(
                f"executor is a concurrent.futures.Executor, not a {type(self.executor).__name__}; "
                "a Dask client gives one with get_executor()"
            )
        if self.executor is not None and self.processes > 1:
            raise UsageError("--dask (executor=) brings its own workers; leave out --workers")

    @contextmanager
    def workers(self, store: Store, settings: Settings) -> Iterator[Workers | None]:
        """None if the job is to stay in this process."""
        if self.executor is None and not self._can_use_processes(store):
            yield None
            return
        if self.executor is None or isinstance(self.executor, futures.ProcessPoolExecutor):
            _require_picklable(self.factory)
        locate = partial(location_of, store, self.factory, with_credentials=self.executor is None)
        theirs = None if self.executor is None else nullcontext(self.executor)
        with theirs or local_workers(self.processes) as executor:
            workers = Workers(executor, locate, settings)
            try:
                yield workers
            except BaseException as error:
                is_interrupt = not isinstance(error, Exception)
                if theirs:
                    workers.stop(is_interrupt=is_interrupt)
                elif is_interrupt:  # otherwise our pool drops what has not begun, and waits
                    _end_processes(executor)
                raise
            workers.stop()  # a pass that lost its place may have left some

    def _can_use_processes(self, store: Store) -> bool:
        """A file takes one writer at a time, and the user's own client cannot be copied."""
        if self.processes == 1 or not isinstance(store, ServerStore):
            return False
        return bool(self.factory or store.connection.credentials)


def _require_picklable(factory: ConnectionFactory | None) -> None:
    try:
        pickle.dumps(factory)
    except (pickle.PicklingError, AttributeError, TypeError):
        raise UsageError(
            "connection_factory cannot be sent to another process; "
            "define it with `def` at the top level of a module"
        ) from None


def _end_processes(pool: Any) -> None:
    """A task can last minutes, and is safe to cut off. Only Python 3.14 has a method for this."""
    for process in list(pool._processes.values()):
        process.terminate()


def run_task(its_build: str, location: Location, packed: bytes) -> tuple[Hashable, bytes]:
    """Runs on the worker. Every later release must keep this name and these parameters."""
    host, id = _process()
    try:
        if build() != its_build:
            raise UsageError(
                f"it has es-simhash version {build()}, and the job has {its_build}; "
                "install the same version on every worker, and restart them"
            )
        _, coordinator, settings, task = pickle.loads(packed)
        listening = nullcontext(set[str]()) if coordinator == (host, id) else collected_warnings()
        with listening as messages, location.open() as store:
            # Reading the settings also checks this machine's recipe against their checksum.
            if store.settings() != settings:
                raise UnsuitableIndexError("the index's settings changed; start this again")
            # A task that fails ends its pass, and the verdicts of its whole wave go unreported.
            result = repeat_if_stale(
                lambda: task(Pipeline(store, {}, on_install=lambda: None), settings)
            )
    except SimhashError as error:
        cause = str(error)
        if isinstance(error, StoreError) and error.status == 401:
            cause = (
                "the server refused it (401); set ES_SIMHASH_API_KEY, or ES_SIMHASH_USER and "
                "ES_SIMHASH_PASSWORD, in the environment of every worker"
            )
        error.args = (f"a worker on {host}: {cause}",)
        raise
    return (host, id, threading.get_ident()), pickle.dumps((result, messages))


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@cache
def build() -> str:
    """The version with a digest of the source, since two installs from git can share a version."""
    from importlib.metadata import version

    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=lambda path: path.parts)
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return f"{version('es-simhash')}+{hashlib.sha256(source.encode()).hexdigest()[:8]}"
