"""Runs one schedule, and says what it found."""

import random
import warnings
from collections import Counter
from dataclasses import dataclass
from unittest.mock import patch

from es_simhash import Index, SimhashWarning, StoreError
from es_simhash.core.documents import Address, Change
from tests.simulation import invariants, jobs
from tests.simulation.cluster import INDEX, Cluster
from tests.simulation.network import Network
from tests.simulation.scheduler import Process, Scheduler
from tests.simulation.stand_ins import standing_in
from tests.simulation.store import ModelStore


@dataclass
class Report:
    broken: list
    """Breaches of what the product promises."""
    mended: list
    """Breaches that it leaves to `repair`, and that `repair` then mended."""
    fired: Counter
    log: list


def simulate(plan, kind=None):
    world = (kind or World)(plan)
    with (
        standing_in(world.scheduler, world.rng, plan.constants),
        patch("es_simhash.index._store_opener", lambda store, *_: lambda: store),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", SimhashWarning)
        world.write()
        found = world.breaches()
        broken = [breach for breach in found if not breach.excuse]
        if found and not broken:
            world.repair()
            broken = world.breaches_after_repair()
    return Report(broken, [] if broken else found, +world.network.fired, world.cluster.log)


class World:
    def __init__(self, plan):
        self.plan = plan
        self.rng = random.Random(plan.seed)
        self.scheduler = Scheduler(self.rng)
        self.cluster = Cluster(plan.shards, self.scheduler)
        self.network = Network(self.scheduler, self.rng, self.cluster, plan.weather)
        self.attempts = []
        self.at_work = 0
        self.writers = []
        self.edits = {}
        """The latest fields of each document that the user's own program changed."""

    def write(self):
        if old := self.plan.old_documents:
            self.cluster.call("write", [Change("put", Address(d["id"]), d) for d in old])
            self.scheduler.spawn(self._edit, Process("editor"))
        for number, its_jobs in enumerate(self.plan.writers):
            self._start(f"writer {number}", its_jobs)
        self.scheduler.run()

    def breaches(self):
        return invariants.breaches(self)

    def breaches_after_repair(self):
        return invariants.breaches_after_repair(self)

    def repair(self):
        self.network.calm()
        self.scheduler.spawn(lambda: self._open(exclusive=False).repair(), Process("repair"))
        self.scheduler.run()

    def _open(self, exclusive):
        store = ModelStore(self.network, self.cluster, exclusive)
        return Index(store, INDEX, **self.plan.settings)

    def _start(self, name, its_jobs):
        """A killed writer is sometimes started again, with all of its work."""
        process, index = Process(name), self._open(self.plan.exclusive)
        running = list(its_jobs)
        self.writers.append(process)

        def work(job):
            try:
                self._work(index, job)
                if running == [job]:
                    index.close()
            finally:
                running.remove(job)
                may_restart = process.is_killed and not running and not self.scheduler.got_stuck
                if may_restart and self.rng.random() < 0.5:
                    self._start(name, its_jobs)
                self.at_work -= 1

        for job in its_jobs:
            self.at_work += 1
            self.scheduler.spawn(lambda job=job: work(job), process)

    def _work(self, index, job):
        """After an error the user runs the job again, on the same `Index`."""
        self.scheduler.sleep(job.delay)
        for _ in range(2):
            self.attempts.append(attempt := jobs.Attempt(job))
            try:
                getattr(jobs, job.kind)(index, job, attempt.verdicts.append, self.scheduler.sleep)
            except StoreError as error:
                if str(error) != "no reply":
                    raise
            else:
                attempt.is_complete = True
                return

    def _edit(self):
        """The user's own program counts views, on documents that no record replaces."""
        for _ in range(2):
            self.scheduler.sleep(self.rng.uniform(0, 4))
            stored = self.cluster.documents[self.rng.choice(self.plan.old_documents[1:])["id"]]
            source = stored.source | {"views": self.rng.randrange(100, 200)}
            change = Change("put", stored.address, source, stored.marks, stored.version)
            self.cluster.call("write", [change])
            id = stored.address.id
            before = self.edits.get(id) or next(d for d in self.plan.old_documents if d["id"] == id)
            self.edits[id] = before | {"views": source["views"]}
