"""Finds the near-duplicates among records, with no index at all."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Literal, TypeVar

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.matching.keepers import Link
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.prose import prose_text
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import InputError, UsageError
from es_simhash.files.spool import Spool
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching, item_batches
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, Item, take_in

Keep = Literal["first", "longest"]
T = TypeVar("T")


def dedup(
    documents: Documents,
    *,
    id_field: str = DEFAULT_ID_FIELD,
    keep: Keep = "first",
    against: Documents = (),
    batch_size: int = DEFAULT_BATCH_SIZE,
    workers: int = 1,
    **settings: Any,
) -> Iterator[Verdict]:
    """One verdict a document, in order. `settings` are those that `Index` takes.

    `keep` says which copy of a story is the keeper. A copy of anything in `against` is a duplicate.
    """
    job = Dedup(resolve(chosen_settings(**settings)), id_field, Batching(batch_size, workers))
    return (verdict for _, verdict in job.run(documents, keep, against))


class Dedup:
    """Every record is a document of its own here, even if its id repeats: none replaces another."""

    def __init__(self, settings: Settings, id_field: str, batching: Batching) -> None:
        if settings.prefer:
            raise UsageError("prefer is for an index; here, use keep='longest' or sort the input")
        self._settings = settings
        self._id_field = id_field
        self._batching = batching

    def run(
        self, documents: Documents, keep: Keep = "first", against: Documents = ()
    ) -> Iterator[tuple[Item, Verdict]]:
        if keep not in ("first", "longest"):
            raise UsageError(f"keep is 'first' or 'longest', not {keep!r}")
        references, items = (
            take_in(d, self._settings, self._id_field) for d in (against, documents)
        )
        with ExitStack() as stack:
            texts = stack.enter_context(Spool[str]()) if self._settings.match else None
            self._index = MemoryIndex(self._settings.rule, texts)
            self._hold(references)
            verdicts = self._in_order(items) if keep == "first" else self._longest_first(items)
            return _then_closing(verdicts, stack.pop_all())

    def _batches(self, items: Iterable[Item]) -> Iterator[tuple[list[Item], Array]]:
        return item_batches(items, self._settings, self._batching)

    def _hold(self, references: Iterable[Item]) -> None:
        """Make keepers of them all, since a copy of any one is to go."""
        held: set[int] = set()
        for batch, signatures in self._batches(references):
            if broken := next((item for item in batch if item.error), None):
                raise InputError(f"{broken.failure().error}; its copies would go unnoticed")
            firsts = []
            for position, item in enumerate(batch):
                content = item.content
                key = hash((content.digest, content.scope, content.time))
                if key not in held:
                    held.add(key)
                    firsts.append(position)
            self._index.add_keepers(
                [batch[at].id for at in firsts],
                signatures[firsts],
                _texts(batch[at] for at in firsts),
            )

    def _in_order(self, items: Iterable[Item]) -> Iterator[tuple[Item, Verdict]]:
        for batch, signatures in self._batches(items):
            links = self._index.judge([item.id for item in batch], signatures, _texts(batch))
            yield from _verdicts(batch, signatures, links)

    def _longest_first(self, items: Iterable[Item]) -> Iterator[tuple[Item, Verdict]]:
        """The records wait in a temporary file, to come out in their own order."""
        readable = prose_text if self._settings.reads_prose else visible_text
        ids: list[str] = []
        lengths: list[int] = []
        signatures = signatures_of([], self._settings)
        reads_texts = self._settings.rule.reads_texts
        with Spool[list[Item]]() as spool, Spool[str]() as texts:
            for batch, some in self._batches(items):
                spool.append(batch)
                for text in _texts(batch) if reads_texts else ():
                    texts.append(text)
                signatures.resize(len(ids) + len(batch), refcheck=False)
                signatures[len(ids) :] = some
                ids += [item.id for item in batch]
                lengths += [len(" ".join(readable(item.content.text).split())) for item in batch]

            links: list[Link | None] = [None] * len(ids)
            order = np.argsort(np.negative(lengths), kind="stable")
            for start in range(0, len(order), DEFAULT_BATCH_SIZE):
                positions = order[start : start + DEFAULT_BATCH_SIZE].tolist()
                its_texts = [texts[at] for at in positions] if reads_texts else []
                judged = self._index.judge(
                    [ids[at] for at in positions], signatures[positions], its_texts
                )
                for position, link in zip(positions, judged, strict=True):
                    links[position] = link

            done = 0
            for batch in spool:
                span = slice(done, done := done + len(batch))
                yield from _verdicts(batch, signatures[span], links[span])


def _texts(items: Iterable[Item]) -> list[str]:
    return [item.content.text for item in items]


def _then_closing(verdicts: Iterator[T], resources: ExitStack) -> Iterator[T]:
    with resources:
        yield from verdicts


def _verdicts(
    batch: list[Item], signatures: Array, links: list[Link | None]
) -> Iterator[tuple[Item, Verdict]]:
    has_text = signatures["has_fingerprint"].tolist()
    for item, link, is_text in zip(batch, links, has_text, strict=True):
        if item.error:
            yield item, item.failure()
        elif link:
            yield (
                item,
                Verdict(item.id, "duplicate", link.keeper.id, *link[1:4], relation=link.relation),
            )
        else:
            yield item, Verdict(item.id, "unique" if is_text else "no_text")
