"""Which duplicates may be removed. `dedup -o`, `skip` and `prune` all ask here."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from es_simhash.core.content import Content, text_of
from es_simhash.core.covering import covers
from es_simhash.core.documents import Address
from es_simhash.core.marks import Marks
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Remove
from es_simhash.errors import InputError, UsageError

MEMBERS_READ = 20
"""A form can have thousands of near copies, and reading each against each would never end."""


def require_remove(remove: str) -> None:
    if remove not in ("covered", "all"):
        raise UsageError(f"remove is 'covered' or 'all', not {remove!r}")


class GroupMember(NamedTuple):
    """A keeper or a duplicate."""

    id: str
    identity: Hashable
    group: Hashable
    text_key: Hashable = None
    """Equal for identical texts in one scope."""
    time: int = 0

    @classmethod
    def at(cls, address: Address, marks: Marks) -> "GroupMember":
        text_key = marks.digest, marks.scope
        return cls(address.id, address, marks.group, text_key, marks.time)


class Present(NamedTuple):
    """What a document says this instant, whatever its marks say."""

    text: str
    is_as_judged: bool = True
    title: str = ""
    """The one that is not compared, if any."""

    def covers(self, copy: "Present") -> bool:
        has_title = copy.title in ("", self.title) or covers(self.title, copy.title)
        return (has_title or covers(self.text, copy.title)) and covers(self.text, copy.text)


class Removal:
    """Takes duplicates in their order of arrival, so only an earlier one can cover a later one."""

    def __init__(self, settings: Settings) -> None:
        self._within = settings.rule.within_ms
        self._by_group: defaultdict[Hashable, list[GroupMember]] = defaultdict(list)
        self._by_text: defaultdict[Hashable, list[GroupMember]] = defaultdict(list)

    def keep(self, duplicate: GroupMember) -> None:
        """Note that it stays."""
        members, twins = self._by_group[duplicate.group], self._by_text[duplicate.text_key]
        if len(members) < MEMBERS_READ and duplicate not in members:
            members.append(duplicate)
        twins.append(duplicate)
        del twins[:-MEMBERS_READ]

    def may_cover(self, duplicate: GroupMember) -> list[GroupMember]:
        """The duplicates that stay and that `cover` may read, in an order that any store gives."""
        # A closer keeper may have come since its text was first seen, so a twin can be elsewhere.
        twins = [
            twin
            for twin in self._by_text.get(duplicate.text_key, ())
            if self._within is None or abs(twin.time - duplicate.time) <= self._within
        ]
        members, by_id = self._by_group.get(duplicate.group, ()), attrgetter("id")
        others = dict.fromkeys([*sorted(twins, key=by_id), *sorted(members, key=by_id)])
        return [other for other in others if other.identity != duplicate.identity]

    def cover(
        self,
        duplicate: GroupMember,
        says: Present,
        keeper: GroupMember,
        read: Callable[[Any], Present | None],
        remove: Remove,
    ) -> GroupMember | None:
        """The document that stays in its place, or None if it must stay itself.

        `read` takes an identity, and gives None for a document that is gone.
        """
        if remove == "all" and (now := read(keeper.identity)) and now.is_as_judged:
            return keeper
        for other in (keeper, *self.may_cover(duplicate)):
            if (now := read(other.identity)) and now.covers(says):
                return other
        return None


def text_to_prove(source: Mapping[str, Any], content: Content, settings: Settings) -> str:
    """A ready fingerprint proves nothing, so it counts only where a record has no text."""
    if not content.fingerprint:
        return content.text
    with suppress(InputError):
        if text := text_of(source, settings.fields):
            return text
    return content.fingerprint.hex
