"""The bytes of one input, be it a file or standard input, gzipped or not."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, cast

from es_simhash.errors import InputError, SimhashError
from es_simhash.files.limits import MIB, check_expansion
from es_simhash.files.pipes import Pipe, is_pipe

STDIN = "-"
HEAD_SIZE = MIB
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_STEP = 1 << 15  # small, so that the count of packed bytes keeps up with a bomb


class Source:
    """An open input. `stream` has its content, and `head` the start of that."""

    def __init__(self, name: str, file: IO[bytes], on_progress: Callable[[int], None] | None):
        self.name = name
        self._file = file
        self._pipe = Pipe(cast(io.BufferedReader, file)) if is_pipe(file) else None
        self._on_progress = on_progress
        self._reported = 0
        self.stream = _buffered((self._pipe or file).read, self._report_position)
        self._is_gzipped = self.stream.peek().startswith(_GZIP_MAGIC)
        if self._is_gzipped:
            self.stream = _gunzipped(name, self.stream)
        self.head = self.stream.peek()
        self.goes_on = len(self.head) == HEAD_SIZE or self.is_slow()
        """Whether more may follow the head, which can then end inside a character."""

    def is_slow(self) -> bool:
        """Whether all that a pipe had is read, so that looking ahead would wait."""
        return self._pipe is not None and self._pipe.is_slow and not self._is_gzipped

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The content as a file, for the formats that keep their index at the end."""
        if self._file.seekable() and not self._is_gzipped:
            size = self._file.seek(0, io.SEEK_END)
            self._file.seek(0)
            yield self._file
            self._report_position(size)
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(self.stream, copy)
                copy.seek(0)
                yield copy

    def report_progress(self) -> None:
        """Tell the caller how far a library has got in the `seekable` file."""
        if self._file.seekable():
            self._report_position(self._file.tell())

    def _report_position(self, position: int) -> None:
        if position > self._reported:
            if self._on_progress:
                self._on_progress(position - self._reported)
            self._reported = position


class _Counted(io.RawIOBase):
    """A `read` function as a file, which tells `on_read` how many bytes it has given."""

    def __init__(self, read: Callable[[int], bytes], on_read: Callable[[int], object] = int):
        self._read, self._on_read = read, on_read
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        self._on_read(self.count)
        return len(data)


def _buffered(read: Callable[[int], bytes], on_read: Callable[[int], None]) -> io.BufferedReader:
    return io.BufferedReader(_Counted(read, on_read), HEAD_SIZE)


def _gunzipped(name: str, stream: IO[bytes]) -> io.BufferedReader:
    from zlib_ng import gzip_ng, zlib_ng  # three times as fast as the standard gzip

    packed = _Counted(lambda size: stream.read(min(size, _GZIP_STEP)))
    file: IO[bytes] = gzip_ng.open(packed)  # type: ignore[no-untyped-call]

    def read(size: int) -> bytes:
        try:
            return file.read(size)
        except (EOFError, gzip_ng.BadGzipFile, zlib_ng.error) as error:  # type: ignore[misc]
            raise InputError(
                f"{name} is a damaged or incomplete gzip file ({error}); copy it again"
            ) from None

    def check(size: int) -> None:
        check_expansion(name, packed=packed.count, unpacked=size, remedy="gunzip it first")

    return _buffered(read, check)


@contextmanager
def open_source(path: str, on_progress: Callable[[int], None] | None) -> Iterator[Source]:
    name = "stdin" if path == STDIN else path
    with (
        read_errors(name),
        nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file,
    ):
        yield Source(name, file, on_progress)


@contextmanager
def read_errors(name: str | Path) -> Iterator[None]:
    """Report a failure of the file system, such as a lack of permission, in one line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


@contextmanager
def library_errors(name: str, kind: str) -> Iterator[None]:
    """Report a damaged file in one line. Format libraries raise all sorts of errors for one."""
    try:
        yield
    except SimhashError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{name} cannot be read as {kind} ({cause}); save it again, or check --format"
        ) from None
