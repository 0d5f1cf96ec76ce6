"""What the user asked of the readers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from es_simhash.errors import UsageError
from es_simhash.files.formats import FORMATS


@dataclass(slots=True)
class ReadOptions:
    """`format`, `encoding`, `delimiter` and `sheet` are detected unless given."""

    fields: Sequence[str] = ("text",)
    """Each must occur somewhere in every input. Plain text goes under the first."""
    optional_fields: Sequence[str] = ("id",)
    """A document's file name goes under the first."""
    time_field: str | None = None
    """A number there in a workbook is one of Excel's day numbers."""
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    no_header: bool = False
    on_progress: Callable[[int], None] | None = None
    """Called with each number of stored bytes read."""

    def __post_init__(self) -> None:
        if self.format and self.format not in FORMATS:
            raise UsageError(f"unknown --format {self.format!r}; choose from {', '.join(FORMATS)}")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise UsageError(
                f"unknown --encoding {self.encoding!r}; try utf-8, utf-16, gb18030, big5 or cp1252"
            ) from None
        self.delimiter = given = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        if given is not None and (len(given) != 1 or given in '"\r\n'):
            raise UsageError(f"--delimiter takes one character or the word tab, not {given!r}")
