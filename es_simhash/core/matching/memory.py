"""Judges a stream of signatures in memory, where nothing is written and so nothing can fail."""

from collections.abc import Sequence

from es_simhash.core.arrays import Array
from es_simhash.core.matching.keepers import Keeper, Keepers, KeeperTable
from es_simhash.core.matching.matcher import Link, Matcher
from es_simhash.core.matching.rule import Rule


class MemoryIndex:
    """A document's identity is its place in the stream, so one with a repeated id replaces none."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._keepers = KeeperTable(rule)
        self._seen = 0

    def add_keepers(self, ids: Sequence[str], signatures: Array) -> None:
        """Make keepers of these, whatever they match."""
        self._keepers.add(self._numbered(ids, signatures))

    def judge(self, ids: Sequence[str], signatures: Array) -> list[Link | None]:
        """A link for each duplicate, and None for the others, which become keepers."""
        batch = self._numbered(ids, signatures)
        matcher = Matcher(self._rule, batch, self._keepers.matching(signatures))
        links = []
        for position in range(len(ids)):
            links.append(matcher.closest(position))
            matcher.store(position, links[-1])
        self._keepers.add(batch.only([at for at, link in enumerate(links) if link is None]))
        return links

    def _numbered(self, ids: Sequence[str], signatures: Array) -> Keepers:
        members = [Keeper(id, number) for number, id in enumerate(ids, self._seen)]
        self._seen += len(ids)
        return Keepers(members, signatures)
