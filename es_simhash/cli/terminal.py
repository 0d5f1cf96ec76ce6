"""Output. Results go to standard output and all else to standard error; users' text stays text."""

import io
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from es_simhash.core.jsontext import dumps
from es_simhash.core.text.markup import visible_text
from es_simhash.core.verdicts import Relation

# Control characters, and the ones that reverse the direction of the text after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNSAFE_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_OPENING_CHARACTERS = 80
_SPEED_SECONDS = 300
"""The time left rests on so long a past, as workers report in bursts."""


def tolerate_any_text() -> None:
    """A terminal that lacks a character shows its escape, rather than ending the job."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def safe(text: str) -> str:
    """The text with whatever could drive a terminal spelt out as an escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def opening(text: str) -> str:
    """The first words that a reader sees, which in a web page come after much markup."""
    words = visible_text(text).lstrip()[: 10 * _OPENING_CHARACTERS].split()
    return " ".join(words)[:_OPENING_CHARACTERS]


def snippet(text: str, columns: int = 60) -> str:
    """The start of a text on one line of at most this width. Chinese takes two columns."""
    line = safe(" ".join(text[: 10 * columns].split()))
    width = 0
    for position, character in enumerate(line):
        width += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if width >= columns:
            return line[:position] + "…"
    return line


def note(message: str) -> None:
    print(safe(message), file=sys.stderr, flush=True)


def json_line(value: Any) -> None:
    sys.stdout.buffer.write(safe_json(dumps(value)) + b"\n")


def safe_json(encoded: bytes) -> bytes:
    return _UNSAFE_IN_JSON.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), encoded)


def json_block(value: Any) -> None:
    """Indented, for people to read and paste."""
    import msgspec

    click.echo(safe_json(msgspec.json.format(dumps(value))))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def labelled(fields: Mapping[str, str]) -> list[str]:
    """A line for each of the fields that --show names."""
    return [snippet(f"{name}: {value}", 160) for name, value in fields.items()]


def in_plain_words(relation: Relation) -> str:
    """A `longer` duplicate is often the shorter text, so that word never stands alone."""
    return "longer (has text of its own)" if relation == "longer" else relation


def closeness(
    distance: int | None,
    similarity: float | None,
    figures_differ: bool | None,
    relation: Relation | None = None,
    subject: str = "",
) -> str:
    parts = [f"distance {distance}"]
    if relation:
        opening = f"{subject} is {'a ' * (relation == 'copy')}" if subject else ""
        parts.insert(0, opening + in_plain_words(relation))
    if similarity is not None:
        parts.append(f"similarity {similarity:.2f}")
    return ", ".join([*parts, "figures differ"] if figures_differ else parts)


@dataclass(frozen=True)
class Bar:
    """Call it with the amount done and the total."""

    _update: Callable[..., None] = lambda **changes: None

    def __call__(self, done: int, total: int | None) -> None:
        self._update(completed=done, total=total)

    def show_phase(self, phase: str) -> None:
        self._update(phase=f": {phase}")


@contextmanager
def progress(label: str, *, counts: bool = True) -> Iterator[Bar]:
    """Shown only on a terminal."""
    if not sys.stderr.isatty():
        yield Bar()
        return
    from rich import console
    from rich import progress as bars

    amount = bars.MofNCompleteColumn() if counts else bars.TaskProgressColumn()
    title = label + "{task.fields[phase]}"
    columns = (title, bars.BarColumn(), amount, bars.TimeRemainingColumn(), "left")
    screen = console.Console(stderr=True, highlight=False, emoji=False)
    with bars.Progress(
        *columns,
        console=screen,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=_SPEED_SECONDS,
    ) as bar:
        yield Bar(partial(bar.update, bar.add_task(label, total=None, phase="")))
