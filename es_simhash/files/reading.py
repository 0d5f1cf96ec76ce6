"""From paths to records."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from es_simhash.core.records import Record
from es_simhash.errors import UsageError
from es_simhash.files.fields import require_fields
from es_simhash.files.json_lines import read_json_lines
from es_simhash.files.source import STDIN, open_source


def read_records(
    paths: Sequence[str | Path],
    *,
    fields: Sequence[str] = ("text",),
    optional_fields: Sequence[str] = ("id",),
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Iterator[Record]:
    """Stream the records of files, in order."""
    for path in map(str, paths):
        if path != STDIN and not Path(path).exists():
            raise UsageError(f"{path} does not exist; check the path")
    for path in map(str, paths):
        with open_source(path, on_progress) as source:
            records = read_json_lines(source.name, source.chunks)
            yield from require_fields(records, source.name, fields)


def input_size(paths: Sequence[str | Path]) -> int | None:
    """The total that `on_progress` will reach, or None if it cannot be known, as for a pipe."""
    if not all(Path(path).is_file() for path in paths):
        return None
    return sum(Path(path).stat().st_size for path in paths)
