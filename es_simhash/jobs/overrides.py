"""`index.overrides`: records editors' decisions, and carries them out."""

import os
import secrets
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import chain

from es_simhash.core.documents import Document
from es_simhash.core.filters import with_ids
from es_simhash.core.overrides import Override
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.files.overrides import read_overrides
from es_simhash.pipeline.overruling import enforce, held_by, is_honoured
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.regrouping import Regrouping, marks_of
from es_simhash.pipeline.takeover import contest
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
        """Take the decisions in a file that the report saved. If one is wrong, none is taken."""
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
        with self._regrouping(self._settings()) as regrouping:
            held = held_by(regrouping, undone)
            # `repair` could not finish this later, as nothing would record what was withdrawn.
            if obstacle := _read_only(regrouping, held):
                raise UnsuitableIndexError(f"{obstacle}; lift the block, and undo again")
            self._store.change_overrides(removed=[undone])
            regrouping.judge(held)
            overrides = self._store.overrides()
            if regrouping.settings.prefer:
                groups = {marks_of(d)["group"] for d in regrouping.named(undone.ids).values()}
                members = {group: regrouping.read(regrouping.members([group])) for group in groups}
                contest(regrouping, members, overrides)
            enforce(regrouping, overrides, [*undone.ids, *(one.id for one in regrouping.results)])
        return undone

    def _decide(self, decisions: Sequence[Override]) -> Sequence[Override]:
        settings = self._settings()
        ids = {id for decision in decisions for id in decision.ids}
        if not ids:
            return []
        self._store.refresh()
        self._require_one_each(ids)
        self._pipeline.install(
            replace(settings, overrides=settings.overrides or secrets.token_hex(8))
        )
        now = datetime.now(timezone.utc)
        # A microsecond apart, so that a file's decisions keep their order.
        times = (now + timedelta(microseconds=n) for n in range(len(decisions)))
        decisions = [
            replace(decision, time=time.isoformat(timespec="microseconds"))
            for decision, time in zip(decisions, times, strict=True)
        ]
        with self._regrouping(settings) as regrouping:
            replaced = {old.id: old for old in self._store.overrides()}
            self._store.change_overrides(added=decisions)
            for decision in decisions:
                if (old := replaced.get(decision.id)) and old.action != decision.action:
                    regrouping.judge(held_by(regrouping, old))
            overrides = self._store.overrides()
            enforce(regrouping, overrides, ids)
            documents = regrouping.named(ids)
            waiting = [
                one for one in decisions if one in overrides and not is_honoured(one, documents)
            ]
            if waiting:
                first = f"{waiting[0].action} {' '.join(waiting[0].ids)}"
                more = f", and {len(waiting) - 1:,} more" if waiting[1:] else ""
                cause = _why_waiting(regrouping, waiting[0], documents)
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
    def _regrouping(self, settings: Settings) -> Iterator[Regrouping]:
        try:
            with self._pipeline.turn(), self._pipeline.regrouping(settings) as regrouping:
                self._pipeline.refresh()
                yield regrouping
        finally:
            self._pipeline.forget()


def _why_waiting(regrouping: Regrouping, override: Override, known: dict[str, Document]) -> str:
    if unjudged := next((id for id in override.ids if id not in known), None):
        return f"document {unjudged!r} has no verdict yet, so run `backfill`"
    named = [known[id] for id in reversed(override.ids)]
    keepers = regrouping.keepers({marks_of(document)["group"] for document in named})
    if obstacle := _read_only(regrouping, chain(named, *keepers.values())):
        return f"{obstacle}, so lift the block and run `repair`"
    if not all(keepers[marks_of(document)["group"]] for document in named):
        return "a story has lost its keeper, so run `repair`"
    return "another override contradicts it, so see `overrides list`"


def _read_only(regrouping: Regrouping, documents: Iterable[Document]) -> str | None:
    for address in (document.address for document in documents):
        if not regrouping.is_writable(address):
            return f"document {address.id!r} is in the read-only index {address.index!r}"
    return None


def _override(action: str, ids: Sequence[Id], note: str | None) -> Override:
    return Override.from_json({"action": action, "ids": ids, "note": note})
