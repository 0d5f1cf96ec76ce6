"""Puts back, from its backup, what `prune` deleted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from es_simhash.core.documents import Address, Change
from es_simhash.core.format.marks import are_marks
from es_simhash.core.jsontext import loads
from es_simhash.errors import InputError
from es_simhash.jobs.scanning import write_all
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.stores.protocol import Store


@dataclass
class RestoreSummary:
    restored: int = 0
    present: int = 0
    """Left alone, because a document with that id is in the index."""


def restore(store: Store, backup: Path) -> RestoreSummary:
    """Never overwrites: a document that is there now is newer than its backup."""
    store.refresh()  # fails if there is no such index
    for _ in _read_backup(backup, store.target):  # find any damage before the first write
        pass
    if settings := store.settings():
        store.install(settings)
    summary = RestoreSummary()
    changes = _read_backup(backup, store.target)
    for batch in batched(changes, DEFAULT_BATCH_SIZE, lambda change: weight(change.source)):
        by_address = {change.address: change for change in batch}
        absent = [
            change if settings else replace(change, marks=None)  # uninstalled since the backup
            for change, there in zip(by_address.values(), store.get([*by_address]), strict=True)
            if not there
        ]
        restored = write_all(store, absent)
        summary.restored += restored
        summary.present += len(batch) - restored
    store.refresh()
    return summary


def _read_backup(path: Path, target: str) -> Iterator[Change]:
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    entry = loads(line)
                    address = Address(entry["_id"], entry["_index"], entry.get("_routing"))
                    marks = entry["_source"].pop(target)
                except (ValueError, LookupError, TypeError, AttributeError):
                    if line.startswith(b'{"_index"') and not line.endswith(b"\n"):
                        return  # cut off by a crash, so its document was never deleted
                    if not line.strip():
                        continue
                    marks = None
                if not are_marks(marks):
                    raise InputError(f"{path}:{number} is not a line of a backup by `prune`")
                yield Change("create", address, entry["_source"], marks)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}); check the name") from None
