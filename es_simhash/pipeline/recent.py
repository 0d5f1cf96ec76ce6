"""What has been written lately, which a server's searches may not show yet."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Stored
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.marks import Marks
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.rule import Table
from es_simhash.core.settings import Settings

GENERATION = 10_000
"""After so many writes we refresh the index, and can forget them."""


@dataclass
class _Generation:
    keepers: Table
    documents: dict[str, dict[Address, Stored]] = field(default_factory=dict)
    size: int = 0


class Recent:
    """Holds marks and versions, but no sources.

    With `keepers_only` it is small enough never to forget, but no document may be added twice.
    """

    def __init__(self, settings: Settings, *, keepers_only: bool = False) -> None:
        self.settings = settings
        self._keepers_only = keepers_only
        self._generations = deque([_Generation(settings.rule.table())], maxlen=2)

    def is_full(self, after: int = 0) -> bool:
        """Whether it is time to refresh and forget, or will be after so many more writes."""
        return not self._keepers_only and self._generations[-1].size + after >= GENERATION

    def forget_older(self) -> None:
        """Forget what came before the previous call."""
        self._generations.append(_Generation(self.settings.rule.table()))

    def add(self, documents: Sequence[Stored], signatures: Array) -> None:
        newest = self._generations[-1]
        newest.size += len(documents)
        for document in () if self._keepers_only else documents:
            newest.documents.setdefault(document.address.id, {})[document.address] = document
        newest.keepers.add(keepers_among(documents, signatures, self.settings))

    def with_id(self, id: str) -> dict[Address, Stored]:
        """The latest version of each document with this id."""
        found: dict[Address, Stored] = {}
        for generation in self._generations:
            found |= generation.documents.get(id, {})
        return found

    def has(self, address: Address) -> bool:
        written = self.with_id(address.id)
        # Under `annotate`, we never learn which index a new document went to.
        return bool(written) and (address in written or address._replace(index="") in written)

    def duplicates_beside(self, marks: Sequence[Marks]) -> list[Stored]:
        """Those that share a group or a text with these marks, in the order of their writing."""
        groups, digests = {one.group for one in marks}, {one.digest for one in marks}
        return [
            d for d in self.duplicates() if d.marks.group in groups or d.marks.digest in digests
        ]

    def duplicates(self) -> list[Stored]:
        latest = (versions for age in self._generations for versions in age.documents.values())
        return [d for versions in latest for d in versions.values() if d.marks.is_duplicate]

    def keepers(self, signatures: Array) -> Entries:
        """Those that match any of the signatures, and have not been replaced since."""
        found = Entries.joined(age.keepers.matching(signatures) for age in self._generations)
        current = {}
        for position, keeper in enumerate(found.members):
            latest = self.with_id(keeper.id).get(keeper.identity)  # type: ignore[call-overload]
            if latest is None or (
                is_keeper(latest, self.settings) and _member(latest)[2:] == keeper[2:]
            ):
                current[keeper.identity] = position
        return found.only(list(current.values()))


def keepers_among(documents: Sequence[Stored], signatures: Array, settings: Settings) -> Entries:
    positions = [at for at, document in enumerate(documents) if is_keeper(document, settings)]
    return Entries([_member(documents[at]) for at in positions], signatures[positions])


def _member(document: Stored) -> Entry:
    address, marks = document.address, document.marks
    return Entry(address.id, address, marks.group, marks.relation, marks.digest)


def is_keeper(document: Stored, settings: Settings) -> bool:
    """One from `index_fields` counts too, until it is judged.

    Under the story rule, so does a duplicate that stands for its wording.
    """
    marks = document.marks
    return (
        settings.rule.is_holder(marks)
        and marks.stamp in (settings.stamp, UNJUDGED)
        and marks.recipe == settings.recipe
    )
