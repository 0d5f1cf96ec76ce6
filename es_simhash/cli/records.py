"""Reading files with a progress bar, and accounting for the verdicts of their records."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from es_simhash.cli import terminal
from es_simhash.cli.options import Options
from es_simhash.core.records import Record
from es_simhash.core.verdicts import Summary, Verdict
from es_simhash.files import input_size, read_records

if TYPE_CHECKING:
    from es_simhash.core.settings import Settings

_FAILURES_SHOWN = 20


@contextmanager
def reading_files(
    label: str, paths: Sequence[str], settings: "Settings", id_field: str, reading: Options
) -> Iterator[Iterator[Record]]:
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        show(done, total)

    records = read_records(
        paths,
        # A mistyped id field would give every record a new id, and so a second copy in the index.
        fields=[*settings.source_fields, *({id_field} - {"id"})],
        optional_fields=[id_field],
        time_field=settings.time_field,
        on_progress=advance,
        **reading,
    )
    total = input_size(paths)
    with terminal.progress(label, counts=False) as show:
        yield records


class Account:
    """Prints verdicts as they come, and their totals at the end."""

    def __init__(self, as_json: bool) -> None:
        self.summary = Summary()
        self.left_out = 0
        self._as_json = as_json

    def add(self, verdict: Verdict) -> None:
        self.summary.add(verdict)
        self.left_out += verdict.skipped
        if self._as_json:
            terminal.json_line(verdict)
        if verdict.error and self.summary.failed <= _FAILURES_SHOWN:
            # A record whose id could not be read goes by its place, which the error begins with.
            terminal.note(f"failed: {verdict.id}: {verdict.error.removeprefix(f'{verdict.id}: ')}")

    def close(self, noun: str = "record") -> None:
        sys.stdout.flush()
        summary = self.summary
        parts = [f"{summary.unique:,} unique", terminal.counted(summary.duplicate, "duplicate")]
        if summary.figures_differ:
            parts[-1] += f" ({summary.figures_differ:,} with other figures)"
        if summary.no_text:
            parts.append(f"{summary.no_text:,} with no text")
        if summary.failed:
            hint = "" if summary.failed <= _FAILURES_SHOWN else " (--json lists them all)"
            parts.append(f"{summary.failed:,} failed{hint}")
        terminal.note(f"{terminal.counted(summary.total, noun)}: {', '.join(parts)}")

    def note_left_out(self) -> None:
        terminal.note(f"left out {terminal.counted(self.left_out, 'duplicate')}")
        note_near_copies(self.summary.duplicate - self.left_out)

    def exit(self) -> None:
        if self.summary.failed:
            sys.exit(1)


remove_option = click.option(
    "--remove",
    type=click.Choice(["covered", "all"]),
    help="Which duplicates go: those that say nothing new, or all.  [default: covered]",
)


def note_near_copies(count: int) -> None:
    if count:
        copies = "1 near copy that says" if count == 1 else f"{count:,} near copies that say"
        terminal.note(f"kept {copies} something new; --remove all keeps one document a story")
