"""What must be true once every writer has ended. Texts are compared pair by pair."""

from collections import defaultdict
from functools import cache
from itertools import combinations
from typing import NamedTuple

from es_simhash import compare
from es_simhash.core.content import read_content
from es_simhash.core.covering import covers
from tests.simulation.cluster import is_rejected
from tests.simulation.stand_ins import cached_signatures

KILLED = "a writer was killed before it could check its writes, and no follower ran"


class Breach(NamedTuple):
    invariant: str
    detail: str
    excuse: str | None = None
    """Why the product leaves this one to `repair`."""


def breaches(world):
    if found := mishaps(world.scheduler):
        return found
    end = End(world)
    return [*end.verdicts(), *end.stories(), *end.fields(), *end.orphans(), *end.double_keepers()]


def breaches_after_repair(world):
    if found := mishaps(world.scheduler):
        return found
    end = End(world)
    unjudged = [Breach("one verdict", id) for id in end.documents if id not in end.judged]
    found = [*unjudged, *end.stories(), *end.fields(), *end.orphans(), *end.double_keepers()]
    return [Breach(breach.invariant, f"after repair, {breach.detail}") for breach in found]


def mishaps(scheduler):
    if scheduler.got_stuck:
        return [Breach("every writer ends", "they wait for each other, or go round in circles")]
    return [Breach("no writer crashes", crash) for crash in scheduler.crashes]


class End:
    def __init__(self, world):
        self.world, self.plan = world, world.plan
        self.documents, self.settings = world.cluster.documents, world.cluster.settings()
        self.judged = {
            id: stored
            for id, stored in self.documents.items()
            if stored.marks and stored.marks["settings"] == self.settings.stamp
        }
        self.answered = [
            pair
            for attempt in world.attempts
            for pair in zip(attempt.job.records, attempt.verdicts, strict=False)
        ]
        self.given = defaultdict(list)
        for records in (self.plan.old_documents, *(a.job.records for a in world.attempts)):
            for record in records:
                self.given[record["id"]].append(record)
        self.excuse = KILLED if any(writer.is_killed for writer in world.writers) else None

    def verdicts(self):
        """Each record gets one verdict, in order, and is stored if the verdict says so."""
        for attempt in self.world.attempts:
            told = [verdict.id for verdict in attempt.verdicts]
            if attempt.job.kind == "backfill":
                old = {d["id"] for d in self.plan.old_documents if attempt.is_complete}
                is_right = len(set(told)) == len(told) and old <= self.judged.keys()
            else:
                due = [record["id"] for record in attempt.job.records]
                is_right = told == (due if attempt.is_complete else due[: len(told)])
            if not is_right:
                yield Breach("one verdict", f"{attempt.job.kind} answered for {told}")
        for record, verdict in self.answered:
            if verdict.status == "failed":
                if not is_rejected(record):
                    yield Breach("one verdict", f"{verdict.id} failed: {verdict.error}")
            elif not verdict.skipped and (is_rejected(record) or verdict.id not in self.judged):
                yield Breach("one verdict", f"{verdict.id} is {verdict.status}, but not stored")

    def stories(self):
        """What was left out is said by a stored document, unless the user replaced that."""
        for record, verdict in self.answered:
            if verdict.skipped and not self.was_rewritten(verdict.covered_by):
                cover = self.documents.get(verdict.covered_by)
                if not cover or not covers(cover.source["text"], record["text"]):
                    yield Breach("no story is lost", f"{verdict.id} was skipped for nothing")

    def fields(self):
        """Each document is whole, as one of its records or the user's last edit had it."""
        for id, stored in self.documents.items():
            edit = self.world.edits.get(id)
            if stored.source not in ([edit] if edit else self.given[id]):
                yield Breach("fields are unchanged", f"{id} is now {stored.source}")

    def orphans(self):
        """Each duplicate names a keeper that it matches, and is in that keeper's group."""
        for id, stored in self.judged.items():
            if not stored.marks["duplicate"]:
                continue
            name = stored.marks["duplicate_of"]
            keeper = self.judged.get(name)
            if (
                not keeper
                or keeper.marks["duplicate"]
                or keeper.marks["group"] != stored.marks["group"]
                or not (stored.marks.is_merged or self._match(stored.source, keeper.source))
            ):
                yield Breach("none lacks a keeper", f"{id} names {name}", self.excuse)

    def double_keepers(self):
        keepers = [stored for stored in self.judged.values() if not stored.marks["duplicate"]]
        for one, other in combinations(keepers, 2):
            if self._match(one.source, other.source) and not self._is_common(one, other, keepers):
                detail = f"{one.address.id} and {other.address.id}"
                yield Breach("no two keepers match", detail, self.excuse)

    def _is_common(self, one, other, keepers):
        """Under the story rule, text that a third keeper has too is no sign of one story."""
        thirds = (third for third in keepers if third is not one and third is not other)
        return self.settings.match and any(
            self._match(third.source, one.source) or self._match(third.source, other.source)
            for third in thirds
        )

    def is_as_judged(self, stored):
        return stored.marks["digest"] == read_content(stored.source, self.settings).digest

    def was_rewritten(self, id):
        return len({record["text"] for record in self.given[id] if not is_rejected(record)}) > 1

    def _match(self, one, other):
        contents = [read_content(source, self.settings) for source in (one, other)]
        signatures = cached_signatures(contents, self.settings)
        if not self.settings.rule.holds(signatures[:1], signatures[1:])[0]:
            return False
        # Under the story rule, signatures show only that two texts may match.
        return not self.settings.match or _is_one_story(contents[0].text, contents[1].text)


@cache
def _is_one_story(text, other):
    return compare(other, text, match="story").duplicate
