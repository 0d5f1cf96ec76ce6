"""Judges a stream of signatures in memory, where nothing is written and so nothing can fail."""

from collections.abc import Sequence

from es_simhash.core.arrays import Array
from es_simhash.core.matching.keepers import Keeper, Keepers, KeeperTable
from es_simhash.core.matching.rule import Rule
from es_simhash.core.matching.trial import Ruling, Trial


class Sieve:
    """A document's identity is its place in the stream, so one with a repeated id replaces none."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._keepers = KeeperTable(rule)
        self._seen = 0

    def hold(self, ids: Sequence[str], signatures: Array) -> None:
        """Make keepers of these, whatever they match."""
        self._keepers.add(self._numbered(ids, signatures))

    def judge(self, ids: Sequence[str], signatures: Array) -> list[Ruling | None]:
        """A ruling for each duplicate, and None for the others, which become keepers."""
        records = self._numbered(ids, signatures)
        trial = Trial(self._rule, records.members, signatures, self._keepers.matching(signatures))
        rulings: list[Ruling | None] = [None] * len(ids)
        while certain := trial.next_round():
            for position, ruling in certain:
                rulings[position] = ruling
                trial.settle(position, stored=True)
        self._keepers.add(records.only([at for at, ruling in enumerate(rulings) if ruling is None]))
        return rulings

    def _numbered(self, ids: Sequence[str], signatures: Array) -> Keepers:
        members = [Keeper(id, number) for number, id in enumerate(ids, self._seen)]
        self._seen += len(ids)
        return Keepers(members, signatures)
