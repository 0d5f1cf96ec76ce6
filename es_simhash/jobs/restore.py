"""Puts back, from its backup, what `prune` deleted."""

from dataclasses import dataclass
from pathlib import Path

from es_simhash.core.documents import Change
from es_simhash.core.filters import all_of, none_of
from es_simhash.jobs.backup import read_backup
from es_simhash.jobs.rereading import in_batches, reread
from es_simhash.jobs.scanning import write_all
from es_simhash.stores.protocol import Store


@dataclass
class RestoreSummary:
    restored: int = 0
    present: int = 0
    """Left alone, because a document with that id is in the index."""


def restore(store: Store, backup: Path) -> RestoreSummary:
    """Never overwrites: a document that is there now is newer than its backup."""
    store.refresh()  # fails if there is no such index
    # Reading it all finds any damage before the first write.
    origins = {stored.address.index for stored in read_backup(backup, store.target)}
    _require_full_view(store, origins)
    if settings := store.settings():
        store.install(settings)
    summary = RestoreSummary()
    for batch in in_batches(read_backup(backup, store.target)):
        by_address = {stored.address: stored for stored in batch}
        absent = [
            # An index without settings has been uninstalled since, and wants no marks.
            Change("create", stored.address, stored.source, stored.marks if settings else None)
            for stored, there in zip(by_address.values(), reread(store, [*by_address]), strict=True)
            if not there
        ]
        restored = write_all(store, absent).applied
        summary.restored += restored
        summary.present += len(batch) - restored
    store.refresh()
    return summary


def _require_full_view(store: Store, origins: set[str]) -> None:
    """Refuse a role that hides fields, but no index just because it takes no updates.

    Restoring updates nothing. A single index is still checked whole, so it is checked only if the
    backup came from it, which shows that it takes updates.
    """
    for sample in store.fetch(all_of(), fields=[], limit=1):
        is_single_index = sample.address.index == store.name
        if not is_single_index or store.name in origins:
            store.require_updatable(none_of(all_of()))
