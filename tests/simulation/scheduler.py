"""Runs threads one at a time on a virtual clock, in an order that only the seed decides."""

import math
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

MOST_STEPS = 20_000


class Killed(BaseException):
    """Unwinds the threads of a killed process, none of which reaches the server again."""


@dataclass(eq=False)
class Process:
    name: str
    paused_until: float = 0
    is_killed: bool = False


@dataclass(eq=False)
class _Task:
    process: Process
    deadline: float = 0
    is_ready: Callable[[], bool] = lambda: False
    baton: threading.Lock = field(default_factory=threading.Lock)


class Scheduler:
    """A thread runs until it waits, and then hands the baton to the one that is due first."""

    def __init__(self, rng):
        self.now = 0.0
        self.current = None
        self.got_stuck = False
        self.crashes = []
        self._rng = rng
        self._tasks = []
        self._steps = 0
        self._has_ended = threading.Event()

    def run(self):
        """Returns once every thread has ended."""
        self._has_ended.clear()
        self._hand_on()
        if not self._has_ended.wait(300):
            raise RuntimeError("a thread waits for something that has no stand-in; add one")

    def spawn(self, work, process=None):
        task = _Task(process or self.current.process)

        def run():
            task.baton.acquire()
            try:
                work()
            except Killed:
                pass
            except BaseException:
                self.crashes.append(traceback.format_exc())
            self._tasks.remove(task)
            self._hand_on()

        task.baton.acquire()
        self._tasks.append(task)
        threading.Thread(target=run, daemon=True).start()

    def sleep(self, seconds):
        self.wait(lambda: False, seconds)

    def wait(self, is_ready, timeout=None):
        """Returns whether `is_ready` came true in time."""
        task = self.current
        if not task.process.is_killed and not is_ready():
            task.is_ready = is_ready
            task.deadline = math.inf if timeout is None else self.now + timeout
            self._hand_on()
            task.baton.acquire()
        if task.process.is_killed:
            raise Killed
        return is_ready()

    def _hand_on(self):
        if not self._tasks:
            self._has_ended.set()
            return
        self._steps += 1
        due, _, self.current = min((self._due(t), self._rng.random(), t) for t in self._tasks)
        if due == math.inf or self._steps > MOST_STEPS:
            self.got_stuck = True
            for task in self._tasks:
                task.process.is_killed = True
        else:
            self.now = due
        self.current.baton.release()

    def _due(self, task):
        if task.process.is_killed:
            return self.now
        return max(self.now, task.process.paused_until, 0 if task.is_ready() else task.deadline)
