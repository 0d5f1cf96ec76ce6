"""The one way to begin work again that a change in the index has overtaken.

Waiting for a busy or absent server is the transport's business, and is not repeated here.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from es_simhash.errors import IncompleteSearchError

T = TypeVar("T")
TRIES = 5


def repeat_if_stale(work: Callable[[], T], until: Callable[[T], object] = lambda _: True) -> T:
    """For work that is safe to repeat, while a scan loses its place or the result will not do.

    The last try's result or error is the caller's.
    """
    for _ in range(TRIES - 1):
        with suppress(IncompleteSearchError):
            if until(result := work()):
                return result
    return work()
