"""Collects the warnings of a task, which a worker would print where the user does not look."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from es_simhash.errors import SimhashWarning

_thread = threading.local()


@contextmanager
def collected_warnings() -> Iterator[set[str]]:
    """Our warnings in this thread. `catch_warnings` would mix up a worker's threads."""
    _divert()
    _thread.messages = messages = set[str]()
    try:
        yield messages
    finally:
        del _thread.messages


@cache
def _divert() -> None:
    show = warnings.showwarning

    def collect(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, SimhashWarning) and hasattr(_thread, "messages"):
            _thread.messages.add(str(message))
        else:
            show(message, category, *rest, **named)

    warnings.showwarning = collect
    warnings.simplefilter("always", SimhashWarning)  # a worker outlives the job that it has warned
