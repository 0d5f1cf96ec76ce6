"""What the user asked of the readers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The keyword arguments of `read_records`, which documents them."""

    fields: Sequence[str]
    optional_fields: Sequence[str] = ()
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    no_header: bool = False
    time_field: str | None = None
    on_progress: Callable[[int], None] | None = None
