"""What happened to each record, and to all of them together."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["unique", "duplicate", "no_text", "failed"]
Relation = Literal["copy", "shorter", "longer"]
"""Of a duplicate to its keeper. It is `longer` whenever it has substantial text of its own."""
Remove = Literal["covered", "all"]
"""Which duplicates go: those that say nothing new, or all of them."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What happened to one record. What does not apply is None."""

    id: str
    status: Status
    duplicate_of: str | None = None
    """The id of its keeper."""
    distance: int | None = None
    similarity: float | None = None
    figures_differ: bool | None = None
    """Whether its numbers differ from its keeper's, as in a correction or next quarter's report."""
    error: str | None = None
    """Why it failed, and where in the input."""
    skipped: bool = False
    """Whether it was left out, by `on_duplicate="skip"` or by `dedup` with `remove`."""
    relation: Relation | None = None
    """Under the story rule, what a duplicate is to its keeper."""
    covered_by: str | None = None
    """If it was left out, the id of the document that stays in its place."""


def failed_verdict(id: str, error: str, origin: str | None = None) -> Verdict:
    return Verdict(id, "failed", error=f"{origin}: {error}" if origin else error)


@dataclass
class Summary:
    """How many verdicts there were of each kind."""

    unique: int = 0
    duplicate: int = 0
    no_text: int = 0
    failed: int = 0
    figures_differ: int = 0
    """How many of the duplicates have other figures than their keeper."""

    def add(self, verdict: Verdict) -> None:
        setattr(self, verdict.status, getattr(self, verdict.status) + 1)
        self.figures_differ += bool(verdict.figures_differ)

    @property
    def total(self) -> int:
        return self.unique + self.duplicate + self.no_text + self.failed
