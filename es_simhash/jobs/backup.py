"""The file that `prune` writes and `restore` reads: one deleted document a line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from es_simhash.core.documents import Address, Stored
from es_simhash.core.format.marks import are_marks
from es_simhash.core.jsontext import dumps, loads
from es_simhash.errors import InputError, StoreError, UsageError


@dataclass(frozen=True)
class Backup:
    file: BinaryIO
    target: str

    def add(self, documents: Sequence[Stored]) -> None:
        """Returns once they are on the disk."""
        try:
            for stored in documents:
                id, index, routing = stored.address
                line = {"_index": index, "_id": id}
                if routing is not None:
                    line["_routing"] = routing
                source = stored.source | {self.target: stored.marks}
                self.file.write(dumps(line | {"_source": source}) + b"\n")
            self.file.flush()
            os.fsync(self.file.fileno())
        except OSError as error:
            raise _unwritable(self.file.name, error) from None


@contextmanager
def new_backup(path: Path, target: str) -> Iterator[Backup]:
    try:
        with path.open("xb") as file:
            if os.name == "posix":  # the file's name must outlast a crash too
                folder = os.open(path.parent, os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)
            yield Backup(file, target)
    except FileExistsError:
        raise UsageError(
            f"{path} exists, and may be an earlier backup; choose a new name"
        ) from None
    except OSError as error:
        raise _unwritable(path, error) from None


def read_backup(path: Path, target: str) -> Iterator[Stored]:
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    entry = loads(line)
                    address = Address(entry["_id"], entry["_index"], entry.get("_routing"))
                    marks = entry["_source"].pop(target, None)
                except (ValueError, LookupError, TypeError, AttributeError):
                    if line.startswith(b'{"_index"') and not line.endswith(b"\n"):
                        return  # cut off by a crash, so its document was never deleted
                    if not line.strip():
                        continue
                    raise InputError(
                        f"{path}:{number} is not a line of a backup by `prune`"
                    ) from None
                if not are_marks(marks):
                    raise InputError(
                        f"{path}:{number} is not a line of a backup by `prune`, or its marks are "
                        f"not under {target!r}; give the --target that `prune` had"
                    )
                yield Stored(address, entry["_source"], marks)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}); check the name") from None


def _unwritable(path: object, error: OSError) -> StoreError:
    return StoreError(
        f"cannot write the backup {path} ({error.strerror}); nothing was deleted that it does not "
        "hold, so keep it and run this again with another place"
    )
