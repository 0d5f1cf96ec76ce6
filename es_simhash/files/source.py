"""The bytes of one input, be it a file or standard input, gzipped or not."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from es_simhash.errors import InputError, SimhashError
from es_simhash.files.limits import check_expansion
from es_simhash.files.pipes import arrivals, is_pipe

STDIN = "-"
CHUNK_SIZE = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


class Source:
    """An open input. `head` is its first chunk, for telling what it holds."""

    def __init__(self, name: str, file: IO[bytes], on_progress: Callable[[int], None] | None):
        self.name = name
        self.is_slow = False
        """Whether the latest chunk is all that a pipe had, so that looking ahead would wait."""
        self._file = file
        self._on_progress = on_progress
        self._reported = 0
        self._is_gzipped = False
        self.head, self.chunks = peek(self._stored_chunks())
        if self.head.startswith(_GZIP_MAGIC):
            self._is_gzipped, self.is_slow = True, False
            self.head, self.chunks = peek(self._gunzipped(self.chunks))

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
                copy.writelines(self.chunks)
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

    def _stored_chunks(self) -> Iterator[bytes]:
        if is_pipe(self._file):
            chunks = arrivals(cast(io.BufferedReader, self._file), CHUNK_SIZE)
        else:
            chunks = ((chunk, False) for chunk in iter(partial(self._file.read, CHUNK_SIZE), b""))
        for chunk, is_slow in chunks:
            self.is_slow = is_slow and not self._is_gzipped  # which is not unpacked line by line
            self._report_position(self._reported + len(chunk))
            yield chunk

    def _gunzipped(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        from zlib_ng import gzip_ng, zlib_ng  # three times as fast as the standard gzip

        packed = ChunkFile(chunks)
        unpacked = 0
        try:
            with gzip_ng.open(packed) as file:  # type: ignore[no-untyped-call]
                while chunk := file.read(CHUNK_SIZE):
                    unpacked += len(chunk)
                    check_expansion(
                        self.name, packed=packed.count, unpacked=unpacked, remedy="gunzip it first"
                    )
                    yield chunk
        except (EOFError, gzip_ng.BadGzipFile, zlib_ng.error) as error:  # type: ignore[misc]
            raise InputError(
                f"{self.name} is a damaged or incomplete gzip file ({error}); copy it again"
            ) from None


class ChunkFile(io.RawIOBase):
    """Chunks as a file, handed out in small reads so that `count` follows the reader closely."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest), 1 << 15)
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        self.count += size
        return size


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


def peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first chunk, and all the chunks."""
    rest = iter(chunks)
    first = next(rest, b"")
    return first, chain([first], rest)
