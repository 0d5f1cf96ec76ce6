"""Gives the product the scheduler's clock, threads and chance in place of the standard ones."""

import random
import sys
import threading
import time
import uuid
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace

import numpy as np

from es_simhash.core.content import Content, signatures_of


@contextmanager
def standing_in(scheduler, rng, constants):
    """`constants` are new values for the product's own, by name."""
    _Scheduled.scheduler = scheduler
    stand_ins = {
        id(time): SimpleNamespace(monotonic=lambda: scheduler.now, sleep=scheduler.sleep),
        id(threading): _THREADING,
        id(futures.Future): _Future,
        id(futures.ThreadPoolExecutor): _Inline,
        id(futures.wait): lambda some, timeout=None: scheduler.wait(
            lambda: all(f.done() for f in some), timeout
        ),
        id(random): rng,
        id(uuid): SimpleNamespace(uuid4=lambda: uuid.UUID(int=rng.getrandbits(128))),
        id(signatures_of): cached_signatures,
    }
    unused = set(constants)
    with ExitStack() as undo:
        for module in _modules():
            for name, value in list(vars(module).items()):
                if name in constants or id(value) in stand_ins:
                    undo.callback(setattr, module, name, value)
                    setattr(module, name, constants.get(name, stand_ins.get(id(value))))
                    unused.discard(name)
        assert not unused, f"the product no longer has {unused}"
        yield


@cache
def _modules():
    """All of the product, so that no file leaves the virtual time by being moved."""
    return [module for name, module in list(sys.modules.items()) if name.startswith("es_simhash.")]


def cached_signatures(contents, settings):
    rows = [_signature(c.text, c.fingerprint, c.scope, c.time, settings) for c in contents]
    return np.array(rows, rows[0].dtype) if rows else signatures_of([], settings)


@cache
def _signature(text, fingerprint, scope, time, settings):
    return signatures_of([Content(text, fingerprint, scope, time)], settings)[0]


class _Scheduled:
    scheduler = None


class _Thread(_Scheduled):
    def __init__(self, target, **_):
        self.start = lambda: self.scheduler.spawn(target)


class _Future(futures.Future, _Scheduled):
    def result(self, timeout=None):
        self.scheduler.wait(self.done, timeout)
        return super().result(0)


class _Inline(futures.Executor):
    def __init__(self, workers):
        pass

    def submit(self, work, *arguments):
        future = _Future()
        future.set_result(work(*arguments))
        return future


class _Event(threading.Event, _Scheduled):
    def wait(self, timeout=None):
        return self.scheduler.wait(self.is_set, timeout)


class _Lock(_Scheduled):
    def __init__(self):
        self._holds = []

    def acquire(self):
        task = self.scheduler.current
        self.scheduler.wait(lambda: not self._holds or self._holds[0] is task)
        self._holds.append(task)

    def release(self, *_):
        self._holds.pop()

    __enter__, __exit__ = acquire, release


class _Condition(_Lock):
    _notices = 0

    def notify_all(self):
        self._notices += 1

    def wait(self, timeout=None):
        task, notices = self._holds.pop(), self._notices
        try:
            self.scheduler.wait(lambda: self._notices > notices, timeout)
            self.scheduler.wait(lambda: not self._holds)
        finally:
            self._holds.append(task)


_THREADING = SimpleNamespace(
    Thread=_Thread,
    Event=_Event,
    Lock=_Lock,
    RLock=_Lock,
    Condition=_Condition,
    TIMEOUT_MAX=threading.TIMEOUT_MAX,
)
