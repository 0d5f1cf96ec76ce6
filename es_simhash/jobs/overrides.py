"""`index.overrides`: records editors' decisions, and carries them out."""

import os
import secrets
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from es_simhash.core.documents import Document, Stored
from es_simhash.core.filters import with_ids
from es_simhash.core.groups import Trigger, groups_apart
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.files.overrides import read_overrides
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.reconcile import Reconciler
from es_simhash.pipeline.triggers import unmet_overrides
from es_simhash.stores.protocol import Store

Id = str | int


class Overrides:
    """A decision is recorded first, so `repair` carries out one that was cut off."""

    def __init__(self, pipeline: Callable[[], Pipeline], settings: Callable[[], Settings]) -> None:
        self._get_pipeline, self._settings = pipeline, settings

    @property
    def _pipeline(self) -> Pipeline:
        return self._get_pipeline()  # a forked child has another

    @property
    def _store(self) -> Store:
        return self._pipeline.store

    def separate(self, a: Id, b: Id, *, note: str | None = None) -> Override:
        """Keep two documents in different stories."""
        return self._decide([_override("separate", [a, b], note)])[0]

    def merge(self, a: Id, b: Id, *, note: str | None = None) -> Override:
        """Make the story of `b` part of the story of `a`, whatever their texts."""
        return self._decide([_override("merge", [a, b], note)])[0]

    def promote(self, id: Id, *, note: str | None = None) -> Override:
        """Make a document the keeper of its story."""
        return self._decide([_override("promote", [id], note)])[0]

    def apply(self, file: str | os.PathLike[str]) -> Sequence[Override]:
        """Take the decisions that the console exported. If one is wrong, none is taken."""
        return self._decide(read_overrides(os.fspath(file)))

    def list(self) -> Sequence[Override]:
        """The decisions in force, oldest first."""
        self._settings()
        return [*self._store.overrides()]

    def undo(self, override: Override | str) -> Override:
        """Withdraw a decision, given it or its `id`, and let the match rule decide again."""
        id = override.id if isinstance(override, Override) else override
        if not (undone := next((one for one in self.list() if one.id == id), None)):
            raise UsageError(f"there is no override {id!r}; `overrides list` shows their ids")
        with self._reconciling(self._settings()) as reconciler:
            reader = reconciler.reader
            held = _held_by(reader, undone)
            # `repair` could not finish this later, as nothing would record what was withdrawn.
            if obstacle := _read_only(reader, held):
                raise UnsuitableIndexError(f"{obstacle}; lift the block, and undo again")
            self._store.change_overrides(removed=[undone])
            reconciler.judge(held)
            groups = reconciler.named | {d.marks.group for d in reader.with_ids(undone.ids)}
            reconciler.reconcile(Trigger((group,)) for group in sorted(groups))
            _carry_out(reconciler, {d.address.id for d in reader.members(groups)})
        return undone

    def _decide(self, decisions: Sequence[Override]) -> Sequence[Override]:
        settings = self._settings()
        ids = {id for decision in decisions for id in decision.ids}
        if not ids:
            return []
        self._store.refresh()
        self._require_one_each(ids)
        self._pipeline.view.install(
            replace(settings, overrides=settings.overrides or secrets.token_hex(8))
        )
        now = datetime.now(timezone.utc)
        # A microsecond apart, so that a file's decisions keep their order.
        times = (now + timedelta(microseconds=n) for n in range(len(decisions)))
        decisions = [
            replace(decision, time=time.isoformat(timespec="microseconds"))
            for decision, time in zip(decisions, times, strict=True)
        ]
        with self._reconciling(settings) as reconciler:
            reader, replaced = reconciler.reader, {old.id: old for old in self._store.overrides()}
            self._store.change_overrides(added=decisions)
            for decision in decisions:
                if (old := replaced.get(decision.id)) and old.action != decision.action:
                    reconciler.judge(_held_by(reader, old))
            overrides = _carry_out(reconciler, ids)
            in_force = [one for one in decisions if one in overrides]
            record_groups(reader, in_force)
            named = {stored.address.id: stored for stored in reader.with_ids(ids)}
            waiting = [one for one in in_force if not _holds(one, named)]
            if waiting:
                first = f"{waiting[0].action} {' '.join(waiting[0].ids)}"
                more = f", and {len(waiting) - 1:,} more" if waiting[1:] else ""
                cause = _why_waiting(reader, waiting[0], named)
                message = f"recorded but not in effect: {first}{more}; {cause}"
                warnings.warn(message, SimhashWarning, stacklevel=3)
        return decisions

    def _require_one_each(self, ids: set[str]) -> None:
        counts = Counter(
            stored.address.id for stored in self._store.fetch(with_ids(ids), fields=[])
        )
        for id in sorted(ids):
            if not counts[id]:
                raise UsageError(
                    f"no document in {self._store.name!r} has the id {id!r}; check the id"
                )
            if counts[id] > 1:
                raise UnsuitableIndexError(
                    f"{counts[id]} documents in {self._store.name!r} have the id {id!r}, and an "
                    "override names a document by its id; delete or rename all but one"
                )

    @contextmanager
    def _reconciling(self, settings: Settings) -> Iterator[Reconciler]:
        try:
            with self._pipeline.reconciling(settings) as reconciler:
                self._pipeline.view.refresh()
                yield reconciler
        finally:
            self._pipeline.view.forget()


def record_groups(reader: GroupReader, overrides: Sequence[Override]) -> None:
    """Store with each separation that is in effect the two groups that it keeps apart."""
    separations = [one for one in overrides if one.action == "separate"]
    named = {d.address.id: d for d in reader.with_ids(id for s in separations for id in s.ids)}
    if in_effect := [one for one in separations if _holds(one, named)]:
        reader.store.change_overrides(
            [replace(s, groups=tuple(named[id].marks.group for id in s.ids)) for s in in_effect]
        )


def _carry_out(reconciler: Reconciler, ids: set[str]) -> OverrideSet:
    """Make the overrides on these documents hold. Returns all that are in force."""
    overrides = reconciler.reader.store.overrides()
    reconciler.reconcile(unmet_overrides(reconciler.reader, overrides, ids))
    return overrides


def _holds(override: Override, named: dict[str, Stored]) -> bool:
    marks = [named[id].marks for id in override.ids if id in named]
    return len(marks) == len(override.ids) and override.holds_for(marks)


def _held_by(reader: GroupReader, override: Override) -> list[Document]:
    """The documents whose verdict rests on an override, in the order to judge them without it."""
    named = reader.read(reader.with_ids(override.ids))
    if override.action == "separate":
        present = {document.address.id for document in named}
        recorded = zip(override.ids, override.groups, strict=False)
        apart = [d.marks.group for d in named if d.marks.group in groups_apart(d)]
        apart = apart or [group for id, group in recorded if id not in present]
        return sorted(reader.read(reader.members(apart)), key=lambda d: d.marks.is_duplicate)
    if override.action == "merge":
        duplicates = reader.duplicates(document.marks.group for document in named)
        merged = reader.read(stored for stored in duplicates if stored.marks.is_merged)
        # The documents that the editor named become keepers first.
        return sorted(merged, key=lambda d: d.address.id not in override.ids)
    return []


def _why_waiting(reader: GroupReader, override: Override, known: dict[str, Stored]) -> str:
    if unjudged := next((id for id in override.ids if id not in known), None):
        return f"document {unjudged!r} has no verdict yet, so run `backfill`"
    named = [known[id] for id in reversed(override.ids)]
    keepers = reader.keepers(stored.marks.group for stored in named)
    if obstacle := _read_only(reader, [*named, *keepers]):
        return f"{obstacle}, so lift the block and run `repair`"
    return "another override contradicts it, so see `overrides list`"


def _read_only(reader: GroupReader, documents: Iterable[Document | Stored]) -> str | None:
    for address in (document.address for document in documents):
        if not reader.can_update(address):
            return f"document {address.id!r} is in the read-only index {address.index!r}"
    return None


def _override(action: str, ids: Sequence[Id], note: str | None) -> Override:
    return Override.from_json({"action": action, "ids": ids, "note": note})
