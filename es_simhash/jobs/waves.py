"""Spreads one pass of a backfill over workers, with the verdicts that one process would give.

The documents go in order, a wave at a time. Workers fingerprint a wave, and we deal it out so that
all that match each other are in one share. A verdict then depends only on earlier waves and on its
own share, so the shares are judged at the same time, and each document is written once.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from es_simhash.core.documents import Address, Version
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.independence import independent_sets, shared_out
from es_simhash.core.matching.table import Pairs
from es_simhash.errors import IncompleteSearchError
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.shares import (
    Notable,
    Share,
    fingerprint_share,
    judge_share,
    results_of,
    stories_met,
)
from es_simhash.jobs.sweeping import Sweep
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.pipeline import Results
from es_simhash.pipeline.workers import Task, Workers

SHARE = 4000
"""Enough documents that a task's own requests hardly count."""
_LARGEST_WAVE = 100_000
"""It bounds our memory, whatever the number of workers."""
_PACED_WAVE_SECONDS = 30

Judging = Iterator[tuple[Share, Notable]]


@dataclass
class Waves:
    sweep: Sweep
    workers: Workers
    in_place: InPlace
    failed: Mapping[Address, Version | None]
    """These are left out, unless they have changed."""
    on_share: Callable[[int], None]
    """Hears how many documents of the present wave are done."""

    def __post_init__(self) -> None:
        self._pipeline, self._settings = self.sweep.pipeline, self.sweep.settings

    def judge(self, where: Json) -> Results:
        """The results of each wave, in order."""
        store, number = self._pipeline.store, 0
        self.on_share(0)  # which shows the total, long before the first share is done
        with closing(store.addresses(where, self.sweep.selection.order, self._size)) as addresses:
            fingerprinting = self._start_fingerprinting(where, addresses)
            while fingerprinting:
                number += 1
                self.sweep.listeners.enter(f"fingerprinting wave {number}")
                wave = self._without_failed(Share.joined(list(fingerprinting)))
                if number == 1:
                    self._pipeline.view.install(self._settings)  # an index may have joined the name
                else:
                    self._pipeline.view.refresh()
                self.sweep.listeners.enter(f"judging wave {number}")
                judging = self._deal(wave)
                try:  # workers that finish early go on to the next wave
                    fingerprinting = self._start_fingerprinting(where, addresses)
                except IncompleteSearchError:
                    yield self._gather(wave, judging)
                    raise
                yield self._gather(wave, judging)

    @property
    def _size(self) -> int:
        paced = _PACED_WAVE_SECONDS * (self.in_place.rate or math.inf)
        return math.ceil(min(self.workers.shares * SHARE, _LARGEST_WAVE, paced))

    def _start_fingerprinting(
        self, where: Json, addresses: Iterator[Address]
    ) -> Iterator[Share] | None:
        if not (wave := list(islice(addresses, self._size))):
            return None
        tasks = (partial(fingerprint_share, where, wave[part]) for part in self._parts(len(wave)))
        return self.workers.map(tasks, writes=False)

    def _parts(self, count: int) -> list[slice]:
        step = math.ceil(count / self.workers.shares) or 1
        return [slice(start, start + step) for start in range(0, count, step)]

    def _without_failed(self, wave: Share) -> Share:
        if not self.failed:
            return wave
        seen = zip(wave.addresses, map(tuple, wave.versions.tolist()), strict=True)
        return wave.only(np.flatnonzero([self.failed.get(a) != version for a, version in seen]))

    def _deal(self, wave: Share) -> Judging:
        ties = self._in_one_story(wave) if self._settings.prefer else None
        sets = independent_sets(wave.signatures, self._settings.rule, ties)
        ids = self._pipeline.store.overrides().ids
        named = [row for row, address in enumerate(wave.addresses) if address.id in ids]
        is_overruled = np.isin(sets, sets[named])
        free, overruled = np.flatnonzero(~is_overruled), np.flatnonzero(is_overruled)
        shares = [wave.only(free[rows]) for rows in shared_out(sets[free], self.workers.shares)]
        last = self._judge_alone(wave.only(overruled)) if named else ()
        return chain(self._start_judging(shares), last)

    def _judge_alone(self, share: Share) -> Judging:
        """An override can move any story, so this share waits until the others are done."""
        self._pipeline.view.refresh()
        yield from self._start_judging([share])

    def _in_one_story(self, wave: Share) -> Pairs:
        """A takeover changes a stored story, so all that meet one story must be in one share."""
        parts = self._parts(len(wave.addresses))
        tasks = (partial(stories_met, wave.signatures[part]) for part in parts)
        firsts: dict[str, int] = {}
        ties = [
            (part.start + row, firsts.setdefault(group, part.start + row))
            for part, met in zip(parts, self.workers.map(tasks, writes=False), strict=True)
            for row, group in met
        ]
        left, right = np.array(ties, np.intp).reshape(-1, 2).T
        return left, right

    def _start_judging(self, shares: list[Share]) -> Judging:
        """Under a rate, only so many tasks run at once, and each keeps to its part of it."""
        rate = self.in_place.rate
        at_once = min(self.workers.count, len(shares)) if rate else len(shares)
        batching = replace(self.in_place.batching, workers=1)

        def task(share: Share) -> Task[Notable]:
            return partial(judge_share, InPlace(batching, rate and rate / at_once), share)

        return zip(shares, self.workers.map(map(task, shares), at_once), strict=True)

    def _gather(self, wave: Share, judging: Judging) -> list[Result]:
        notable: Notable = {}
        done = 0
        for share, its_notable in judging:
            notable |= its_notable
            self.on_share(done := done + len(share.addresses))
        return results_of(wave.addresses, notable)
