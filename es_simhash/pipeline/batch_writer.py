"""Takes one batch through a store: look up, locate, judge, write, and judge again what must be."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import cast

from es_simhash.core.arrays import Array
from es_simhash.core.content import text_of
from es_simhash.core.documents import Address, Change, Document, Outcome, Stored, Version
from es_simhash.core.filters import Select
from es_simhash.core.jsontext import Json
from es_simhash.core.judging import Decision, Judge, unwanted_replacements
from es_simhash.core.marks import Marks
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict, failed_verdict
from es_simhash.pipeline.recent import Recent, is_keeper, keepers_among
from es_simhash.pipeline.skipping import Skipping
from es_simhash.pipeline.stories import keeper_texts
from es_simhash.stores.protocol import Store

Write = Callable[[Sequence[Change]], list[Outcome]]
_TAKEN = "another document has this id; to replace it, use the bulk action `index`, not `create`"
_TRIES = 20
_NARROWEST = 16


@dataclass(frozen=True, slots=True)
class Result:
    verdict: Verdict
    address: Address
    marks: Marks = field(default_factory=Marks)
    """Empty if it failed."""
    before: Marks = field(default_factory=Marks)
    is_written: bool = False
    is_new: bool = False
    """Whether it was judged, and did not just keep the verdict that it had."""
    is_conflict: bool = False
    """It failed because another writer changed the document."""
    version: Version | None = None
    """If it failed, the version at which the stored document was left."""


def look_up(
    store: Store, settings: Settings, documents: Sequence[Document], signatures: Array
) -> list[Stored]:
    """In one search, the marks of the batch's candidate keepers and of what it may replace."""
    select = Select(store.target, settings)
    ids = {d.address.id for d in documents if d.mode != "in_place" and not d.error}
    # What `index_fields` wrote is itself waiting to be judged in place, and keeps nobody there.
    where = select.judged_or_indexed if ids else select.judged
    searchable = signatures[signatures["has_fingerprint"]]
    found = store.candidates(searchable, settings.rule, where, keepers_only=True, ids=ids)
    return list({stored.address: stored for stored in found}.values())


class BatchWriter:
    """One batch on its way. Without `write` it is a dry run, which only `recent` remembers."""

    def __init__(
        self, store: Store, recent: Recent, found: list[Stored], write: Write | None
    ) -> None:
        self._store, self._recent, self._write = store, recent, write
        self._settings = recent.settings
        self._found = found
        self._keepers = [stored for stored in found if is_keeper(stored, self._settings)]
        self._parsed = keepers_among(self._keepers, self._signatures(self._keepers), self._settings)
        self._conflicts: defaultdict[int, int] = defaultdict(int)
        self._results: dict[int, Result] = {}
        self.changed_groups: set[str] = set()
        """Those whose keeper it has judged anew, whether or not that was written."""

    def write(self, documents: Sequence[Document], signatures: Array) -> list[Result]:
        """One result a document, each given only once all that it rests on is stored."""
        documents = list(documents)
        self._results = {at: failure(d, d.error) for at, d in enumerate(documents) if d.error}
        pending = [at for at in range(len(documents)) if at not in self._results]
        width = len(pending)
        while pending:
            some, pending = pending[:width], pending[width:]
            located = self._locate([documents[at] for at in some])
            if unwanted := unwanted_replacements(located):
                self._results |= {some[at]: failure(located[at], _TAKEN) for at in unwanted}
                pending = [at for at in some if at not in self._results] + pending
                continue
            its_signatures = signatures[some]
            decisions = self._decide(located, its_signatures)
            replaced = (decision.before for decision in decisions if decision.is_new)
            judged = (marks for marks in replaced if marks.stamp == self._settings.stamp)
            self.changed_groups.update(marks.group for marks in judged if marks.is_keeper)
            written, conflicting = self._carry_out(some, located, decisions)
            self._remember_written(written, its_signatures)
            self._remember(conflicting)  # without a version, so that the next try reads them
            left = [at for at in some if at not in self._results]
            # Narrowing spares a batch of many failures from being judged whole for each of them.
            width = max(width // 2, _NARROWEST) if left else 2 * width
            pending = left + pending
        return [self._results[at] for at in range(len(documents))]

    def _decide(self, documents: list[Document], signatures: Array) -> list[Decision]:
        """Leaving a document out can change later verdicts, so judge until the two agree."""
        skipping, settings = Skipping(self._store, self._recent), self._settings
        texts: dict[Hashable, str | None] = {}
        covers: dict[int, Address] = {}
        while True:
            judge = Judge(documents, signatures, self._candidates(signatures), settings, covers)
            while unread := judge.decide(texts):
                texts |= self._texts(unread)
            skips = skipping.confirm(documents, judge.decisions)
            if skips.covers == covers and not skips.deleted:
                return judge.decisions
            self._remember([Stored(address, {}, {}) for address in skips.deleted])
            covers = skips.covers

    def _locate(self, documents: list[Document]) -> list[Document]:
        """Point each document at the one it replaces, whichever index behind the name has that."""
        if documents[0].mode == "in_place":
            return documents
        found: defaultdict[str, dict[Address, Stored]] = defaultdict(dict)
        for stored in self._found:
            if not self._recent.has(stored.address):
                found[stored.address.id][stored.address] = stored
        earlier: defaultdict[str, set[Address]] = defaultdict(set)
        located = []
        for document in documents:
            id = document.address.id
            held = found.get(id, {}) | self._recent.with_id(id)
            if held or id in earlier:
                address = document.address
                if not document.relay:
                    address = _home(address, {*held, *earlier[id]}, bool(self._write))
                document = replace(document, address=address, stored=held.get(address))
            earlier[id].add(document.address)
            located.append(document)
        return self._with_present_sources(located, documents) if self._write else located

    def _with_present_sources(
        self, documents: list[Document], given: list[Document]
    ) -> list[Document]:
        known = {document.address: document.stored for document in documents if document.stored}
        if not known:
            return documents
        present = dict(zip(known, self._store.get(list(known)), strict=True))
        self._remember(
            [
                Stored(address, {}, now.marks, now.version)
                for address, now in present.items()
                if now and now.version != known[address].version
            ]
        )
        # What it was to replace may be gone, perhaps with its whole index. It is then new.
        anew: dict[Address, Address] = {}
        for document, record in zip(documents, given, strict=True):
            if document.stored and not present[document.address]:
                address = document.address._replace(index=record.address.index)
                anew.setdefault(document.address, address)
        self._remember([Stored(old, {}, {}) for old, new in anew.items() if old != new])
        return [
            replace(d, address=anew.get(d.address, d.address), stored=present[d.address])
            if d.stored
            else d
            for d in documents
        ]

    def _candidates(self, signatures: Array) -> Entries:
        current = [at for at, d in enumerate(self._keepers) if not self._recent.has(d.address)]
        return Entries.joined([self._parsed.only(current), self._recent.keepers(signatures)])

    def _texts(self, keepers: list[Entry]) -> dict[Hashable, str | None]:
        """A dry run that may be ahead of the store remembers the texts itself."""
        recent = (self._recent.with_id(k.id).get(cast(Address, k.identity)) for k in keepers)
        texts: dict[Hashable, str | None] = {
            d.address: text_of(d.source, self._settings.fields) for d in recent if d and d.source
        }
        unknown = [keeper for keeper in keepers if keeper.identity not in texts]
        fetched = keeper_texts(self._store, self._settings, unknown)
        return texts | {k.identity: text for k, text in zip(unknown, fetched, strict=True)}

    def _carry_out(
        self,
        positions: list[int],
        documents: list[Document],
        decisions: list[Decision],
    ) -> tuple[dict[int, Stored], list[Stored]]:
        """Write round by round, until a write fails. Returns the written and the conflicting."""
        latest: dict[Address, Outcome] = {}
        written: dict[int, Stored] = {}
        conflicting: list[Stored] = []
        by_round = sorted(range(len(decisions)), key=lambda at: decisions[at].round)
        for _, members in groupby(by_round, lambda at: decisions[at].round):
            round = list(members)
            outcomes = self._send({at: decisions[at].change for at in round}, latest)
            for at in round:
                document, decision, outcome = documents[at], decisions[at], outcomes.get(at)
                if outcome and not outcome.error:
                    latest[document.address] = outcome
                    source = self._source_to_remember(document)
                    written[at] = Stored(outcome.address, source, decision.marks, outcome.version)
                if outcome and self._is_worth_another_try(positions[at], document, outcome):
                    conflicting.append(Stored(outcome.address, {}, {}))
                else:
                    self._results[positions[at]] = _result(document, decision, outcome)
            if any(outcome.error for outcome in outcomes.values()):
                break
        return written, conflicting

    def _remember_written(self, written: dict[int, Stored], signatures: Array) -> None:
        if self._settings.match:  # a document holds only some of its signature's keys
            self._remember(list(written.values()))
        else:
            self._recent.add(list(written.values()), signatures[list(written)])

    def _source_to_remember(self, document: Document) -> Json:
        is_needed = self._settings.match and self._write is None and document.mode != "in_place"
        return {self._settings.fields[0]: document.content.text} if is_needed else {}

    def _send(
        self, wanted: dict[int, Change | str], latest: dict[Address, Outcome]
    ) -> dict[int, Outcome]:
        changes = {at: change for at, change in wanted.items() if isinstance(change, Change)}
        for at, change in changes.items():
            if earlier := latest.get(change.address):  # the batch has written this id already
                changes[at] = replace(change, address=earlier.address, version=earlier.version)
        if self._write is None or not changes:
            return {at: Outcome(change.address) for at, change in changes.items()}
        return dict(zip(changes, self._write(list(changes.values())), strict=True))

    def _is_worth_another_try(self, position: int, document: Document, outcome: Outcome) -> bool:
        """A document judged in place is not, since the other writer may have changed its text."""
        if not outcome.is_conflict or document.mode == "in_place":
            return False
        self._conflicts[position] += 1
        return self._conflicts[position] < _TRIES

    def _remember(self, documents: list[Stored]) -> None:
        if documents:
            self._recent.add(documents, self._signatures(documents))

    def _signatures(self, documents: Sequence[Stored]) -> Array:
        read = self._settings.rule.signatures_from
        return read([d.marks if "duplicate" in d.marks else {} for d in documents])


def _home(address: Address, with_its_id: set[Address], in_any_index: bool) -> Address:
    known = {other for other in with_its_id if address.index in ("", other.index)}
    if in_any_index:  # when the write is ours, a record's `_index` holds only for a new id
        known = known or with_its_id
    same = {other for other in known if other.routing == address.routing}
    if not same and address.routing is None and len(known) == 1:
        same = known  # the record does not say, so the document keeps the routing it has
    return max(same, key=lambda other: other.index, default=address)


def _result(document: Document, decision: Decision, outcome: Outcome | None) -> Result:
    if outcome and outcome.error:
        return failure(document, outcome.error, outcome.is_conflict)
    covered_by = decision.cover.id if decision.cover else None
    verdict = decision.marks.verdict(document.address.id, covered_by)
    address = outcome.address if outcome else document.address
    return Result(verdict, address, decision.marks, decision.before, bool(outcome), decision.is_new)


def failure(document: Document, error: str, is_conflict: bool = False) -> Result:
    verdict = failed_verdict(document.address.id, error, document.origin)
    return Result(verdict, document.address, is_conflict=is_conflict, version=document.version)
