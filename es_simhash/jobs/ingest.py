"""Indexes documents, judging each as it comes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Literal

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, none_of, with_ids
from es_simhash.core.format.marks import are_marks
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict, stored_verdict
from es_simhash.errors import InputError, SimhashError, SimhashWarning, UsageError
from es_simhash.jobs.judge import Case, ChangeFor, Judge, Write
from es_simhash.jobs.unrefreshed import Unrefreshed
from es_simhash.pipeline.batches import Batching, Upcoming, signed_items
from es_simhash.pipeline.intake import Item
from es_simhash.stores.protocol import Store

Policy = Literal["tag", "skip"]
_METADATA = ("_id", "_routing", "_index")


def ingest(
    store: Store,
    settings: Settings,
    items: Iterable[Item],
    install: Callable[[], None],
    on_duplicate: Policy,
    batching: Batching,
) -> Generator[Verdict, None, None]:
    """One verdict an item, each given only once the document is safely stored."""
    change_for = partial(_change_for, skips=on_duplicate == "skip")
    with closing(
        judged(store, settings, items, install, batching, change_for, store.write)
    ) as results:
        for item, case in results:
            if case is None or case.marks is None:
                yield item.failure()
            elif case.outcome and case.outcome.error:
                yield item.failure(case.outcome.error)
            else:
                is_skipped = case.outcome is None and case.stored is None
                yield stored_verdict(item.id, case.marks, is_skipped)


def require_policy(on_duplicate: str) -> None:
    if on_duplicate not in ("tag", "skip"):
        raise UsageError(f"on_duplicate is 'tag' or 'skip', not {on_duplicate!r}")


def judged(
    store: Store,
    settings: Settings,
    items: Iterable[Item],
    install: Callable[[], None],
    batching: Batching,
    change_for: ChangeFor,
    write: Write,
    *,
    obeys_index: bool = False,
) -> Generator[tuple[Item, Case | None], None, None]:
    """Each item with its judged case, or None if it has an error.

    With `obeys_index`, a record's `_index` is where it goes. Otherwise that is where it came from.
    """
    rivals = Select(store.target, settings).judged_or_indexed
    judge = Judge(store, settings, rivals, change_for, write)
    has_begun = False
    try:
        with closing(signed_items(items, settings, batching)) as signed_batches:
            for batch, signatures, upcoming in signed_batches:
                if not has_begun:
                    # Not before now, so that input that cannot be read leaves no index behind.
                    install()
                    store.refresh()  # an earlier run may have been killed before it could
                    has_begun = True
                    _warn_of_unseen(store.count(none_of(rivals)))
                yield from _judge_batch(store, judge, batch, signatures, upcoming, obeys_index)
    except BaseException:
        if has_begun:
            with suppress(SimhashError):
                store.refresh(patient=False)
        raise
    if has_begun:
        store.refresh()
    else:
        install()


def _warn_of_unseen(count: int) -> None:
    if count:
        message = f"{count:,} stored documents have no verdict, so their copies will pass as unique"
        warnings.warn(f"{message}; run `backfill` first", SimhashWarning, stacklevel=3)


def _judge_batch(
    store: Store,
    judge: Judge,
    batch: list[Item],
    signatures: Array,
    upcoming: Upcoming,
    obeys_index: bool,
) -> Iterator[tuple[Item, Case | None]]:
    cases = {
        at: case
        for at, item in enumerate(batch)
        if (case := _case(item, store.target, obeys_index))
    }
    with store.transaction():
        _locate(store, judge.unrefreshed, list(cases.values()))
        judge.judge(list(cases.values()), signatures[list(cases)], upcoming)
    return ((item, cases.get(at)) for at, item in enumerate(batch))


def _case(item: Item, target: str, obeys_index: bool) -> Case | None:
    source = dict(item.record.fields)
    _, routing, index = (source.pop(name, None) for name in _METADATA)
    theirs = source.pop(target, None)
    if theirs is not None and not are_marks(theirs):
        item.error = f"its own field {target!r} would be overwritten; rename it, or use --target"
    if item.error:
        return None
    routing = None if routing in (None, "") else str(routing)
    return Case(Address(item.id, index if obeys_index else "", routing), source, item.content)


def _locate(store: Store, unrefreshed: Unrefreshed, cases: list[Case]) -> None:
    """Point each case at the document that it replaces, whichever index behind the name has it."""
    ids = {case.address.id for case in cases}
    holders: defaultdict[str, list[Stored]] = defaultdict(list)
    for stored in unrefreshed.still_current(store.fetch(with_ids(ids)) if ids else ()):
        holders[stored.address.id].append(stored)
    earlier: defaultdict[str, list[Address]] = defaultdict(list)
    for case in cases:
        id, index, routing = case.address
        held = {stored.address: stored for stored in holders.get(id, ())} | unrefreshed.versions(id)
        known = {address for address in (*held, *earlier[id]) if index in ("", address.index)}
        same = {address for address in known if address.routing == routing}
        if not same and routing is None and len(known) == 1:
            same = known  # the record does not say, so the document keeps the routing it has
        case.address = max(same, key=lambda address: address.index, default=case.address)
        case.stored = held.get(case.address)
        if case.address not in earlier[id]:
            earlier[id].append(case.address)


def _change_for(case: Case, marks: Json, skips: bool) -> Change | None:
    stored = case.stored
    if stored is None:
        is_left_out = skips and marks["duplicate"]
        return None if is_left_out else Change("put", case.address, case.source, marks)
    others = {k: v for k, v in stored.source.items() if k not in case.source and are_marks(v)}
    # Other targets' verdicts still hold if none of the user's fields has changed.
    is_same = _same_json({k: v for k, v in stored.source.items() if k not in others}, case.source)
    if is_same and marks is stored.marks:
        return None
    source = case.source | others if is_same else case.source
    return Change("put", stored.address, source, marks, stored.version)


def _same_json(stored: Json, given: Json) -> bool:
    """Stricter than `==`, to which 1, 1.0 and True are all one."""
    try:
        return dumps(loads(dumps(stored))) == dumps(loads(dumps(given)))
    except InputError:
        return False
