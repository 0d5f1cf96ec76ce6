"""Judges batches against a store and records the verdicts: the heart of every job that writes."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content
from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.format.marks import describe, own_group, read_signatures, same_basis
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.keepers import Keeper, Keepers, KeeperTable
from es_simhash.core.matching.trial import Ruling, Trial
from es_simhash.core.settings import Settings
from es_simhash.jobs.unrefreshed import Unrefreshed, keepers_among
from es_simhash.pipeline.batches import Upcoming
from es_simhash.stores.background import in_background
from es_simhash.stores.protocol import Store


@dataclass(slots=True)
class Case:
    """One document on its way to a verdict."""

    address: Address
    source: Json
    content: Content
    stored: Stored | None = None
    """What the store holds at that address when this document's turn comes."""
    marks: Json | None = None
    """Its verdict, once judged."""
    outcome: Outcome | None = None
    """None if nothing had to be written."""


ChangeFor = Callable[[Case, Json], Change | None]
Write = Callable[[Sequence[Change]], list[Outcome]]


def pretend(changes: Sequence[Change]) -> list[Outcome]:
    """A `Write` for jobs that must not write."""
    return [Outcome(change.address, change.version) for change in changes]


class Judge:
    """`rivals` picks the stored documents that can be keepers."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        rivals: Json,
        change_for: ChangeFor,
        write: Write,
        *,
        dry_run: bool = False,
    ) -> None:
        self._store = store
        self._settings = settings
        self._rivals = rivals
        self._change_for = change_for
        self._write = write
        self._is_dry_run = dry_run
        self._unwritten = KeeperTable(settings.rule)
        self._looked_up: Future[list[Stored]] | None = None
        self.unrefreshed = Unrefreshed(settings.rule)

    def judge(self, cases: list[Case], signatures: Array, upcoming: Upcoming) -> None:
        """Fill in each case's marks and outcome.

        The candidates for `upcoming` are looked up meanwhile. That search may miss this batch,
        which `unrefreshed` remembers.
        """
        found = self._looked_up.result() if self._looked_up else self._candidates(signatures)
        self._looked_up = None
        # What a refresh lets us forget has to be in the search, so none is started just before one.
        if upcoming is not None and not self._store.is_realtime and not self.unrefreshed.is_full:
            self._looked_up = in_background(lambda: self._candidates(upcoming.result()))
        described = describe([case.content for case in cases], signatures, self._settings)
        records = [Keeper(case.address.id, case.address) for case in cases]
        trial = Trial(self._settings.rule, records, signatures, self._keepers(found, signatures))
        latest: dict[Address, Stored] = {}
        written: dict[int, Stored] = {}

        while rulings := trial.next_round():
            changes: dict[int, Change] = {}
            for position, ruling in rulings:
                case = cases[position]
                case.stored = latest.get(case.address, case.stored)
                case.marks = _verdict_marks(case, described[position], ruling)
                if change := self._change_for(case, case.marks):
                    changes[position] = change
            for position, outcome in zip(changes, self._write([*changes.values()]), strict=True):
                cases[position].outcome = outcome
            for position, _ in rulings:
                case = cases[position]
                if case.marks and case.outcome and not case.outcome.error:
                    stored = Stored(
                        case.outcome.address, case.source, case.marks, case.outcome.version
                    )
                    latest[case.address] = written[position] = stored
                is_new = position in written and case.marks is described[position]
                trial.settle(position, stored=is_new, group=described[position].get("group", ""))
        self._remember(written, signatures)

    def _candidates(self, signatures: Array) -> list[Stored]:
        searchable, rule = signatures[signatures["has_fingerprint"]], self._settings.rule
        if not len(searchable):
            return []
        return list(self._store.candidates(searchable, rule, self._rivals, keepers_only=True))

    def _keepers(self, found: list[Stored], signatures: Array) -> Keepers:
        current = list({d.address: d for d in self.unrefreshed.still_current(found)}.values())
        stored = keepers_among(current, read_signatures([document.marks for document in current]))
        remembered = self._unwritten.matching if self._is_dry_run else self.unrefreshed.keepers
        return Keepers.joined([stored, remembered(signatures)])

    def _remember(self, written: dict[int, Stored], signatures: Array) -> None:
        positions = sorted(written)
        documents = [written[position] for position in positions]
        if self._is_dry_run:
            self._unwritten.add(keepers_among(documents, signatures[positions]))
        elif not self._store.is_realtime:
            if self.unrefreshed.is_full:
                self._store.refresh()
                self.unrefreshed.age()
            self.unrefreshed.add(documents, signatures[positions])


def _verdict_marks(case: Case, marks: Json, ruling: Ruling | None) -> Json:
    """`marks` with the ruling added, or the stored marks if their basis has not changed."""
    if case.stored and same_basis(case.stored.marks, marks):
        return case.stored.marks
    marks["duplicate"] = ruling is not None
    if ruling is None:
        marks["group"] = own_group(marks, "\n".join(part or "" for part in case.address))
        return marks
    marks.update(group=ruling.keeper.group, duplicate_of=ruling.keeper.id, distance=ruling.distance)
    if ruling.similarity is not None:
        marks.update(similarity=ruling.similarity, figures_differ=ruling.figures_differ)
    return marks
