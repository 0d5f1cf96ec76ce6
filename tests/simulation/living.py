"""Schedules with takeovers, an editor, other programs and a follower beside the writers.

No `repair` follows, and no breach has an excuse.
"""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

from es_simhash import StoreError, UnsuitableIndexError, UsageError
from es_simhash.core.documents import Change
from tests.simulation import invariants
from tests.simulation.invariants import Breach
from tests.simulation.plan import THRESHOLD_RULE, draw
from tests.simulation.scheduler import Process
from tests.simulation.simulation import World
from tests.texts import story

MENDED_WITHIN = 60
"""Seconds after the last write by anyone else."""


def draw_living(seed, settings=None):
    prefer = random.Random(seed).choice([{"prefer": "views:desc"}, {"prefer": "longest"}, {}, {}])
    return replace(draw(seed), settings=(settings or THRESHOLD_RULE) | prefer)


class LivingWorld(World):
    def write(self):
        self.deleted, self.rewritten = set(), {}
        self.cluster.has_retention = self.rng.random() < 0.4
        self._calm_since = None
        for work, chance in ((self._retain, 0.5), (self._rewrite, 0.3), (self._overrule, 0.6)):
            if self.rng.random() < chance:
                self._beside(work)
        self._start_follower()
        super().write()

    def breaches(self):
        if mishaps := invariants.mishaps(self.scheduler):
            return mishaps
        end = invariants.End(self)
        for id, source in self.rewritten.items():
            end.given[id].append(source)
        found = [*end.fields(), *end.orphans(), *self._groups(end), *self._overrides(end)]
        found += (breach for breach in end.double_keepers() if not self._is_decided(breach, end))
        if not (self.deleted or self.rewritten):  # those are the user's doing, and nobody's loss
            found += [*end.verdicts(), *end.stories()]
        return [breach._replace(excuse=None) for breach in found]

    def _groups(self, end):
        keepers = Counter()
        for id, stored in end.documents.items():
            if id not in end.judged or not end.is_as_judged(stored):
                yield Breach("every verdict is of the present text", id)
            else:
                keepers[stored.marks["group"]] += not stored.marks["duplicate"]
        for group, count in keepers.items():
            if count != 1:
                yield Breach("one keeper a story", f"{group} has {count}")

    def _overrides(self, end):
        for override in self.cluster.overrides():
            marks = [end.judged[id].marks for id in override.ids if id in end.judged]
            if len(marks) == len(override.ids) and not _holds(override.action, marks):
                yield Breach("editors have the last word", str(override))

    def _is_decided(self, breach, end):
        """Two keepers may match if an editor separated their stories."""
        groups = {end.judged[id].marks["group"] for id in breach.detail.split(" and ")}
        for override in self.cluster.overrides():
            now = {end.judged[id].marks["group"] for id in override.ids if id in end.judged}
            if override.action == "separate" and groups <= {*now, *override.groups}:
                return True
        return False

    def _beside(self, work):
        def run():
            try:
                work()
            finally:
                self.at_work -= 1

        self.at_work += 1
        self.scheduler.spawn(run, Process(work.__name__.strip("_")))

    def _start_follower(self):
        """It is started again whenever it fails or is killed, as a supervisor would."""
        process, stop = Process("follower"), SimpleNamespace(wait=self._is_time_to_stop)

        def follow():
            has_stopped, index = False, self._open(self.plan.exclusive)
            try:
                self.scheduler.sleep(2)
                with (
                    suppress(StoreError, UnsuitableIndexError),
                    index,
                ):
                    if self.cluster.settings() or not self.at_work:  # all writers may have died
                        index.backfill(follow=4, stop=stop)
                    has_stopped = self._is_time_to_stop(0)
            finally:
                if not (has_stopped or self.scheduler.got_stuck or self.scheduler.crashes):
                    self._start_follower()

        self.scheduler.spawn(follow, process)

    def _is_time_to_stop(self, interval):
        self.scheduler.sleep(interval)
        if self.at_work:
            return False
        self.network.calm()
        self._calm_since = self._calm_since or self.scheduler.now
        return self.scheduler.now - self._calm_since >= MENDED_WITHIN - interval

    def _edit(self):
        pass

    def _pick(self, is_wanted):
        self.scheduler.sleep(self.rng.uniform(0.5, 12))
        found = [stored for _, stored in sorted(self.cluster.documents.items()) if stored.marks]
        named = {id for override in self.cluster.overrides() for id in override.ids}
        found = [d for d in found if d.address.id in named] or list(filter(is_wanted, found))
        return self.rng.choice(found) if found else None

    def _retain(self):
        """Deletes a keeper, or a document that an override names."""
        if stored := self._pick(lambda stored: stored.marks.is_keeper):
            self.cluster.call("write", [Change("delete", stored.address, version=stored.version)])
            self.deleted.add(stored.address.id)
            self.network.fired["deleted"] += 1

    def _rewrite(self):
        """Gives a document another text, and leaves its marks."""
        if stored := self._pick(lambda stored: True):
            text = self.rng.choice([story(8), f"{stored.source['text']} indeed"])
            self.rewritten[stored.address.id] = source = stored.source | {"text": text}
            change = Change("put", stored.address, source, stored.marks, stored.version)
            self.cluster.call("write", [change])
            self.network.fired["rewritten in place"] += 1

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


def _holds(action, marks):
    if action == "promote":
        return not marks[0]["duplicate"]
    return (marks[0]["group"] == marks[1]["group"]) == (action == "merge")
