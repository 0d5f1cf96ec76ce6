"""Values set aside on disk, for work that cannot finish before it has seen them all."""

import pickle
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from es_simhash.errors import SimhashError

T = TypeVar("T")


class Spool(Generic[T]):
    """A list in a private temporary file, which goes when the `with` block ends.

    Memory holds 8 bytes a value. The file is `beside` an output, or else in the temporary folder.
    """

    def __init__(self, beside: str | Path | None = None) -> None:
        self._beside = beside
        self._offsets = array("q", [0])
        self._is_at_end = True
        folder = Path(beside).resolve().parent if beside else None
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError as error:
            raise self._failure(error) from None

    def __enter__(self) -> "Spool[T]":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # a full disk fails the last flush too
            self._file.close()

    def append(self, value: T) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        try:
            if not self._is_at_end:
                self._file.seek(self._offsets[-1])
                self._is_at_end = True
            self._file.write(data)
        except OSError as error:
            raise self._failure(error) from None
        self._offsets.append(self._offsets[-1] + len(data))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, position: int) -> T:
        position = range(len(self))[position]
        start, end = self._offsets[position : position + 2]
        self._is_at_end = False
        try:
            self._file.seek(start)
            data = self._file.read(end - start)
        except OSError as error:
            raise self._failure(error) from None
        value: T = pickle.loads(data)
        return value

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def batches(self, size: int) -> Iterator[list[T]]:
        """All the values, in lists that take about `size` bytes on disk."""
        first = 0
        for end in range(1, len(self) + 1):
            if end == len(self) or self._offsets[end] - self._offsets[first] >= size:
                yield [self[position] for position in range(first, end)]
                first = end

    def _failure(self, error: OSError) -> SimhashError:
        what = self._beside or f"a temporary file in {tempfile.tempdir or 'any folder'}"
        remedy = "write somewhere else" if self._beside else "name another folder in TMPDIR"
        cause = error.strerror or error
        return SimhashError(f"cannot write {what}: {cause}; mend that, or {remedy}")
