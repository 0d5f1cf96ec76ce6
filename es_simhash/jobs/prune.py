"""Deletes duplicates, after backing them up."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of
from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.settings import Settings
from es_simhash.errors import StoreError, UsageError
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.scanning import OnProgress, is_as_judged, pages, until_settled, write_all
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.stores.protocol import Store


@dataclass
class PruneSummary:
    """What became of the duplicates. All but the `deleted` are still there."""

    dry_run: bool
    deleted: int = 0
    """In a dry run, how many would be."""
    figures_differ: int = 0
    edited: int = 0
    """Edited since their verdict. `repair` judges them anew."""
    orphans: int = 0
    """Their keeper is gone or has changed. `repair` judges them anew."""


def prune(
    pipeline: Pipeline,
    settings: Settings,
    query: Json | None,
    backup: Path | None,
    include_different_figures: bool,
    on_progress: OnProgress | None,
) -> PruneSummary:
    """Without a backup file, a dry run."""
    store = pipeline.store
    where = all_of(Select(store.target, settings).duplicates, query)
    store.require_updatable(where)
    summary = PruneSummary(dry_run=backup is None)
    backed_up: set[Address] = set()  # but perhaps not deleted; a backup holds one version of each

    def one_pass() -> bool:
        nonlocal summary
        summary = PruneSummary(summary.dry_run, deleted=0 if summary.dry_run else summary.deleted)
        for page in pages(store, where, [], on_progress=on_progress):
            with pipeline.turn():
                doomed = _deletable(store, settings, page, include_different_figures, summary)
                fresh = [stored for stored in doomed if stored.address not in backed_up]
                deleted = len(fresh) if file is None else _delete(store, fresh, file)
            if deleted < len(fresh):
                backed_up.update(stored.address for stored in fresh)
            summary.deleted += deleted
            summary.edited += len(doomed) - deleted
        return True

    with ExitStack() as stack:
        file = stack.enter_context(_new_backup(backup)) if backup else None
        until_settled(one_pass)
    store.refresh()
    return summary


def _deletable(
    store: Store, settings: Settings, page: list[Stored], any_figures: bool, summary: PruneSummary
) -> list[Stored]:
    """Reads each duplicate and keeper afresh, as the scan may be minutes old."""
    keepers = keepers_of(store, settings, page)
    addresses = list({keeper.address for keeper in keepers if keeper})
    intact = {
        (keeper.address, keeper.marks["group"])
        for keeper in store.get(addresses)
        if keeper and is_as_judged(keeper, settings) and not keeper.marks["duplicate"]
    }
    doomed = []
    current = store.get([scanned.address for scanned in page])
    for scanned, keeper, stored in zip(page, keepers, current, strict=True):
        if stored is None:
            continue
        if stored.marks != scanned.marks or not is_as_judged(stored, settings):
            summary.edited += 1
        elif keeper is None or (keeper.address, stored.marks["group"]) not in intact:
            summary.orphans += 1
        elif stored.marks.get("figures_differ") and not any_figures:
            summary.figures_differ += 1
        else:
            doomed.append(stored)
    return doomed


def _delete(store: Store, documents: list[Stored], backup: BinaryIO) -> int:
    try:
        for stored in documents:
            id, index, routing = stored.address
            line = {"_index": index, "_id": id} | ({} if routing is None else {"_routing": routing})
            backup.write(
                dumps(line | {"_source": stored.source | {store.target: stored.marks}}) + b"\n"
            )
        backup.flush()
        os.fsync(backup.fileno())
    except OSError as error:
        raise _unwritable(backup.name, error) from None
    return write_all(store, [Change("delete", d.address, version=d.version) for d in documents])


@contextmanager
def _new_backup(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("xb") as file:
            if os.name == "posix":  # the file's name must outlast a crash too
                folder = os.open(path.parent, os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)
            yield file
    except FileExistsError:
        raise UsageError(
            f"{path} exists, and may be an earlier backup; choose a new name"
        ) from None
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: object, error: OSError) -> StoreError:
    return StoreError(
        f"cannot write the backup {path} ({error.strerror}); nothing was deleted that it does not "
        "hold, so keep it and run this again with another place"
    )
