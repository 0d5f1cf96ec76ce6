"""Strips our fields from every document, and our settings from the index."""

from es_simhash.core.documents import Change
from es_simhash.core.filters import exists
from es_simhash.jobs.scanning import OnProgress, pages, until_settled, write_all
from es_simhash.stores.protocol import Store


def uninstall(store: Store, on_progress: OnProgress | None) -> int:
    """Returns how many documents were stripped. Settings go last, so a rerun can finish the job."""
    marked = exists(f"{store.target}.recipe")
    store.require_updatable(marked)
    stripped = 0

    def one_pass() -> bool:
        nonlocal stripped
        is_settled = True
        for page in pages(store, marked, [], on_progress=on_progress):
            documents = store.get([scanned.address for scanned in page])
            changes = [
                Change("unmark", d.address, d.source, version=d.version) for d in documents if d
            ]
            applied = write_all(store, changes)
            stripped += applied
            is_settled &= applied == len(changes)
        return is_settled

    until_settled(one_pass)
    store.refresh()
    store.remove_settings()
    return stripped
