"""Schedules with takeovers, an editor and retention beside the writers."""

import random
from collections import Counter
from dataclasses import replace

from es_simhash import StoreError, UnsuitableIndexError, UsageError
from es_simhash.core.documents import Change
from tests.simulation import invariants
from tests.simulation.invariants import Breach
from tests.simulation.plan import draw
from tests.simulation.scheduler import Process
from tests.simulation.simulation import World

UNSETTLED = "repair follows every schedule with takeovers, an editor or retention"


def draw_living(seed, settings=None):
    prefer = random.Random(seed).choice([{"prefer": "views:desc"}, {"prefer": "longest"}, {}])
    return replace(draw(seed), settings=(settings or {}) | prefer)


class LivingWorld(World):
    def write(self):
        self.deleted = set()
        self.cluster.has_retention = self.rng.random() < 0.4
        if self.cluster.has_retention:
            self.scheduler.spawn(self._retain, Process("retention"))
        if self.rng.random() < 0.6:
            self.scheduler.spawn(self._overrule, Process("news editor"))
        super().write()

    def breaches(self):
        if mishaps := invariants.mishaps(self.scheduler):
            return mishaps
        end = invariants.End(self)
        excuse = UNSETTLED if self.deleted else end.abandoned
        keeperless = [
            Breach("none lacks a keeper", group, excuse or self._rewritten(end))
            for group, count in _keepers_by_group(end).items()
            if not count
        ]
        # Overrides and the best keeper are promised only after `repair`, so it always runs.
        unsettled = [Breach("all is settled", "", UNSETTLED)] if end.judged else []
        return [*self._about_records(end), *keeperless, *unsettled]

    def breaches_after_repair(self):
        if mishaps := invariants.mishaps(self.scheduler):
            return mishaps
        end = invariants.End(self)
        found = [
            Breach("one keeper a story", f"{group} has {count}")
            for group, count in _keepers_by_group(end).items()
            if count != 1
        ]
        for override in self.cluster.overrides():
            marks = [end.judged[id].marks for id in override.ids if id in end.judged]
            if len(marks) == len(override.ids) and not _holds(override.action, marks):
                found.append(Breach("editors have the last word", str(override)))
        return [*self._about_records(end), *found]

    def _about_records(self, end):
        """Retention is the user's own doing, so what it deleted is nobody's loss."""
        return [*end.fields(), *(() if self.deleted else (*end.verdicts(), *end.stories()))]

    def _rewritten(self, end):
        return invariants.REWRITTEN if any(map(end.was_rewritten, end.given)) else None

    def _edit(self):
        if not self.cluster.has_retention:
            super()._edit()

    def _retain(self):
        self.scheduler.sleep(self.rng.uniform(0.5, 6))
        keepers = [d for d in self.cluster.documents.values() if d.marks.get("duplicate") is False]
        for stored in keepers[:1]:
            self.cluster.call("write", [Change("delete", stored.address, version=stored.version)])
            self.deleted.add(stored.address.id)
            self.network.fired["keeper deleted"] += 1

    def _overrule(self):
        self.scheduler.sleep(self.rng.uniform(1, 8))
        action = self.rng.choice(["separate", "merge", "promote"])
        ids = sorted(id for id, stored in self.cluster.documents.items() if stored.source["text"])
        if len(ids) < 2 or not self.cluster.settings():
            return
        try:
            overrides = self._open(self.plan.exclusive).overrides
            getattr(overrides, action)(*self.rng.sample(ids, 1 if action == "promote" else 2))
        except (StoreError, UsageError, UnsuitableIndexError):
            return  # a lost request, or a document that retention has just deleted
        self.network.fired[action] += 1


def _keepers_by_group(end):
    counts = Counter()
    for stored in end.judged.values():
        counts[stored.marks["group"]] += not stored.marks["duplicate"]
    return counts


def _holds(action, marks):
    if action == "promote":
        return not marks[0]["duplicate"]
    return (marks[0]["group"] == marks[1]["group"]) == (action == "merge")
