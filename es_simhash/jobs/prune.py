"""Deletes duplicates, after backing them up."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from es_simhash.core.content import text_of
from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.own_prose import share_own_prose
from es_simhash.core.settings import Settings
from es_simhash.core.story.model import THRESHOLD, released_model
from es_simhash.core.story.reading import read_pairs
from es_simhash.errors import StoreError
from es_simhash.jobs.backup import Backup, new_backup
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.rereading import in_batches, reread
from es_simhash.jobs.scanning import OnProgress, is_as_judged, pages, until_settled, write_all
from es_simhash.pipeline.pipeline import Pipeline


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
    put_back: int = 0
    """Deleted, and then put back because their keeper went or changed in that moment."""
    parents: int = 0
    """Parents in a `join` field, whose children would be left without one."""
    longer: int = 0
    """They have text that their keeper lacks."""
    no_own_prose: int = 0
    """They match their keeper only by embedded data, links, boilerplate or a lack of symbols."""
    overridden: int = 0
    """An editor has promoted them, or set them apart from another document."""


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
    with new_backup(backup, store.target) if backup else nullcontext() as file:
        pruning = _Pruning(pipeline, settings, file, include_different_figures)
        until_settled(lambda: pruning.one_pass(where, on_progress))
    store.refresh()
    return pruning.summary


class _Pruning:
    def __init__(
        self, pipeline: Pipeline, settings: Settings, backup: Backup | None, any_figures: bool
    ) -> None:
        self._pipeline, self._store = pipeline, pipeline.store
        self._settings = settings
        self._backup = backup
        self._any_figures = any_figures
        self._overrides = self._store.overrides()
        self.summary = PruneSummary(dry_run=backup is None)
        self._survivors: set[Address] = set()
        """Backed up, but perhaps still there. A backup holds one version of each document."""
        self._put_back: set[Address] = set()

    def one_pass(self, where: Json, on_progress: OnProgress | None) -> bool:
        """A pass that lost its place is repeated, and meets again all that was not deleted."""
        deleted = self.summary.deleted if self._backup else 0
        self.summary = PruneSummary(self.summary.dry_run, deleted, put_back=self.summary.put_back)
        for scanned in pages(self._store, where, [], on_progress=on_progress):
            page = [stored for stored in scanned if stored.address not in self._put_back]
            with self._pipeline.turn():
                keepers = self._keepers(page)
                for batch in in_batches(self._deletable(page, keepers)):
                    if self._backup:
                        self._backup.add(batch)
                        self._delete(batch, keepers)
                    else:
                        self.summary.deleted += len(batch)
        return True

    def _keepers(self, page: list[Stored]) -> dict[Address, Address]:
        """The keeper of each duplicate that has one."""
        found = zip(page, keepers_of(self._store, self._settings, page), strict=True)
        return {duplicate.address: keeper.address for duplicate, keeper in found if keeper}

    def _deletable(self, page: list[Stored], keepers: dict[Address, Address]) -> Iterator[Stored]:
        """Counts the others. The scan may be minutes old, so every document is read afresh."""
        summary = self.summary
        for scanned, stored, keeper in self._with_keepers(page, keepers):
            is_edited = stored.marks != scanned.marks or stored.address in self._survivors
            if is_edited or not is_as_judged(stored, self._settings):
                summary.edited += 1
            elif keeper is None or keeper.marks["group"] != stored.marks["group"]:
                summary.orphans += 1
            elif self._overrides.sets_apart(stored.address.id):
                summary.overridden += 1
            elif not (likeness := self._likeness(stored, keeper)):
                summary.orphans += 1
            elif likeness.get("figures_differ") and not self._any_figures:
                summary.figures_differ += 1
            elif likeness.get("relation") == "longer":
                summary.longer += 1
            elif self._store.parents([stored]):
                summary.parents += 1
            elif not self._share_own_prose(stored, keeper):
                summary.no_own_prose += 1
            else:
                yield stored

    def _with_keepers(
        self, page: list[Stored], keepers: dict[Address, Address]
    ) -> Iterator[tuple[Stored, Stored, Stored | None]]:
        """Each duplicate as scanned and as it is now, with its keeper if that still is one."""
        families: dict[Address | None, list[Stored]] = defaultdict(list)
        for scanned in page:
            families[keepers.get(scanned.address)].append(scanned)
        duplicates = reread(self._store, [d.address for some in families.values() for d in some])
        standing = self._standing([address for address in families if address])
        for address, family in families.items():
            keeper = next(standing) if address else None
            for scanned, stored in zip(family, islice(duplicates, len(family)), strict=True):
                if stored:
                    yield scanned, stored, keeper

    def _standing(self, keepers: list[Address]) -> Iterator[Stored | None]:
        """Each keeper as it is now, or None if it is gone, edited or no longer a keeper."""
        for now in reread(self._store, keepers):
            stands = now and is_as_judged(now, self._settings) and not now.marks["duplicate"]
            yield now if stands else None

    def _likeness(self, duplicate: Stored, keeper: Stored) -> Json | None:
        """Worked out afresh, as its marks may describe a former keeper. None if it is no copy."""
        likeness: Json = {
            "figures_differ": duplicate.marks.get("figures") != keeper.marks.get("figures"),
            "relation": duplicate.marks.get("relation"),
        }
        if not self._settings.match or duplicate.marks["digest"] == keeper.marks["digest"]:
            return likeness
        ours, theirs = (text_of(d.source, self._settings.fields) for d in (duplicate, keeper))
        (reading,) = read_pairs([(theirs, ours)], released_model())
        if reading.relation == "longer":
            likeness["relation"] = "longer"
        return likeness if reading.best_chance >= THRESHOLD or "merged" in duplicate.marks else None

    def _share_own_prose(self, duplicate: Stored, keeper: Stored) -> bool:
        # The story rule has read the prose already, and a ready fingerprint has none.
        if self._settings.match or self._settings.fingerprint_field:
            return True
        fields = self._settings.fields
        return share_own_prose(text_of(duplicate.source, fields), text_of(keeper.source, fields))

    def _delete(self, batch: list[Stored], keepers: dict[Address, Address]) -> None:
        """No server locks a keeper. But of two prunes that take each other's keepers, the one that
        deletes last sees so afterwards."""
        deletions = [Change("delete", stored.address, version=stored.version) for stored in batch]
        try:
            deleted = write_all(self._store, deletions).applied
            put_back = self._put_back_orphans(batch, keepers)
        except BaseException:  # Ctrl-C too: any of them may be gone
            self._put_back_orphans_or_say_how(batch, keepers)
            raise
        if deleted < len(batch):
            self._survivors.update(stored.address for stored in batch)
        self.summary.deleted += max(0, deleted - put_back)
        self.summary.put_back += put_back
        self.summary.edited += len(batch) - deleted

    def _put_back_orphans(self, batch: list[Stored], keepers: dict[Address, Address]) -> int:
        named = list({keepers[stored.address] for stored in batch})
        groups = {now.address: now.marks["group"] for now in self._standing(named) if now}
        orphans = [d for d in batch if groups.get(keepers[d.address]) != d.marks["group"]]
        if not orphans:
            return 0
        self._store.refresh()  # or a data stream would still find their ids in use
        self._put_back.update(orphan.address for orphan in orphans)
        changes = [Change("create", d.address, d.source, d.marks) for d in orphans]
        return write_all(self._store, changes).applied

    def _put_back_orphans_or_say_how(
        self, batch: list[Stored], keepers: dict[Address, Address]
    ) -> None:
        try:
            self._put_back_orphans(batch, keepers)
        except StoreError as error:
            raise StoreError(
                f"{error}. The last duplicates may have been deleted without a second look at "
                "their keepers; if anything else was deleting documents, `restore` the backup",
                error.status,
            ) from None
