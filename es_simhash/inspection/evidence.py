"""Documents, pairs and groups as they are shown to people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from es_simhash.core.content import text_of
from es_simhash.core.documents import Stored
from es_simhash.core.matching.comparison import Passage, passages
from es_simhash.core.settings import Settings
from es_simhash.core.text.markup import visible_text
from es_simhash.errors import InputError
from es_simhash.jobs.keeping import keepers_of
from es_simhash.stores.protocol import Store

_SNIPPET_CHARACTERS = 200
EXCERPT_CHARACTERS = 8000
"""How much of a document is kept to show. Its verdict rests on all of it."""


@dataclass(frozen=True, slots=True)
class Member:
    """A document of a group, and how close it is to the keeper. For the keeper, that is None."""

    id: str
    text: str
    distance: int | None = None
    similarity: float | None = None
    figures_differ: bool | None = None
    index: str | None = None
    """The concrete index. None for a record of a file."""

    @classmethod
    def from_stored(cls, stored: Stored, settings: Settings) -> "Member":
        try:
            text = text_of(stored.source, settings.content_fields)
        except InputError:  # edited since its verdict, into something that is no text
            text = ""
        marks = stored.marks
        closeness = marks.get("distance"), marks.get("similarity"), marks.get("figures_differ")
        return cls(stored.address.id, excerpt(text), *closeness, stored.address.index)

    def brief(self) -> "Member":
        """With only the start of what a reader would see, on one line."""
        line = " ".join(visible_text(self.text).split())
        is_long = len(line) > _SNIPPET_CHARACTERS
        return replace(self, text=f"{line[: _SNIPPET_CHARACTERS - 1]}…" if is_long else line)


@dataclass(frozen=True, slots=True)
class Pair:
    keeper: Member
    duplicate: Member

    @property
    def is_cut(self) -> bool:
        """Whether a text is only the start of its document."""
        return EXCERPT_CHARACTERS in (len(self.keeper.text), len(self.duplicate.text))

    def passages(self) -> list[Passage]:
        """The two texts side by side. Empty if one is missing."""
        texts = self.keeper.text, self.duplicate.text
        found = list(passages(*texts)) if all(texts) else []
        if self.is_cut and len(found) > 1 and not found[-1].same:
            found.pop()  # the cuts fall at different words, which is not the documents' doing
        return found


@dataclass(frozen=True, slots=True)
class Group:
    id: str
    size: int
    """Its documents, the keeper included."""
    keeper: Member | None
    """None if it is gone, which makes the duplicates orphans."""
    duplicates: tuple[Member, ...]
    """The farthest from the keeper first. Here, as for the keeper, `text` is only the start."""

    @property
    def unlisted(self) -> int:
        return self.size - len(self.duplicates) - bool(self.keeper)


def excerpt(text: str) -> str:
    """A long text loses its markup before it is cut, as a page's start can be all markup."""
    return text if len(text) < EXCERPT_CHARACTERS else visible_text(text)[:EXCERPT_CHARACTERS]


def stored_keepers(
    store: Store, settings: Settings, duplicates: Sequence[Stored]
) -> list[Member | None]:
    """The keeper of each duplicate, with its text. None for an orphan."""
    keepers = keepers_of(store, settings, duplicates) if duplicates else []
    addresses = list({keeper.address for keeper in keepers if keeper})
    members = {
        address: Member.from_stored(stored, settings)
        for address, stored in zip(addresses, store.get(addresses), strict=True)
        if stored
    }
    return [members.get(keeper.address) if keeper else None for keeper in keepers]
