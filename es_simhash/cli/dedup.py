"""`es-simhash dedup`"""

import os
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.garbage import collect_garbage_seldom
from es_simhash.cli.options import Options
from es_simhash.cli.records import Account, reading_files, remove_option
from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.errors import UsageError
from es_simhash.files import input_size, open_writer, read_records
from es_simhash.files.writing import with_field

_LARGE_INPUT = 3_000_000
"""Bytes. Less is judged in about the time that worker processes take to start."""
_MOST_WORKERS = 4
"""More would only wait for the one process that reads the input and gives the verdicts."""


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    help="Write the records that stay here: .jsonl, .csv or .parquet.",
)
@click.option(
    "--removed",
    type=click.Path(),
    help="Write the records that are left out here, each with the id that covers it.",
)
@remove_option
@click.option(
    "--keep",
    type=click.Choice(["first", "longest"]),
    default="first",
    show_default=True,
    help="Which copy is the keeper.",
)
@click.option(
    "--against",
    multiple=True,
    type=click.Path(),
    help="Copies of this file's texts are duplicates.",
)
@click.option("--raw-cells", is_flag=True, help="In a CSV, do not guard cells that start with =.")
@options.id_field_option
@options.settings_options
@options.reading_options
@options.batching_options
@options.json_option
def dedup(
    files: tuple[str, ...],
    output: str | None,
    removed: str | None,
    remove: Remove | None,
    keep: Literal["first", "longest"],
    against: tuple[str, ...],
    raw_cells: bool,
    id_field: str,
    settings: Options,
    reading: Options,
    batching: Options,
    as_json: bool,
) -> None:
    """Find the near-duplicates in files, with no server.

    A FILE can also be a folder, or - for standard input.
    """
    collect_garbage_seldom()
    from es_simhash.core.settings import chosen_settings, resolve
    from es_simhash.jobs.dedup import Dedup
    from es_simhash.pipeline.batches import Batching

    if (*files, *against).count("-") > 1:
        raise UsageError("standard input can be read only once; save it to a file first")
    if output and removed and Path(output).resolve() == Path(removed).resolve():
        raise UsageError(f"--output and --removed both name {output}; give each its own file")
    resolved = resolve(chosen_settings(**settings))
    remove = remove or ("covered" if output or removed else None)
    if resolved.rule.reads_texts and (input_size(files) or 0) > _LARGE_INPUT:
        batching = {"workers": min(os.cpu_count() or 1, _MOST_WORKERS)} | batching
    job = Dedup(resolved, id_field, Batching(**batching), remove)
    references = read_records(
        against,
        fields=resolved.source_fields,
        time_field=resolved.time_field,
        optional_fields=[id_field],
        **reading,
    )
    account = Account(as_json)
    groups = None if as_json or output or removed else _Groups(has_references=bool(against))
    with ExitStack() as stack:
        records = stack.enter_context(reading_files("Reading", files, resolved, id_field, reading))
        opened = partial(open_writer, inputs=[*files, *against], raw_cells=raw_cells)
        staying = stack.enter_context(opened(output)) if output else None
        going = stack.enter_context(opened(removed)) if removed else None
        for item, verdict in job.run(records, keep, references):
            account.add(verdict)
            if going and verdict.skipped:
                going.write(with_field(item.record, "covered_by", verdict.covered_by))
            elif staying and not verdict.skipped and verdict.status != "failed":
                staying.write(item.record)
            if groups:
                groups.add(verdict, item.content.text)
    if groups:
        groups.show()
    account.close()
    if output:
        written = account.summary.total - account.summary.failed - account.left_out
        terminal.note(f"wrote {terminal.counted(written, 'record')} to {output}")
    if remove:
        account.note_left_out()
    account.exit()


class _Groups:
    """Each keeper with its duplicates, for people to read."""

    def __init__(self, has_references: bool) -> None:
        self._has_references = has_references
        self._starts: dict[str | None, str] = {}
        self._copies: defaultdict[str | None, list[tuple[Verdict, str]]] = defaultdict(list)

    def add(self, verdict: Verdict, text: str) -> None:
        if verdict.status == "duplicate":
            self._copies[verdict.duplicate_of].append((verdict, terminal.opening(text)))
        elif verdict.status == "unique":
            self._starts[verdict.id] = (
                "(several keepers have this id)"
                if verdict.id in self._starts
                else terminal.opening(text)
            )

    def show(self) -> None:
        for keeper, copies in self._copies.items():
            heading = self._starts.get(keeper, "(from --against)")
            if keeper in self._starts and self._has_references:
                heading = ""  # a record of --against may have the same id, and be the keeper
            name = click.style(terminal.safe(str(keeper)), bold=True)
            click.echo(f"{name}  {terminal.snippet(heading)}".rstrip())
            for verdict, start in copies:
                how = terminal.closeness(
                    verdict.distance, verdict.similarity, verdict.figures_differ, verdict.relation
                )
                click.echo(f"  = {terminal.safe(verdict.id)}  {click.style(how, dim=True)}")
                click.echo(f"    {terminal.snippet(start, 72)}")
            click.echo()
