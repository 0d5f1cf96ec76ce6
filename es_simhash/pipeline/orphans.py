"""Finds the duplicates that a new keeper is a copy of, where no keeper stands for their text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.filters import Select, all_of, any_of, none_of, term
from es_simhash.core.format.terms import read_signatures, read_story_signatures
from es_simhash.core.marks import Marks
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.story.matcher import StoryMatcher
from es_simhash.core.story.model import model_of
from es_simhash.core.story.table import PassageTable
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.recent import Recent, is_keeper, keepers_among
from es_simhash.pipeline.stories import keeper_texts
from es_simhash.stores.protocol import Store

Judged = tuple[Document, Result]

_A_CLAUSE = 500
"""As many as a batch has ids, since an index may limit the terms of a clause."""


def loses_keepers(store: Store) -> bool:
    """Behind an alias or a pattern, retention deletes keepers as a matter of course."""
    return store.name not in store.indices()


def is_new_keeper(result: Result) -> bool:
    return result.is_new and result.verdict.status == "unique"


class Orphans:
    """Serves a batch that has been judged. They outlived their keeper, or an editor merged them."""

    def __init__(
        self, store: Store, recent: Recent, found: list[Stored], judged: set[Address]
    ) -> None:
        """`found` is what the batch's look-up gave, and `judged` who has just got a verdict."""
        self._store, self._recent, self._settings = store, recent, recent.settings
        self._found, self._judged = found, judged

    def of(self, keepers: list[Judged], signatures: Array) -> dict[Address, list[Stored]]:
        """For each of these new keepers that has any. The first has the best claim to its story."""
        if self._settings.match:
            return dict(self._by_reading(keepers, signatures))
        duplicates = self._duplicates(signatures)
        theirs = read_signatures([stored.marks for stored in duplicates])
        pairs = self._settings.rule.pairs(signatures, theirs)
        copies = defaultdict(list)
        for at, row in zip(*(side.tolist() for side in pairs), strict=True):
            copies[keepers[at][1].address].append(duplicates[row])
        return dict(copies)

    def _duplicates(self, signatures: Array) -> list[Stored]:
        """A story whose keeper the batch has met is not fetched, however many copies it has."""
        select = Select(self._store.target, self._settings)
        is_merged = term(select.field("merged"), True)
        groups = sorted(self._groups_with_keepers())
        starts = range(0, len(groups) or 1, _A_CLAUSE)
        has_no_keeper = none_of(*(select.in_groups(groups[at : at + _A_CLAUSE]) for at in starts))
        where = all_of(select.duplicates, any_of(has_no_keeper, is_merged))
        rule = self._settings.rule.among_duplicates
        found = {d.address: d for d in self._store.candidates(signatures, rule, where)}
        older = sorted(found.keys() - self._judged, key=lambda address: (address.index, address.id))
        return [found[address] for address in older]

    def _groups_with_keepers(self) -> set[str]:
        older = (stored for stored in self._found if stored.address not in self._judged)
        latest = (self._recent.with_id(d.address.id).get(d.address, d).marks for d in older)
        stamp = self._settings.stamp
        return {marks.group for marks in latest if marks.stamp == stamp and marks.is_keeper}

    def _by_reading(
        self, keepers: list[Judged], signatures: Array
    ) -> Iterator[tuple[Address, list[Stored]]]:
        # A keeper holds no key of common text, which would bring duplicates of every story.
        held = read_story_signatures([result.marks for _, result in keepers])
        if not (duplicates := {stored.address: stored for stored in self._duplicates(held)}):
            return
        older = [stored for stored in self._found if not self._recent.has(stored.address)]
        holders = self._table(older)
        orphans = self._table(list(map(_as_keeper, duplicates.values())))
        for at, (document, keeper) in enumerate(keepers):
            if (sharing := orphans.matching(held[at : at + 1])).members:
                own = Entries([Entry(keeper.address.id, keeper.address)], signatures[at : at + 1])
                if story := self._story(own, document.content.text, holders, sharing, duplicates):
                    yield keeper.address, story

    def _story(
        self,
        own: Entries,
        text: str,
        holders: PassageTable,
        sharing: Entries,
        duplicates: Mapping[Any, Stored],
    ) -> list[Stored]:
        """The story rule decides as it always does, with one orphan in each keeper's place."""
        members = [duplicates[member.identity] for member in sharing.members]
        stories = defaultdict(list)
        for row, stored in enumerate(members):
            stories[stored.marks.group, stored.marks.is_merged].append(row)
        others = [holders.matching(own.signatures), self._recent.keepers(own.signatures)]
        likeness = [stored.marks.similarity for stored in members]
        shared_keys = np.count_nonzero(sharing.signatures["passages"], axis=1).tolist()
        # The one most like the lost keeper suits the other members best, but may lack this part.
        choices = (
            tuple(max(rows, key=merit.__getitem__) for rows in stories.values())
            for merit in (likeness, shared_keys)
        )
        fetch, model = partial(self._texts, duplicates), model_of(self._settings.weights)
        for stand_ins in dict.fromkeys(choices):
            everyone = Entries.joined([*others, sharing.only(list(stand_ins))])
            (read,) = StoryMatcher(
                self._settings.rule, model, own, [text], everyone, fetch
            ).candidates()
            matched = {candidate.link.keeper.identity for candidate in read if candidate.is_match}
            for first, rows in zip(stand_ins, stories.values(), strict=True):
                if members[first].address in matched:
                    return [members[first], *(members[row] for row in rows if row != first)]
        return []

    def _texts(self, duplicates: Mapping[Any, Stored], keepers: list[Entry]) -> list[str | None]:
        """Only the orphans are read. The real keepers have been, and did not match."""
        wanted = [keeper for keeper in keepers if keeper.identity in duplicates]
        texts = dict(zip(wanted, keeper_texts(self._store, self._settings, wanted), strict=True))
        return list(map(texts.get, keepers))

    def _table(self, documents: list[Stored]) -> PassageTable:
        table = PassageTable(self._settings.rule)
        holders = [stored for stored in documents if is_keeper(stored, self._settings)]
        signatures = read_story_signatures([stored.marks for stored in holders])
        table.add(keepers_among(holders, signatures, self._settings))
        return table


def _as_keeper(duplicate: Stored) -> Stored:
    marks = duplicate.marks | {"passages": duplicate.marks.get("reserve"), "relation": None}
    return replace(duplicate, marks=Marks(marks))
