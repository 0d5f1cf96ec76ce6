"""What this run has written lately, which a server's searches may not show yet."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Stored
from es_simhash.core.matching.keepers import Keeper, Keepers, KeeperTable
from es_simhash.core.matching.rule import Rule

GENERATION = 10_000
_FORGOTTEN = {"_source": None}
"""Stands in for a source, and equals none that a server would take."""


@dataclass
class _Generation:
    keepers: KeeperTable
    documents: dict[str, dict[Address, Stored]] = field(default_factory=dict)
    size: int = 0


class Unrefreshed:
    """Remembers between one and two generations of writes.

    The older one stays past a refresh because, under `annotate`, its last documents may still be
    waiting in the user's bulk helper.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._generations = deque([_Generation(KeeperTable(rule))], maxlen=2)

    @property
    def is_full(self) -> bool:
        return self._generations[-1].size >= GENERATION

    def age(self) -> None:
        """Call after a refresh."""
        self._generations.append(_Generation(KeeperTable(self._rule)))

    def add(self, documents: list[Stored], signatures: Array) -> None:
        newest = self._generations[-1]
        newest.size += len(documents)
        for document in documents:
            bare = Stored(document.address, _FORGOTTEN, document.marks, document.version)
            newest.documents.setdefault(bare.address.id, {})[bare.address] = bare
        newest.keepers.add(keepers_among(documents, signatures))

    def versions(self, id: str) -> dict[Address, Stored]:
        """The latest of each document with this id, without its source."""
        return {
            address: document
            for generation in self._generations
            for address, document in generation.documents.get(id, {}).items()
        }

    def still_current(self, found: Iterable[Stored]) -> Iterator[Stored]:
        """Those of a search's hits that no remembered write has replaced."""
        for document in found:
            written = self.versions(document.address.id)
            # Under `annotate`, we never learn which index a new document went to.
            if not written or written.keys().isdisjoint(
                (document.address, document.address._replace(index=""))
            ):
                yield document

    def keepers(self, signatures: Array) -> Keepers:
        """The remembered keepers that match any of the signatures."""
        found = Keepers.joined(age.keepers.matching(signatures) for age in self._generations)
        current = {}
        for position, keeper in enumerate(found.members):
            marks = self.versions(keeper.id)[keeper.identity].marks  # type: ignore[index]
            if marks["group"] == keeper.group and not marks["duplicate"]:
                current[keeper.identity] = position
        return found.only(list(current.values()))


def keepers_among(documents: list[Stored], signatures: Array) -> Keepers:
    members = [Keeper(d.address.id, d.address, d.marks.get("group", "")) for d in documents]
    return Keepers(members, signatures).only(
        [
            at
            for at, d in enumerate(documents)
            if "fingerprint" in d.marks and not d.marks.get("duplicate")
        ]
    )
