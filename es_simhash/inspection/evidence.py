"""Documents, pairs and groups as they are shown to people."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from es_simhash.core.content import Content, read_content, stored_text
from es_simhash.core.documents import Stored
from es_simhash.core.matching.comparison import as_read
from es_simhash.core.settings import Settings
from es_simhash.core.story.differences import Passage, passages
from es_simhash.core.text.markup import visible_text
from es_simhash.core.verdicts import Relation
from es_simhash.errors import InputError
from es_simhash.inspection.shown import shortened, shown_texts
from es_simhash.jobs.keeping import keepers_of
from es_simhash.stores.protocol import Store

_SNIPPET_CHARACTERS = 200
EXCERPT_CHARACTERS = 8000
"""How much of a document or passage is kept to show. A verdict rests on all of it."""
_PAIR_CHARACTERS = 100_000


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
    relation: Relation | None = None
    """Under the story rule, what it is to its keeper."""
    fields: dict[str, str] = field(default_factory=dict, hash=False)
    """Those that `show` names, as text."""

    @classmethod
    def from_stored(cls, stored: Stored, settings: Settings, show: Sequence[str] = ()) -> "Member":
        text, marks = stored_text(stored.source, settings.content_fields), stored.marks
        id, index, _ = stored.address
        fields = shown_texts(stored.source, show)
        return cls(id, excerpt(text, settings), *marks.evidence, index, marks.relation, fields)

    def brief(self) -> "Member":
        """With only the start of what a reader would see, on one line."""
        line = " ".join(visible_text(self.text).split())
        return replace(self, text=shortened(line, _SNIPPET_CHARACTERS))


@dataclass(frozen=True, slots=True)
class Pair:
    keeper: Member
    duplicate: Member
    reasons: tuple[str, ...] = ()
    """Under the story rule, why they are one story. A is the keeper, and B the duplicate."""
    _passages: tuple[Passage, ...] = field(default=(), repr=False)
    is_cut: bool = False
    """Whether `passages` leaves out the middle of very long ones, or the last of very many."""

    def explained(self, texts: Sequence[str], settings: Settings) -> "Pair":
        """The whole texts are aligned, as they were for the verdict, and only then cut."""
        return self.showing(passages(*(as_read(t, settings) for t in texts)) if all(texts) else ())

    def showing(self, whole: tuple[Passage, ...]) -> "Pair":
        shown, room = [], _PAIR_CHARACTERS
        for passage in whole:
            if room > 0:
                shown.append(replace(passage, a=_ends(passage.a), b=_ends(passage.b)))
                room -= len(shown[-1].a) + len(shown[-1].b)
        return replace(self, _passages=tuple(shown), is_cut=tuple(shown) != whole)

    def passages(self) -> list[Passage]:
        """The two texts side by side. Empty if one is missing."""
        return list(self._passages)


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


def excerpt(text: str, settings: Settings) -> str:
    """A long text loses its markup before it is cut, as a page's start can be all markup."""
    is_whole = len(text) < EXCERPT_CHARACTERS and not settings.reads_prose
    return text if is_whole else as_read(text, settings)[:EXCERPT_CHARACTERS]


def _ends(text: str) -> str:
    half = EXCERPT_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} […] {text[-half:]}"


def stored_content(stored: Stored, settings: Settings) -> Content:
    with suppress(InputError):  # edited since its verdict, into something that cannot be read
        return read_content(stored.source, settings)
    return Content()


def whole_keepers(
    store: Store, settings: Settings, duplicates: Sequence[Stored]
) -> list[Stored | None]:
    """The keeper of each duplicate, with all its fields as they are now. None for an orphan."""
    keepers = keepers_of(store, settings, duplicates) if duplicates else []
    addresses = list({keeper.address for keeper in keepers if keeper})
    whole = dict(zip(addresses, store.get(addresses), strict=True))
    return [whole[keeper.address] if keeper else None for keeper in keepers]
