"""Documents on their way to a store, as it holds them, and changes to them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal, NamedTuple

from es_simhash.core.content import Content
from es_simhash.core.jsontext import Json
from es_simhash.core.marks import Marks
from es_simhash.core.verdicts import Remove

Version = tuple[int, int]
"""Changes with every write to a document."""


class Address(NamedTuple):
    """A document's identity."""

    id: str
    index: str = ""  # type: ignore[assignment]
    """The concrete index. Empty for a new document, which goes wherever the store writes."""
    routing: str | None = None


@dataclass(slots=True, init=False)
class Stored:
    address: Address
    source: Json
    """The user's fields: all, or at least those asked for."""
    marks: Marks
    version: Version | None

    def __init__(
        self, address: Address, source: Json, marks: Json, version: Version | None = None
    ) -> None:
        self.address, self.source, self.version = address, source, version
        self.marks = marks if isinstance(marks, Marks) else Marks(marks)


class Relay(NamedTuple):
    """A write that came through the gateway. It goes on as its sender asked, with its rights."""

    send: Callable[[Sequence["Change"]], Future[list[Json]]]
    """Gives the server's item for each change."""
    action: object


@dataclass(slots=True)
class Document:
    """One document to be judged."""

    address: Address
    source: Json
    content: Content
    mode: Literal["tag", "skip", "in_place"]
    """`tag` writes it whole. So does `skip`, unless it is a new duplicate that may go.
    `in_place` judges a stored document anew, whatever its marks say, and writes only marks."""
    stored: Stored | None = None
    """What the store holds at that address."""
    error: str | None = None
    """Why it cannot be judged. It then only keeps its place among the results."""
    origin: str | None = None
    """Where a person finds it, such as `news.jsonl:12`."""
    group: str | None = None
    """The group that it keeps, if it turns out a keeper. Otherwise its content gives one."""
    remove: Remove = "covered"
    may_replace: bool = True
    relay: Relay | None = None

    @property
    def marks(self) -> Marks:
        """Those that are stored."""
        return self.stored.marks if self.stored else Marks()

    @property
    def version(self) -> Version | None:
        return self.stored.version if self.stored else None


@dataclass(slots=True)
class Change:
    """With a `version`, it applies only if the document is still at that version."""

    action: Literal["put", "create", "mark", "unmark", "delete"]
    """`put` writes source and marks whole; without a version, only if there is no such document.
    `create` is the same for one that has been in the index before, and through its pipelines.
    `mark` merges marks into the stored ones, None clearing one. `unmark` removes them all."""
    address: Address
    source: Json | None = None
    marks: Json | None = None
    version: Version | None = None
    relay: Relay | None = None

    @property
    def is_new(self) -> bool:
        """Whether it applies only if there is no such document."""
        return self.action == "create" or (self.action == "put" and self.version is None)


@dataclass(slots=True)
class Outcome:
    address: Address
    version: Version | None = None
    error: str | None = None
    is_conflict: bool = False
    """The error is that someone else changed, deleted or created the document."""
