"""Keeps a forked child from sharing sockets, files, locks and threads with its parent."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_renewals: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
_pauses: WeakKeyDictionary[Any, Callable[[Any], AbstractContextManager[None]]] = WeakKeyDictionary()
_lock = threading.RLock()
_paused = ExitStack()
_inherited: list[object] = []
"""Never freed, since a finaliser could wait for a dead thread or disturb the parent's sockets."""


def renew_in_child(owner: T, renew: Callable[[T], None]) -> None:
    """Have every child call `renew(owner)` before anything else, to replace its attributes."""
    with _lock:
        _renewals[owner] = renew


def pause_for_fork(owner: T, pause: Callable[[T], AbstractContextManager[None]]) -> None:
    """Have every fork take place within `pause(owner)`."""
    with _lock:
        _pauses[owner] = pause


def _before() -> None:
    _lock.acquire()
    for owner, pause in list(_pauses.items()):
        _paused.enter_context(pause(owner))


def _after() -> None:
    try:
        _paused.close()
    finally:
        _lock.release()


def _in_child() -> None:
    _after()
    if sys.version_info < (3, 12):
        _unlock_cached_properties()
    for owner, renew in list(_renewals.items()):
        _inherited.append(dict(vars(owner)))
        renew(owner)


def _unlock_cached_properties() -> None:
    """Each has one lock for all instances, which a thread of the parent may have held."""
    modules = [module for name, module in sys.modules.items() if name.startswith("es_simhash.")]
    classes = {one for module in modules for one in vars(module).values() if isinstance(one, type)}
    for member in (member for kind in classes for member in vars(kind).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
