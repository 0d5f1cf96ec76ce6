"""From paths to records: checks the options, and picks the reader for each input."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from es_simhash.core.records import Record
from es_simhash.errors import InputError, UsageError
from es_simhash.files.bulk import with_actions_joined
from es_simhash.files.decoding import decoded, name_guess
from es_simhash.files.delimited import looks_like_table, read_delimited
from es_simhash.files.fields import require_fields
from es_simhash.files.formats import (
    binary_format,
    format_by_name,
    json_format,
    json_further_down,
    suffix_of,
)
from es_simhash.files.json_lines import read_json_lines
from es_simhash.files.json_values import read_json_values
from es_simhash.files.options import ReadOptions
from es_simhash.files.pipes import is_pipe
from es_simhash.files.plain import (
    HTML_SUFFIXES,
    folder_size,
    read_document,
    read_folder,
    read_lines,
)
from es_simhash.files.source import STDIN, Source, open_source, read_errors
from es_simhash.files.wrappers import unwrapped

_GREETING_LINES = 100


def read_records(paths: Sequence[str | Path], **options: Any) -> Iterator[Record]:
    """Stream the records of files and folders, in order. `-` is standard input.

    The paths and the `ReadOptions` are checked at the call. A record that cannot be read comes with
    an `error`; a file that cannot be read raises `InputError` or `UsageError` when its turn comes.
    """
    checked, names = ReadOptions(**options), [str(path) for path in paths]
    for name in names:
        with read_errors(name):
            if name != STDIN and not Path(name).exists():
                raise UsageError(f"{name} does not exist; check the path")
    return (record for name in names for record in _read_path(name, checked))


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """A whole text or HTML file."""
    page = read_document(Path(path), "", ReadOptions(encoding=encoding))
    if page.error:
        raise InputError(f"{path}: {page.error}")
    return str(page.fields["text"])


def input_size(paths: Sequence[str | Path]) -> int | None:
    """The total that `on_progress` will reach, or None if it cannot be known, as for a pipe."""
    total = 0
    for name in map(str, paths):
        path = Path(name)
        with read_errors(name):
            if name == STDIN or not (path.is_file() or path.is_dir()):
                return None
            total += folder_size(path) if path.is_dir() else path.stat().st_size
    return total


def is_live(paths: Sequence[str | Path]) -> bool:
    """Whether any input is a pipe or a terminal, whose next record may be long in coming."""
    return any(is_pipe(sys.stdin.buffer if name == STDIN else name) for name in map(str, paths))


def _read_path(name: str, options: ReadOptions) -> Iterator[Record]:
    if name != STDIN and Path(name).is_dir():
        yield from require_fields(read_folder(Path(name), options), name, options.fields)
    elif suffix_of(name) in HTML_SUFFIXES and not options.format:
        page = read_document(Path(name), name, options)
        yield from require_fields(iter([page]), name, options.fields)
    else:
        with open_source(name, options.on_progress) as source:
            if source.head:
                yield from _read_source(source, options)


def _read_source(source: Source, options: ReadOptions) -> Iterator[Record]:
    name = source.name
    format = options.format or binary_format(name, source.head)
    if format == "xlsx":
        from es_simhash.files.xlsx import read_xlsx

        return read_xlsx(source, options)
    if format == "parquet":
        from es_simhash.files.parquet import read_parquet

        return read_parquet(source, options)

    text = decoded(source, options.encoding)
    if text.guess:
        name_guess(name, text.guess)
    format = format or _text_format(name, text.head, options)
    if format in ("csv", "tsv"):
        return read_delimited(name, text, "," if format == "csv" else "\t", options)
    if format == "text":
        records = read_lines(name, text, options)
        if source.is_slow() and not options.format:
            records = _while_plain(records, text.head, options)
    else:
        read_json = read_json_values if format == "json" else read_json_lines
        records = with_actions_joined(read_json(name, text))
        records = unwrapped(records, name, options, source.is_slow)
    return require_fields(records, name, options.fields, source.is_slow)


def _text_format(name: str, head: str, options: ReadOptions) -> str:
    named = format_by_name(name)
    if named in ("csv", "tsv"):
        return named
    if format := json_format(head):
        return format
    if named == "json" and head.lstrip().startswith("["):
        return "json"
    if named not in ("json", "jsonl") and looks_like_table(head, options):
        return "csv"
    if json_further_down(name, head) or named in ("json", "jsonl"):
        return "jsonl"
    if named:
        raise InputError(
            f"{name} is not {named}, despite its name; save it again, or give --format"
        )
    return "text"


def _while_plain(records: Iterator[Record], head: str, options: ReadOptions) -> Iterator[Record]:
    """A pipe's format was told from its first lines, which may have been only a greeting."""
    for record in islice(records, _GREETING_LINES):
        line = record.fields.get(options.fields[0], "")
        is_header = line not in options.fields and looks_like_table(line, options)
        if (json_format(line) or is_header) and line not in head:
            raise UsageError(
                f"{record.origin} is JSON or a header, but the lines above it came first and were "
                "taken for plain text; give --format jsonl, csv or text"
            )
        yield record
    yield from records
