"""Finds the near-duplicates among records, with no index at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.matching.entries import Link
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.removal import GroupMember, Present, Removal, require_remove, text_to_prove
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.prose import prose_text
from es_simhash.core.titles import tell_apart, unread_title, warn_of_titles
from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.errors import InputError, UsageError
from es_simhash.files.spool import Spool
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching, item_batches
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, Item, take_in
from es_simhash.pipeline.threads import local_workers

Keep = Literal["first", "longest"]
T = TypeVar("T")


class _Judged(NamedTuple):
    link: Link | None
    covered_by: str | None = None


def dedup(
    documents: Documents,
    *,
    id_field: str = DEFAULT_ID_FIELD,
    keep: Keep = "first",
    against: Documents = (),
    remove: Remove | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    workers: int = 1,
    **settings: Any,
) -> Iterator[Verdict]:
    """One verdict a document, in order. `settings` are those that `Index` takes.

    `keep` says which copy of a story is the keeper. A copy of anything in `against` is a duplicate.
    With `remove`, the verdicts of the duplicates to leave out are `skipped`, as by `dedup -o`.
    """
    resolved = resolve(chosen_settings(**settings))
    job = Dedup(resolved, id_field, Batching(batch_size, workers), remove)
    return (verdict for _, verdict in job.run(documents, keep, against))


class Dedup:
    """Every record is a document of its own here, even if its id repeats: none replaces another."""

    def __init__(
        self, settings: Settings, id_field: str, batching: Batching, remove: Remove | None = None
    ) -> None:
        if settings.prefer:
            raise UsageError("prefer is for an index; here, use keep='longest' or sort the input")
        self._settings = settings
        self._id_field = id_field
        self._batching = batching
        if remove is not None:
            require_remove(remove)
        self._remove = remove
        self._removal = Removal(settings)
        self._needs_texts = settings.rule.reads_texts or remove is not None
        self._references = self._judged = 0
        self._has_warned = False

    def run(
        self, documents: Documents, keep: Keep = "first", against: Documents = ()
    ) -> Iterator[tuple[Item, Verdict]]:
        if keep not in ("first", "longest"):
            raise UsageError(f"keep is 'first' or 'longest', not {keep!r}")
        references, items = (
            take_in(d, self._settings, self._id_field) for d in (against, documents)
        )
        with ExitStack() as stack:
            self._spool = stack.enter_context(Spool[str]())
            self._titles: dict[int, str] = {}
            rule, processes = self._settings.rule, self._batching.processes
            self._workers = stack.enter_context(local_workers(processes))
            self._index = MemoryIndex(
                rule.helped_by(self._workers) if processes > 1 else rule, self._spool
            )
            self._hold(references)
            verdicts = self._in_order(items) if keep == "first" else self._longest_first(items)
            return _then_closing(verdicts, stack.pop_all())

    def _batches(self, items: Iterable[Item]) -> Iterator[tuple[list[Item], Array]]:
        return item_batches(items, self._settings, self._batching, self._workers)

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
                self._texts(batch[at] for at in firsts) if self._needs_texts else (),
            )
            self._note_titles(self._titles_of(batch[at] for at in firsts))
            self._references = self._judged = self._judged + len(firsts)

    def _in_order(self, items: Iterable[Item]) -> Iterator[tuple[Item, Verdict]]:
        for batch, signatures in self._batches(items):
            ids, titles = [item.id for item in batch], self._titles_of(batch)
            judged = self._judge(ids, signatures, self._texts(batch), titles)
            yield from _verdicts(batch, signatures, judged)

    def _longest_first(self, items: Iterable[Item]) -> Iterator[tuple[Item, Verdict]]:
        """The records wait in a temporary file, to come out in their own order."""
        readable = prose_text if self._settings.reads_prose else visible_text
        ids: list[str] = []
        titles: list[str] = []
        lengths: list[int] = []
        signatures = signatures_of([], self._settings)
        with Spool[list[Item]]() as spool, Spool[str]() as texts:
            for batch, some in self._batches(items):
                spool.append(batch)
                for text in self._texts(batch):
                    texts.append(text)
                signatures.resize(len(ids) + len(batch), refcheck=False)
                signatures[len(ids) :] = some
                ids += [item.id for item in batch]
                titles += self._titles_of(batch)
                lengths += [len(" ".join(readable(item.content.text).split())) for item in batch]

            results = [_Judged(None)] * len(ids)
            order = np.argsort(np.negative(lengths), kind="stable")
            for start in range(0, len(order), DEFAULT_BATCH_SIZE):
                positions = order[start : start + DEFAULT_BATCH_SIZE].tolist()
                its_texts = [texts[at] for at in positions]
                judged = self._judge(
                    [ids[at] for at in positions],
                    signatures[positions],
                    its_texts,
                    [titles[at] for at in positions],
                )
                for position, result in zip(positions, judged, strict=True):
                    results[position] = result

            done = 0
            for batch in spool:
                span = slice(done, done := done + len(batch))
                yield from _verdicts(batch, signatures[span], results[span])

    def _texts(self, items: Iterable[Item]) -> list[str]:
        return [text_to_prove(item.record.fields, item.content, self._settings) for item in items]

    def _titles_of(self, items: Iterable[Item]) -> list[str]:
        return [unread_title(item.record.fields, self._settings) for item in items]

    def _note_titles(self, titles: list[str]) -> None:
        self._titles.update((at, title) for at, title in enumerate(titles, self._judged) if title)

    def _judge(
        self, ids: list[str], signatures: Array, texts: list[str], titles: list[str]
    ) -> list[_Judged]:
        links = self._index.judge(ids, signatures, texts if self._needs_texts else ())
        self._note_titles(titles)
        for at, link in enumerate(links):
            if link and titles[at] and not self._has_warned:
                its_title = self._titles.get(cast(int, link.keeper.identity), "")
                if tell_apart(titles[at], its_title, texts[at]):
                    warn_of_titles(ids[at], titles[at], link.keeper.id, its_title)
                    self._has_warned = True
        first, self._judged = self._judged, self._judged + len(ids)
        judged = list(map(_Judged, links))
        if not self._remove:
            return judged
        duplicates = {at: link for at, link in enumerate(links) if link}
        references = self._references_of(list(duplicates), signatures, texts)
        for (at, link), reference in zip(duplicates.items(), references, strict=True):
            id, group, *_ = link.keeper
            scope, time = signatures[["scope", "time"]][at].item()
            duplicate = GroupMember(
                ids[at], first + at, group, (hash((texts[at], titles[at])), scope), time
            )
            if cast(int, group) < self._references:
                judged[at] = _Judged(link, id)
            elif reference:
                judged[at] = _Judged(link, reference.keeper.id)
            elif cover := self._removal.cover(
                duplicate,
                self._read(first + at),
                GroupMember(id, group, group),
                self._read,
                self._remove,
            ):
                judged[at] = _Judged(link, cover.id)
            else:
                self._removal.keep(duplicate)
        return judged

    def _references_of(
        self, positions: list[int], signatures: Array, texts: list[str]
    ) -> Sequence[Link | None]:
        """A copy of a reference must go, even if one of the records is closer to it."""
        if not (self._references and positions):
            return [None] * len(positions)
        its_texts = [texts[at] for at in positions]
        return self._index.among_first(self._references, signatures[positions], its_texts)

    def _read(self, number: int) -> Present:
        return Present(self._spool[number], title=self._titles.get(number, ""))


def _then_closing(verdicts: Iterator[T], resources: ExitStack) -> Iterator[T]:
    with resources:
        yield from verdicts


def _verdicts(
    batch: list[Item], signatures: Array, judged: list[_Judged]
) -> Iterator[tuple[Item, Verdict]]:
    has_text = signatures["has_fingerprint"].tolist()
    for item, (link, covered_by), is_text in zip(batch, judged, has_text, strict=True):
        if item.error:
            yield item, item.failure()
        elif link:
            removal = (covered_by is not None, link.relation, covered_by)
            yield item, Verdict(item.id, "duplicate", link.keeper.id, *link[1:4], None, *removal)
        else:
            yield item, Verdict(item.id, "unique" if is_text else "no_text")
