"""The tasks of a spread backfill. Each runs on a worker, for one share of a wave."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, read_content, signatures_of
from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.filters import Select, all_of, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.marks import Marks
from es_simhash.core.matching.independence import independent_sets
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict, failed_verdict
from es_simhash.errors import InputError
from es_simhash.jobs.in_place import InPlace
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.pipeline.pipeline import Pipeline

Notable = dict[Address, Result]
"""The results that a worker sends back. Nine in ten are simply unique, and need not travel."""


@dataclass(frozen=True)
class Share:
    """Documents in order, without their texts. Each has a row in every array."""

    addresses: list[Address]
    versions: Array
    sizes: Array
    signatures: Array

    @classmethod
    def joined(cls, shares: Sequence["Share"]) -> "Share":
        arrays = zip(*((s.versions, s.sizes, s.signatures) for s in shares), strict=True)
        return cls([a for share in shares for a in share.addresses], *map(np.concatenate, arrays))

    def only(self, rows: Array) -> "Share":
        addresses = [self.addresses[row] for row in rows.tolist()]
        return Share(addresses, self.versions[rows], self.sizes[rows], self.signatures[rows])


def fingerprint_share(
    where: Json, addresses: list[Address], pipeline: Pipeline, settings: Settings
) -> Share:
    """Those of the documents that are still there and still wanted."""
    store, rows = pipeline.store, {address: row for row, address in enumerate(addresses)}
    where = all_of(where, with_ids({address.id for address in addresses}))
    blank = signatures_of([], settings)
    versions, sizes = np.zeros((len(rows), 2), np.int64), np.full(len(rows), -1)
    signatures = np.zeros(len(rows), blank.dtype)
    with closing(store.scan(where, settings.source_fields, page_size=len(rows))) as scan:
        ours = ((one, weight(one.source)) for one in scan if one.address in rows)
        for batch in batched(ours, DEFAULT_BATCH_SIZE, itemgetter(1)):
            at = [rows[stored.address] for stored, _ in batch]
            versions[at] = np.array([stored.version for stored, _ in batch])
            sizes[at] = [size for _, size in batch]
            signatures[at] = signatures_of([_content(one, settings) for one, _ in batch], settings)
    return Share(addresses, versions, sizes, signatures).only(np.flatnonzero(sizes >= 0))


def _content(stored: Stored, settings: Settings) -> Content:
    try:
        return read_content(stored.source, settings)
    except InputError:  # which is reported when it is judged
        return Content()


def stories_met(signatures: Array, pipeline: Pipeline, settings: Settings) -> list[tuple[int, str]]:
    """Pairs of a document's row and a stored story that it may join, or take over."""
    store, met = pipeline.store, set()
    judged = Select(store.target, settings).judged
    read = settings.rule.signatures_from
    for start in range(0, len(signatures), DEFAULT_BATCH_SIZE):
        some = signatures[start : start + DEFAULT_BATCH_SIZE]
        searchable = some[some["has_fingerprint"]]
        found = [stored.marks for stored in store.candidates(searchable, settings.rule, judged)]
        # A set is named after its first row, so one that has any of ours is named after ours.
        sets = independent_sets(np.concatenate([some, read(found)]), settings.rule)[len(some) :]
        for first, marks in zip(sets.tolist(), found, strict=True):
            if first < len(some):
                met.add((start + first, marks.group))
    return list(met)


def judge_share(in_place: InPlace, share: Share, pipeline: Pipeline, settings: Settings) -> Notable:
    """No other share holds a match of any of these documents."""
    rows = {address: row for row, address in enumerate(share.addresses)}
    results: Notable = {}

    def unchanged() -> Iterator[Stored]:
        sizes, versions = share.sizes.tolist(), list(map(tuple, share.versions.tolist()))
        for some in batched(share.addresses, DEFAULT_BATCH_SIZE, lambda a: sizes[rows[a]]):
            found = pipeline.store.get(some, settings.source_fields)
            changed = {
                address: _result_of_changed(address, now, settings)
                for address, now in zip(some, found, strict=True)
                if not now or now.version != versions[rows[address]]
            }
            results.update(changed)
            if any(not result.is_conflict for result in changed.values()):
                pipeline.view.refresh()  # the rest must see these keepers
            yield from (now for now in found if now and now.address not in changed)

    def known(documents: list[Document]) -> Array:
        return share.signatures[[rows[document.address] for document in documents]]

    pipeline.view.assume_refreshed()
    for batch in in_place.judge(pipeline, settings, unchanged(), known=known):
        notable = (r for r in batch if r.verdict.status != "unique")
        results.update((r.address, replace(r, marks=Marks(), before=Marks())) for r in notable)
    return results


def results_of(addresses: list[Address], notable: Notable) -> list[Result]:
    return [notable.get(a) or Result(Verdict(a.id, "unique"), a) for a in addresses]


def _result_of_changed(address: Address, now: Stored | None, settings: Settings) -> Result:
    """An earlier run of this task has judged it. Or else it may now match another share."""
    if now and now.marks.stamp == settings.stamp:
        return Result(now.marks.verdict(address.id), address)
    return Result(failed_verdict(address.id, "it was changed"), address, is_conflict=True)
