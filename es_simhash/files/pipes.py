"""Pipes and terminals, whose lines must be passed on although more may never come."""

import io
import os
import re
import select
import stat
import sys
import time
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


class Pipe:
    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._has_begun = False
        self.is_slow = False
        """Whether the latest read gave all that the writer had."""

    def read(self, size: int) -> bytes:
        """That many bytes or, if the writer is slow, what it has once a line is complete."""
        held, due = b"", None
        while len(held) < size:
            self.is_slow = not _has_data(self._file, due)
            if self.is_slow or not (piece := self._file.read1(size - len(held))):
                break
            held += piece
            if due is None and b"\n" in piece and (self._has_begun or _TELLING_LINE.search(held)):
                due = time.monotonic() + _GATHER_SECONDS
        self._has_begun = True
        return held


def _has_data(pipe: io.BufferedReader, due: float | None) -> bool:
    """Wait here and not in `read1`, whose lock, held by a daemon thread, aborts Python's exit."""
    if sys.platform == "win32":  # where only sockets can be waited for
        return due is None
    timeout = None if due is None else max(0, due - time.monotonic())
    return bool(select.select([pipe], [], [], timeout)[0])
