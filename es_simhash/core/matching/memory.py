"""Judges a stream of documents in memory, where nothing is written and so nothing can fail."""

from collections.abc import Sequence
from typing import Protocol, cast

from es_simhash.core.arrays import Array
from es_simhash.core.matching.entries import Entries, Entry, Link
from es_simhash.core.matching.rule import Rule


class Texts(Protocol):
    """A list, or one on disk."""

    def append(self, text: str, /) -> None: ...

    def __getitem__(self, position: int, /) -> str: ...


class MemoryIndex:
    """A document's identity is its place in the stream, so one with a repeated id replaces none.

    It sets aside the texts that it is given in `texts`, which must start empty.
    """

    def __init__(self, rule: Rule, texts: Texts | None = None) -> None:
        self._rule = rule
        self._keepers = rule.table()
        self._texts: Texts = [] if texts is None else texts
        self._seen = 0

    def add_keepers(self, ids: Sequence[str], signatures: Array, texts: Sequence[str] = ()) -> None:
        """Make keepers of these, whatever they match."""
        batch = self._numbered(ids, signatures, texts)
        self._keepers.add(self._rule.as_keepers(batch, self._keepers))

    def judge(
        self, ids: Sequence[str], signatures: Array, texts: Sequence[str] = ()
    ) -> list[Link | None]:
        """A link for each duplicate, and None for the others, which become keepers."""
        batch = self._numbered(ids, signatures, texts)
        matcher = self._rule.matcher(batch, texts, self._candidates(batch), self._fetch)
        links: list[Link | None] = [None] * len(ids)
        for position in matcher.positions():
            links[position] = matcher.closest(position)
            matcher.store(position, links[position], str(batch.members[position].identity))
        self._keepers.add(matcher.holders())
        return links

    def among_first(self, count: int, signatures: Array, texts: Sequence[str]) -> list[Link | None]:
        """Each one's closest match among the first keepers alone. Nothing is added."""
        batch = Entries([Entry("", -1 - at) for at in range(len(texts))], signatures)
        found = self._candidates(batch)
        first = [at for at, one in enumerate(found.members) if cast(int, one.identity) < count]
        matcher = self._rule.matcher(batch, texts, found.only(first), self._fetch)
        return [matcher.closest(position) for position in range(len(texts))]

    def _candidates(self, batch: Entries) -> Entries:
        return self._keepers.matching(batch.signatures)

    def _fetch(self, keepers: list[Entry]) -> list[str]:
        return [self._texts[cast(int, keeper.identity)] for keeper in keepers]

    def _numbered(self, ids: Sequence[str], signatures: Array, texts: Sequence[str]) -> Entries:
        numbers = range(self._seen, self._seen + len(ids))
        self._seen += len(ids)
        for text in texts:
            self._texts.append(text)
        return Entries(list(map(Entry, ids, numbers)), signatures)
