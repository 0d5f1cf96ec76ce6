"""Plain text: a document a line, or a document a file. HTML is left for the normaliser."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from es_simhash.core.records import Record
from es_simhash.errors import InputError, SimhashWarning
from es_simhash.files.decoding import BAD_BYTES, BOM, Text, decoded, name_guess
from es_simhash.files.formats import binary_format, suffix_of
from es_simhash.files.limits import MAX_RECORD_SIZE, TOO_LARGE
from es_simhash.files.options import ReadOptions
from es_simhash.files.source import open_source, read_errors

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_DOCUMENT_SUFFIXES = (".txt", ".text", ".md", ".rst", *HTML_SUFFIXES)


def read_lines(name: str, text: Text, options: ReadOptions) -> Iterator[Record]:
    for number, line in text.filled_lines():
        yield _text_record(line, f"{name}:{number}", options)


def read_folder(folder: Path, options: ReadOptions) -> Iterator[Record]:
    found, skipped = False, 0
    guesses: Counter[str] = Counter()

    def name_first(path: object, encoding: str) -> None:
        guesses[encoding] += 1
        if guesses[encoding] == 1:
            name_guess(path, encoding)

    for path in _files(folder):
        if _is_document(path):
            found = True
            yield read_document(path, path.relative_to(folder).as_posix(), options, name_first)
        else:
            skipped += 1
    for encoding, count in guesses.items():
        if count > 1:
            name_guess(f"{count:,} files of {folder}", encoding)
    kinds = ", ".join(_DOCUMENT_SUFFIXES)
    if skipped and not found:
        raise InputError(f"{folder} has no documents ({kinds}); to read other files, name each")
    if skipped:
        message = f"{folder}: skipped {skipped} file(s) that are not documents ({kinds})"
        warnings.warn(message, SimhashWarning, stacklevel=1)


def read_document(
    path: Path,
    document_id: str,
    options: ReadOptions,
    on_guess: Callable[[object, str], None] = name_guess,
) -> Record:
    """A whole file as one record."""
    origin = f"{path}:1"
    try:
        with open_source(str(path), options.on_progress) as source:
            if binary_format(source.name, source.head):
                return Record({}, origin, "not a text file; name it as an input of its own")
            text = decoded(source, options.encoding)
            text.stream.reconfigure(newline=None)
            content = text.stream.read(MAX_RECORD_SIZE + 2).removeprefix(BOM)
    except InputError as error:
        return Record({}, origin, str(error))
    if text.guess:
        on_guess(path, text.guess)
    record = _text_record(content, origin, options)
    if options.optional_fields and not record.error:
        printable_id = os.fsencode(document_id).decode("utf-8", "backslashreplace")
        record.fields = {options.optional_fields[0]: printable_id, **record.fields}
        record.is_listed = True
    return record


def folder_size(folder: Path) -> int:
    documents = filter(_is_document, _files(folder))
    return sum(path.stat().st_size for path in documents)


def _text_record(content: str, origin: str, options: ReadOptions) -> Record:
    try:
        if len(content.encode()) > MAX_RECORD_SIZE:
            return Record({}, origin, TOO_LARGE)
    except UnicodeError:
        return Record({}, origin, BAD_BYTES)
    return Record({options.fields[0]: content}, origin)


def _files(folder: Path) -> Iterator[Path]:
    """Everything below a folder that is not hidden, in order of name."""
    with read_errors(folder):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for path in paths:
        if path.is_dir() and not path.is_symlink():  # links can form loops
            yield from _files(path)
        else:
            yield path


def _is_document(path: Path) -> bool:
    return suffix_of(path.name) in ("", *_DOCUMENT_SUFFIXES) and path.is_file()
