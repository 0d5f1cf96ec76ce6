"""What the jobs that go over a whole index have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from es_simhash.core.documents import Change, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import StoreError
from es_simhash.jobs.rereading import in_batches, reread
from es_simhash.pipeline.batches import batched
from es_simhash.stores.protocol import Order, Store
from es_simhash.stores.retry import repeat_if_stale

OnProgress = Callable[[int, int], None]
"""Called with how many documents are done, and how many there are."""


class Written(NamedTuple):
    applied: int
    lost: int
    """To another writer."""


@dataclass(frozen=True)
class Selection:
    """The stored documents that a job is about, and the order in which copies count as first."""

    query: Json | None = None
    order: Sequence[Order] = ()


@dataclass(frozen=True)
class Listeners:
    on_verdict: Callable[[Verdict], None] | None = None
    on_progress: OnProgress | None = None
    on_phase: Callable[[str], None] | None = None

    def enter(self, phase: str) -> None:
        if self.on_phase:
            self.on_phase(phase)


def pages(
    store: Store,
    where: Json,
    fields: Sequence[str] | None,
    order: Sequence[Order] = (),
    on_progress: OnProgress | None = None,
) -> Iterator[list[Stored]]:
    """The documents as of the last refresh, a batch at a time."""
    done, total = 0, store.count(where) if on_progress else 0
    with closing(store.scan(where, [], order)) as documents:
        for page in batched(documents):
            yield from read_page(store, page, fields)
            done += len(page)
            if on_progress:
                on_progress(done, max(done, total))


def read_page(
    store: Store, page: list[Stored], fields: Sequence[str] | None
) -> Iterator[list[Stored]]:
    """Adds the fields to the marks, as a scan cannot shrink its pages for large documents."""
    if fields is None or fields:
        yield from in_batches(_with_sources(store, page))
    elif page:
        yield page


def _with_sources(store: Store, page: list[Stored]) -> Iterator[Stored]:
    """Leaves out any that has been deleted, replaced or judged anew since the scan."""
    for scanned, now in zip(page, reread(store, [d.address for d in page]), strict=True):
        if now and now.marks == scanned.marks:
            yield now


def repeat_or_fail(one_pass: Callable[[], bool]) -> None:
    """A pass returns False if any of its changes lost to another writer."""
    if not repeat_if_stale(one_pass, until=bool):
        raise StoreError(
            "other writers kept changing the documents; run this again when it is quieter"
        )


def write_in_passes(one_pass: Callable[[], Iterable[Written]]) -> int:
    """Go round again while any change lost to another writer. Returns how many were applied."""
    applied = 0

    def write_pass() -> bool:
        nonlocal applied
        is_whole = True
        for written in one_pass():
            applied += written.applied
            is_whole &= not written.lost
        return is_whole

    repeat_or_fail(write_pass)
    return applied


def write_all(store: Store, changes: Sequence[Change]) -> Written:
    """Any failure but a conflict raises."""
    outcomes = store.write(changes)
    for outcome in outcomes:
        if outcome.error and not outcome.is_conflict:
            raise StoreError(
                f"document {outcome.address.id!r} cannot be updated: {outcome.error}; "
                "mend or delete it, then run this again"
            )
    lost = sum(outcome.is_conflict for outcome in outcomes)
    return Written(len(outcomes) - lost, lost)
