"""Documents as a store holds them, and changes to them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from es_simhash.core.jsontext import Json

Version = tuple[int, int]
"""Changes with every write to a document."""


class Address(NamedTuple):
    """A document's identity."""

    id: str
    index: str = ""  # type: ignore[assignment]
    """The concrete index. Empty for a new document, which goes wherever the store writes."""
    routing: str | None = None


@dataclass(slots=True)
class Stored:
    address: Address
    source: Json
    """The user's fields: all, or at least those asked for."""
    marks: Json
    """Our object, without nulls. Empty if the document has none."""
    version: Version | None = None


@dataclass(slots=True)
class Change:
    """With a `version`, it applies only if the document is still at that version."""

    action: Literal["put", "create", "mark", "unmark", "delete"]
    """`put` writes source and marks whole. `create` does too, but never over a document. `mark`
    merges marks into the stored ones, None clearing one. `unmark` removes them all."""
    address: Address
    source: Json | None = None
    marks: Json | None = None
    version: Version | None = None


@dataclass(slots=True)
class Outcome:
    address: Address
    version: Version | None = None
    error: str | None = None
    is_conflict: bool = False
    """The error is that someone else changed, deleted or created the document."""
