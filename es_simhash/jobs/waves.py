"""Spreads one pass of a backfill over workers, with the verdicts that one process would give.

The documents go in order, a wave at a time. Workers fingerprint a wave, and we deal it out so that
all that match each other are in one share. A verdict then depends only on earlier waves and on its
own share, so the shares are judged at the same time, and each document is written once.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Version
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.independence import independent_sets, shared_out
from es_simhash.core.matching.table import Pairs
from es_simhash.core.settings import Settings
from es_simhash.errors import IncompleteSearchError
from es_simhash.jobs.in_place import InPlace
from es_simhash.jobs.scanning import Listeners
from es_simhash.jobs.shares import Share, fingerprint_share, judge_share, stories_met
from es_simhash.pipeline.pipeline import Pipeline, Results
from es_simhash.pipeline.settling import Result
from es_simhash.pipeline.workers import Workers
from es_simhash.stores.protocol import Order

SHARE = 4000
"""Enough documents that a task's own requests hardly count."""
_LARGEST_WAVE = 100_000
"""It bounds our memory, whatever the number of workers."""
_PACED_WAVE_SECONDS = 30


@dataclass
class Waves:
    pipeline: Pipeline
    settings: Settings
    workers: Workers
    in_place: InPlace
    listeners: Listeners
    failed: Mapping[Address, Version | None]
    """These are left out, unless they have changed."""

    def judge(
        self, where: Json, order: Sequence[Order], on_share: Callable[[int], None]
    ) -> Results:
        """The results of each wave, in order. `on_share` hears how many of the wave are done."""
        store, number = self.pipeline.store, 0
        with closing(store.addresses(where, order, self._size)) as addresses:
            fingerprinting = self._start_fingerprinting(where, addresses)
            while fingerprinting:
                number += 1
                self.listeners.enter(f"fingerprinting wave {number}")
                wave = self._without_failed(Share.joined(list(fingerprinting)))
                if number == 1:
                    self.pipeline.install(self.settings)  # an index may have joined the name
                else:
                    self.pipeline.refresh()
                self.listeners.enter(f"judging wave {number}")
                shares, judging = self._deal(wave)
                try:  # workers that finish early go on to the next wave
                    fingerprinting = self._start_fingerprinting(where, addresses)
                except IncompleteSearchError:
                    yield _in_order(shares, judging, on_share)
                    raise
                yield _in_order(shares, judging, on_share)

    @property
    def _size(self) -> int:
        paced = _PACED_WAVE_SECONDS * (self.in_place.rate or math.inf)
        return math.ceil(min(self.workers.shares * SHARE, _LARGEST_WAVE, paced))

    def _start_fingerprinting(
        self, where: Json, addresses: Iterator[Address]
    ) -> Iterator[Share] | None:
        if not (wave := list(islice(addresses, self._size))):
            return None
        return self.workers.map(
            partial(fingerprint_share, where, wave[part]) for part in self._parts(len(wave))
        )

    def _parts(self, count: int) -> list[slice]:
        step = math.ceil(count / self.workers.shares) or 1
        return [slice(start, start + step) for start in range(0, count, step)]

    def _without_failed(self, wave: Share) -> Share:
        if not self.failed:
            return wave
        seen = zip(wave.addresses, map(tuple, wave.versions.tolist()), strict=True)
        return wave.only(np.flatnonzero([self.failed.get(a) != version for a, version in seen]))

    def _deal(self, wave: Share) -> tuple[list[Array], Iterator[list[Result]]]:
        """The rows of each share, and their results to come."""
        ties = self._in_one_story(wave) if self.settings.prefer else None
        sets = independent_sets(wave.signatures, self.settings.rule, ties)
        overrides = self.pipeline.store.overrides()
        named = [row for row, address in enumerate(wave.addresses) if overrides.on(address.id)]
        is_overruled = np.isin(sets, sets[named])
        free, overruled = np.flatnonzero(~is_overruled), np.flatnonzero(is_overruled)
        shares = [free[rows] for rows in shared_out(sets[free], self.workers.shares)]
        judging = self._start_judging([wave.only(rows) for rows in shares])
        if not named:
            return shares, judging
        return [*shares, overruled], chain(judging, self._judge_alone(wave.only(overruled)))

    def _judge_alone(self, share: Share) -> Iterator[list[Result]]:
        """An override can move any story, so this share waits until the others are done."""
        self.pipeline.refresh()
        yield from self._start_judging([share])

    def _in_one_story(self, wave: Share) -> Pairs:
        """A takeover changes a stored story, so all that meet one story must be in one share."""
        parts = self._parts(len(wave.addresses))
        tasks = (partial(stories_met, wave.signatures[part]) for part in parts)
        firsts: dict[str, int] = {}
        ties = [
            (part.start + row, firsts.setdefault(group, part.start + row))
            for part, met in zip(parts, self.workers.map(tasks), strict=True)
            for row, group in met
        ]
        left, right = np.array(ties, np.intp).reshape(-1, 2).T
        return left, right

    def _start_judging(self, shares: list[Share]) -> Iterator[list[Result]]:
        """Under a rate, only so many tasks run at once, and each keeps to its part of it."""
        rate, groups = self.in_place.rate, self.in_place.groups
        at_once = min(self.workers.count, len(shares)) if rate else len(shares)
        batching = replace(self.in_place.batching, workers=1)

        def task(share: Share) -> Callable[[Pipeline, Settings], list[Result]]:
            its_groups = {a: groups[a] for a in share.addresses if a in groups} if groups else {}
            return partial(
                judge_share, InPlace(batching, rate and rate / at_once, its_groups), share
            )

        return self.workers.map(map(task, shares), at_once)


def _in_order(
    shares: list[Array], judging: Iterator[list[Result]], on_share: Callable[[int], None]
) -> list[Result]:
    by_row: dict[int, Result] = {}
    for rows, results in zip(shares, judging, strict=True):
        by_row.update(zip(rows.tolist(), results, strict=True))
        on_share(len(by_row))
    return [by_row[row] for row in range(len(by_row))]
