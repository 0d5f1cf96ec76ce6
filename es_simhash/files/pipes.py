"""Pipes and terminals, whose lines must be passed on although more may never come."""

import io
import os
import re
import select
import stat
import sys
import time
from collections.abc import Iterator
from typing import IO

# Lines that are written together stay together, since a header is told by the rows around it.
_GATHER_SECONDS = 0.05
# A blank line or a lone bracket does not yet show the format.
_TELLING_LINE = re.compile(rb"^[ \t\r\[{]*[^\s\[{].*\n", re.MULTILINE)


def is_pipe(file: IO[bytes] | str) -> bool:
    """Whether reading an open file or a path may have to wait for a writer."""
    try:
        mode = os.stat(file if isinstance(file, str) else file.fileno()).st_mode  # noqa: PTH116
    except OSError:  # it is held in memory, or missing, which is for the reader to report
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def arrivals(pipe: io.BufferedReader, size: int) -> Iterator[tuple[bytes, bool]]:
    """Chunks of about `size` or, if the writer is slow, its whole lines so far; and if it was."""
    held, due, is_first = b"", None, True
    while True:
        is_slow = not _has_data(pipe, due)
        if is_slow or len(held) >= size:
            end = held.rfind(b"\n") + 1 or len(held)
            yield held[:end], is_slow
            held, due, is_first = held[end:], None, False
        elif piece := pipe.read1(size):
            held += piece
            if due is None and b"\n" in piece and (not is_first or _TELLING_LINE.search(held)):
                due = time.monotonic() + _GATHER_SECONDS
        else:
            break
    if held:
        yield held, False


def _has_data(pipe: io.BufferedReader, due: float | None) -> bool:
    """Wait here and not in `read1`, whose lock, held by a daemon thread, aborts Python's exit."""
    if sys.platform == "win32":  # where only sockets can be waited for
        return due is None
    timeout = None if due is None else max(0, due - time.monotonic())
    return bool(select.select([pipe], [], [], timeout)[0])
