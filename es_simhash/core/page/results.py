"""What `Index.search` returns."""

from dataclasses import dataclass
from typing import Any

from es_simhash.core.jsontext import Json


@dataclass(frozen=True)
class Copy:
    """Another document of a story, whether or not it matches the query."""

    id: str
    index: str
    source: Json
    """The fields that `show` names."""
    is_keeper: bool


@dataclass(frozen=True)
class Story:
    """A story, by the best of its documents that match the query."""

    id: str
    index: str
    source: Json
    """The fields that `show` names."""
    highlight: dict[str, list[str]]
    score: float | None
    """None unless the sort uses it."""
    group: str | None
    """None for a document with no verdict yet."""
    size: int
    """All its documents, also those that do not match the query."""
    copies: list[Copy]
    """A few of the other documents, the keeper first."""


@dataclass(frozen=True)
class Page:
    stories: list[Story]
    total: int
    """The stories with a document that matches, on all pages."""
    total_is_approximate: bool
    has_more: bool
    """Whether there is a next page. Unlike `total`, it is never an estimate."""
    facets: dict[str, dict[Any, int]]
    """For each field, its values and their numbers of stories, commonest first."""
    approximate_facets: list[str]
    """The fields that have an estimated count, or more values than are listed."""
