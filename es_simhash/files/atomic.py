"""Output files that appear whole or not at all."""

import io
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from es_simhash.errors import SimhashError, UsageError
from es_simhash.files.source import STDIN


@contextmanager
def atomic_output(path: str | Path, *, inputs: Sequence[str | Path] = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` if the block ends without an error.

    A path that cannot be written, or that is one of `inputs`, is refused on entering.
    """
    target = Path(os.path.realpath(path))  # write through a link, not over it
    draft = target.with_name(f".es-simhash-{os.urandom(8).hex()}.tmp")
    with write_errors(path):
        _check_target(path, inputs)
        raw = _Draft(draft, path)
    file = io.BufferedWriter(raw, 1 << 18)
    try:
        with suppress(OSError):  # there is no earlier file, or its file system has no modes
            shutil.copymode(target, draft)
        yield file
        with write_errors(path):
            file.flush()
            os.fsync(raw.fileno())
            file.close()
            draft.replace(target)
    finally:
        with suppress(OSError):  # let the first error through
            raw.close()
        draft.unlink(missing_ok=True)


@contextmanager
def write_errors(path: str | Path) -> Iterator[None]:
    """Report a failure of the file system, such as a full disk, in one line."""
    try:
        yield
    except OSError as error:
        raise SimhashError(
            f"cannot write {path}: {error.strerror or error}; mend that, or write somewhere else"
        ) from None


class _Draft(io.FileIO):
    """Reports its own failures, so that other `OSError`s in the caller's block pass untouched."""

    def __init__(self, path: Path, final_path: str | Path) -> None:
        super().__init__(path, "xb")
        self._final_path = final_path

    def write(self, data: Any) -> int:
        with write_errors(self._final_path):
            return super().write(data)


def _check_target(path: str | Path, inputs: Sequence[str | Path]) -> None:
    target = Path(path)
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {target.parent}; create it")
    if not target.exists():
        return
    if not target.is_file():
        raise UsageError(f"cannot write {path}: it is a folder or a device; name a file")
    if any(_is_read_from(target, source) for source in inputs):
        raise UsageError(f"{path} is also an input; write to another file")
    if not os.access(target, os.W_OK):
        raise UsageError(f"cannot write {path}: it is read-only; write to another file")


def _is_read_from(target: Path, source: str | Path) -> bool:
    try:
        if str(source) == STDIN:
            return os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
        return any(place.samefile(source) for place in (target, *target.resolve().parents))
    except OSError:  # a missing input is for the reader to report
        return False
