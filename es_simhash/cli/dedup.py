"""`es-simhash dedup`"""

from collections import defaultdict
from contextlib import ExitStack
from typing import Literal

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.garbage import collect_garbage_seldom
from es_simhash.cli.options import Options
from es_simhash.cli.records import Account, note_left_out, reading_files
from es_simhash.core.verdicts import Summary, Verdict
from es_simhash.errors import UsageError
from es_simhash.files import open_writer, read_records


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@click.option(
    "-o", "--output", type=click.Path(), help="Write the keepers here: .jsonl, .csv or .parquet."
)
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
    resolved = resolve(chosen_settings(**settings))
    job = Dedup(resolved, id_field, Batching(**batching))
    references = read_records(
        against,
        fields=resolved.source_fields,
        time_field=resolved.time_field,
        optional_fields=[id_field],
        **reading,
    )
    account, left_out = Account(as_json), Summary()
    groups = None if as_json or output else _Groups(has_references=bool(against))
    with ExitStack() as stack:
        records = stack.enter_context(reading_files("Reading", files, resolved, id_field, reading))
        writer = None
        if output:
            opened = open_writer(output, inputs=[*files, *against], raw_cells=raw_cells)
            writer = stack.enter_context(opened)
        for item, verdict in job.run(records, keep, references):
            account.add(verdict)
            if verdict.status == "duplicate" and verdict.relation != "longer":
                left_out.add(verdict)
            elif writer and verdict.status != "failed":
                writer.write(item.record)
            if groups:
                groups.add(verdict, item.content.text)
    if groups:
        groups.show()
    account.close()
    if output:
        summary = account.summary
        longer = summary.duplicate - left_out.duplicate
        written = terminal.counted(summary.unique + summary.no_text + longer, "record")
        why = f", with {terminal.counted(longer, 'duplicate')} longer than the keeper"
        terminal.note(f"wrote {written} to {output}{why if longer else ''}")
        note_left_out(left_out.duplicate, left_out.figures_differ)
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
