"""What the user asked of the readers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The keyword arguments of `read_records`, which documents them."""

    fields: Sequence[str]
    optional_fields: Sequence[str]
    format: str | None
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    on_progress: Callable[[int], None] | None
