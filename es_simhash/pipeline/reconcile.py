"""The one loop that mends groups: load them, plan, write, and look again."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Address, Document, Outcome, Stored
from es_simhash.core.format.marks import basis, same_basis
from es_simhash.core.groups import Plan, Relink, StoredGroup, Trigger, plan
from es_simhash.core.marks import Marks
from es_simhash.core.overrides import OverrideSet
from es_simhash.pipeline import triggers
from es_simhash.pipeline.batch_writer import BatchWriter, Result, Write, failure, look_up
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.triggers import StoredBatch, distinct

_GROUPS_AT_ONCE = 500
_PASSES = 8
"""For one group, beside one for each override. Only a writer that keeps changing it needs more."""


class Reconciler:
    """Every write is conditional and true by itself, so it is safe to stop or to race anywhere."""

    def __init__(self, reader: GroupReader, write: Write) -> None:
        self.reader, self._write = reader, write
        self._overrides = OverrideSet()
        self._store, self._settings = reader.store, reader.settings
        self.results: dict[Address, Result] = {}
        """The latest verdict of each document that was written, with its first marks `before`."""
        self.named: set[str] = set()
        """Every group that it has been asked to mend, or has moved a document into."""
        self._sent: list[Result] = []

    def reconcile(self, named: Iterable[Trigger]) -> None:
        waiting, passes = list(named), Counter[frozenset[str]]()
        while waiting:
            self.named.update(id for trigger in waiting for id in trigger.groups)
            now, waiting = _without_overlap(waiting)
            passes.update(frozenset(trigger.groups) for trigger in now)
            self._overrides = self._store.overrides()  # afresh, or we might undo a new one
            waiting += self._one_pass(self.reader.load(now, self._overrides))
            most = _PASSES + len(self._overrides)
            waiting = [trigger for trigger in waiting if passes[frozenset(trigger.groups)] < most]

    def reconcile_after(
        self, batch: StoredBatch, changed: set[str], overrides: OverrideSet
    ) -> None:
        """All that a batch can set off. `changed` are the groups whose keepers it rewrote."""
        reader = self.reader
        self.reconcile(triggers.copies_of_orphans(reader, batch, overrides))
        self.reconcile(triggers.changed_keepers(reader, batch, changed))
        if lost := triggers.lost_sides(reader, overrides, batch.results):
            self.reconcile(Trigger((group,)) for group in lost)
            sides = set(lost.values())
            joined = [r for r in batch.results if r.is_written and r.marks.group in sides]
            self.judge(d for d in reader.read(joined) if d.marks.is_duplicate)
        if self._settings.prefer:
            self.reconcile(triggers.better_copies(reader, batch))
        if overrides:
            ids = [result.address.id for result in batch.results]
            self.reconcile(triggers.unmet_overrides(reader, overrides, ids))

    def reconcile_around(
        self, documents: list[Stored], newcomers: frozenset[Address] = frozenset()
    ) -> None:
        """All that is wrong with these documents' groups, whoever brought it about."""
        reader = self.reader
        for page in batched(documents):
            ids = [stored.address.id for stored in page]
            self.reconcile(triggers.unmet_overrides(reader, self._store.overrides(), ids))
            found = [*triggers.double_keepers(reader, page), *triggers.broken(reader, page)]
            self.reconcile(trigger._replace(newcomers=newcomers) for trigger in found)

    def rejudge(self, edited: list[Stored]) -> None:
        """Give a new verdict to documents whose text has changed, and mend the groups they left."""
        self.judge(self.reader.read(edited))
        self.reconcile(Trigger((group,)) for group in distinct(*(d.marks.group for d in edited)))

    def judge(self, documents: Iterable[Document], without: Collection[Address] = ()) -> None:
        """Judge stored documents anew by the match rule, as if those keepers were not there."""
        documents = [d for d in documents if self.reader.can_update(d.address)]
        self._note(self._judge(documents, without, self._write))

    def _one_pass(self, groups: list[StoredGroup]) -> list[Trigger]:
        """Returns what has to be looked at next."""
        self._sent = []
        # A plan rests on the members' marks, so those that were edited in place are judged first.
        edited = [(group, list(filter(self._is_edited, group.members))) for group in groups]
        self.judge(document for _, some in edited for document in some)
        again = [group.trigger for group, some in edited if some]

        plans, absent, widened = self._plan([group for group, some in edited if not some])
        self._carry_out(plans, absent)

        conflicts = {result.address for result in self._sent if result.is_conflict}
        again += [g.trigger for g in groups if any(d.address in conflicts for d in g.members)]
        again = [trigger._replace(unstored=self._still_unstored(trigger)) for trigger in again]
        return [*self._side_effects(), *again, *widened]

    def _side_effects(self) -> list[Trigger]:
        """Our moves may undo an override. And of two writers that race, one sees the other's."""
        moves = [marks for result in self._sent for marks in (result.before, result.marks) if marks]
        if not (touched := {marks.group for marks in moves}):
            return []
        members = self.reader.members(touched)
        ids = [member.address.id for member in members]
        unmet = triggers.unmet_overrides(self.reader, self._overrides, ids)
        return [*unmet, *triggers.broken(self.reader, members)]

    def _plan(self, groups: list[StoredGroup]) -> tuple[list[Plan], set[Address], list[Trigger]]:
        """The plans, the keepers that do not count for them, and triggers in place of others.

        A new keeper must match no keeper of another story. If it does, the next best is tried, or,
        where its story has no keeper, the two stories are loaded as one.
        """
        apart = {d.address for d in self.reader.keepers(id for g in groups for id in g.apart)}
        planned = [(group, plan(group, self._settings, self._overrides)) for group in groups]
        widened: list[Trigger] = []
        while True:
            absent = apart.union(*(_demoted(its_plan) for _, its_plan in planned))
            new_keepers = [p.keeper for _, p in planned if p.keeper and not p.is_editors_choice]
            trials = zip(new_keepers, self._judge(new_keepers, absent, None), strict=True)
            matches = {d.address: r.marks for d, r in trials if r.marks and r.marks.is_duplicate}
            if not matches:
                return [its_plan for _, its_plan in planned], absent, widened
            before, planned = planned, []
            for group, its_plan in before:
                keeper = its_plan.keeper
                if keeper is None or keeper.address not in matches:
                    planned.append((group, its_plan))
                elif not group.keepers:
                    widened.append(self._with_story_of(matches[keeper.address], group))
                elif not keeper.marks.is_keeper:
                    group.unfit.add(keeper.content.digest)
                    planned.append((group, plan(group, self._settings, self._overrides)))

    def _with_story_of(self, match: Marks, group: StoredGroup) -> Trigger:
        """If the other keeper is the one that the members name, it comes back to their group."""
        trigger = group.trigger._replace(groups=distinct(*group.trigger.groups, match.group))
        if match.keeper_id and any(d.marks.keeper_id == match.keeper_id for d in group.members):
            returning = [stored.address for stored in self.reader.with_ids([match.keeper_id])]
            return trigger._replace(newcomers=frozenset(returning), first=tuple(returning))
        return trigger

    def _carry_out(self, plans: list[Plan], absent: set[Address]) -> None:
        self.judge([p.keeper for p in plans if p.keeper and not p.is_editors_choice], absent)
        for keeper in (p.keeper for p in plans if p.keeper and p.is_editors_choice):
            alone = BatchWriter(self._store, Recent(self._settings), [], self._write)
            self._note(alone.write([keeper], signatures_of([keeper.content], self._settings)))
        kept = {r.address.id for r in self._sent if r.marks and r.marks.is_keeper}
        plans = [p for p in plans if p.keeper is None or p.keeper.address.id in kept]
        self._link([link for p in plans for link in p.links])
        self.judge([document for p in plans for document in p.leaving], absent)
        self._link([link for p in plans for link in p.demotions])

    def _link(self, links: Sequence[Relink]) -> None:
        for some in batched(links):
            outcomes = self._write([change for _, change in some])
            self._note(map(_result, some, outcomes))

    def _judge(
        self, documents: list[Document], without: Collection[Address], write: Write | None
    ) -> list[Result]:
        store, settings, results = self._store, self._settings, []
        for batch in batched(documents, DEFAULT_BATCH_SIZE, lambda d: weight(d.source)):
            self.reader.show_writes()
            signatures = signatures_of([document.content for document in batch], settings)
            found = look_up(store, settings, batch, signatures)
            found = [stored for stored in found if stored.address not in without]
            results += BatchWriter(store, Recent(settings), found, write).write(batch, signatures)
        return results

    def _note(self, results: Iterable[Result]) -> None:
        for result in results:
            self._sent.append(result)
            if result.is_written and result.marks:
                self.named.update(marks.group for marks in (result.before, result.marks) if marks)
                first = self.results.get(result.address, result)
                self.results[result.address] = replace(result, before=first.before)

    def _is_edited(self, member: Document) -> bool:
        is_as_judged = same_basis(member.marks, basis(member.content, self._settings))
        return bool(member.stored) and not is_as_judged and self.reader.can_update(member.address)

    def _still_unstored(self, trigger: Trigger) -> tuple[Document, ...]:
        written = {address.id for address in self.results} if trigger.unstored else set()
        return tuple(d for d in trigger.unstored if d.address.id not in written)


def _without_overlap(waiting: list[Trigger]) -> tuple[list[Trigger], list[Trigger]]:
    """The triggers for one pass, of which no two name one group, and the rest."""
    now: list[Trigger] = []
    later, taken = [], dict[str, Trigger]()
    for trigger in waiting:
        earlier = next((taken[id] for id in trigger.groups if id in taken), None)
        if earlier is None and len(now) < _GROUPS_AT_ONCE:
            now.append(trigger)
            taken.update(dict.fromkeys(trigger.groups, trigger))
        elif trigger != earlier:
            later.append(trigger)
    return now, later


def _demoted(its_plan: Plan) -> set[Address]:
    former = [*(member for member, _ in its_plan.demotions), *its_plan.leaving]
    return {member.address for member in former if member.marks.is_keeper}


def _result(link: Relink, outcome: Outcome) -> Result:
    member, change = link
    if outcome.error:
        return failure(member, outcome.error, outcome.is_conflict)
    marks = Marks({k: v for k, v in (change.marks or {}).items() if v is not None})
    verdict = marks.verdict(member.address.id)
    return Result(verdict, member.address, marks, member.marks, is_written=True)
