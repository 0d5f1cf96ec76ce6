"""Strips our fields from every document, and our settings from the index."""

from collections.abc import Iterator

from es_simhash.core.documents import Change
from es_simhash.core.filters import exists
from es_simhash.jobs.rereading import in_batches, reread
from es_simhash.jobs.scanning import OnProgress, Written, pages, write_all, write_in_passes
from es_simhash.stores.protocol import Store


def uninstall(store: Store, on_progress: OnProgress | None) -> int:
    """Returns how many documents were stripped. Settings go last, so a rerun can finish the job."""
    marked = exists(f"{store.target}.recipe")
    store.require_updatable(marked)

    def one_pass() -> Iterator[Written]:
        store.refresh()
        for page in pages(store, marked, [], on_progress=on_progress):
            for batch in in_batches(reread(store, [scanned.address for scanned in page])):
                changes = [Change("unmark", d.address, d.source, version=d.version) for d in batch]
                yield write_all(store, changes)

    stripped = write_in_passes(one_pass)
    store.refresh()
    store.remove_settings()
    return stripped
