"""Which row of a table is its header: titles may stand above it, and data may look like it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from es_simhash.errors import UsageError
from es_simhash.files.fields import missing_field
from es_simhash.files.options import ReadOptions

_HEADER_SEARCH_ROWS = 50
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,:/ TZ+]*")
_IDENTIFIER = re.compile(r"[a-z_@][a-z\d_.]*")
_SENTENCE = re.compile(r".{10}[.!]$|[。！]$")
_NUMBERED = re.compile(r"column_\d+")
_NO_HEADER = "if its first row is data, give --no-header and a --field such as column_1"

Cells = Sequence[Any]


@dataclass(slots=True, eq=False)
class Row:
    number: int
    cells: Cells = ()
    error: str | None = None


def top_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows among which the header is sought."""
    return list(islice((row for row in rows if row.error or _names(row)), _HEADER_SEARCH_ROWS))


def find_header(top: Collection[Row], options: ReadOptions) -> Row | None:
    """The first row that names all the fields and is not data. Those above are titles or notes."""
    candidates = sorted(
        (row for row in top if not _lacking(row, options.fields)),
        # A title can be the bare name of a field; the real header then names the id as well.
        key=lambda row: (len(_lacking(row, options.optional_fields)), row.number),
    )
    return next((row for row in candidates if not _is_data(row, top, options)), None)


def refuse_rival(name: str, header: Row, top: Collection[Row], options: ReadOptions) -> None:
    """A row that would be skipped as a title might be the header, and this one a record."""
    rivals = [] if _is_set_apart(header, top) else _rivals(header, top)
    if rivals and _width(header) > 1 and _lacking(header, _wanted(options)):
        raise UsageError(
            f"the header of {name} could be row {rivals[0].number} or row {header.number}; "
            f"if it is {', '.join(_names(rivals[0])):.100}, name its column with --field, "
            f"and otherwise put a blank row above row {header.number}"
        )


def header_error(
    name: str, top: Collection[Row], options: ReadOptions, other_remedy: str = ""
) -> UsageError:
    """The error for a table without a header, listing the row that is most like one."""
    rows = sorted(
        top,
        key=lambda row: (
            len(_lacking(row, _wanted(options))),
            not _could_be_names(row),
            -len(_names(row)),
        ),
    )
    suspects = (row for row in top if _names_any(row, _wanted(options)))
    data = {row.number for row in suspects if _is_data(row, top, options)}
    likeliest = next((row for row in rows if row.number not in data), None)
    if not likeliest or not (missing := _lacking(likeliest, options.fields)):
        return UsageError(f"{name} has no header; {_NO_HEADER}")
    cuts = (row for row in top if row.number == likeliest.number)
    if any(map(_holds_values, cuts)) and not _names_any(likeliest, _wanted(options)):
        remedy = f"check --field, or {_NO_HEADER}{other_remedy}"
        return UsageError(f"{name} has no header that names {missing[0]!r}; {remedy}")
    return missing_field(name, missing, _names(likeliest), f"; {_NO_HEADER}{other_remedy}")


def numbered_header(name: str, width: int, options: ReadOptions) -> Cells:
    """Names for the columns of a table that has none."""
    header = Row(0, [f"column_{number}" for number in range(1, width + 1)])
    if missing := _lacking(header, options.fields):
        raise missing_field(name, missing, header.cells, ", or check --delimiter")
    return header.cells


def names_by_number(options: ReadOptions) -> bool:
    return options.no_header or any(map(_NUMBERED.fullmatch, options.fields))


def looks_like_header(row: Row) -> bool:
    return len(_names(row)) > 1 and _could_be_names(row)


def starts_table(first: Row, below: Sequence[Row], delimiter: str, options: ReadOptions) -> bool:
    """Whether short phrases are names of columns, and not the halves of a headline."""
    if not looks_like_header(first) or any(len(row.cells) != len(first.cells) for row in below):
        return False
    if _names_any(first, _wanted(options)):
        return True
    if not below:
        return False
    return (
        delimiter == "\t"
        or _has_identifiers(first)
        or any(
            all(len(cell) >= 3 * len(title) or _NUMBER_OR_DATE.fullmatch(cell) for cell in column)
            for title, *column in zip(first.cells, *(row.cells for row in below), strict=True)
        )
    )


def _is_data(row: Row, top: Collection[Row], options: ReadOptions) -> bool:
    """Whether a row only happens to hold a field's name, as a column of types may hold `text`."""
    wanted = _wanted(options)
    places = [at for at, cell in enumerate(row.cells) if key(cell) in map(key, wanted)]
    if len(places) == len(_names(row)) > 1:
        return False
    rivals = _rivals(row, top)
    if any(_width(rival) > 1 and _names_any(rival, wanted) for rival in rivals):
        return True
    if any(map(_has_identifiers, rivals)) and not _is_set_apart(row, top):
        return True
    recurs = any(
        key(other.cells[at]) == key(row.cells[at])
        for other in top
        # The header itself recurs where files were joined.
        if len(other.cells) == len(row.cells) > 1 and other.cells != row.cells
        for at in places
    )
    # One such sign can be chance.
    return sum((bool(rivals), recurs, not _could_be_names(row))) >= 2


def _rivals(row: Row, top: Iterable[Row]) -> list[Row]:
    """The rows above that could head a table with this row in it."""
    above = (other for other in top if other.number < row.number)
    return [other for other in above if _could_be_names(other) and _width(other) >= _width(row)]


def _is_set_apart(row: Row, top: Iterable[Row]) -> bool:
    """Whether it starts a block of rows, after a blank one."""
    numbers = {other.number for other in top}
    return row.number - 1 not in numbers and row.number + 1 in numbers


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def key(name: Any) -> str:
    """Names match whatever their case and spacing."""
    return "" if name is None else " ".join(str(name).split()).casefold()


def _names(row: Row) -> list[str]:
    return [str(cell).strip() for cell in row.cells if not is_blank(cell)]


def _width(row: Row) -> int:
    return max((at for at, cell in enumerate(row.cells, 1) if not is_blank(cell)), default=0)


def _could_be_names(row: Row) -> bool:
    return all(
        len(name) <= 30 and len(name.split()) <= 3 and not _NUMBER_OR_DATE.fullmatch(name)
        for name in _names(row) or ["0"]
    )


def _holds_values(row: Row) -> bool:
    """Whether it has a number, a date or a sentence. A long name, or a question, may be a title."""
    return any(_NUMBER_OR_DATE.fullmatch(name) or _SENTENCE.search(name) for name in _names(row))


def _has_identifiers(row: Row) -> bool:
    """Whether it is all names as programs write them, which a title hardly is."""
    return all(map(_IDENTIFIER.fullmatch, _names(row)))


def _wanted(options: ReadOptions) -> tuple[str, ...]:
    return (*options.fields, *options.optional_fields)


def _names_any(row: Row, fields: Sequence[str]) -> bool:
    return len(_lacking(row, fields)) < len(fields)


def _lacking(row: Row, fields: Sequence[str]) -> list[str]:
    keys = set(map(key, row.cells))
    return [field for field in fields if key(field) not in keys]
