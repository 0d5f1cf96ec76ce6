"""`es-simhash ingest`"""

import sys
from contextlib import ExitStack, closing
from typing import Literal

import click
from click.core import ParameterSource

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.cli.records import Account, reading_files, remove_option
from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.files import is_live

_FEED_WAIT = 0.5


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@click.option(
    "--on-duplicate",
    type=click.Choice(["tag", "skip"]),
    default="tag",
    show_default=True,
    help="Index a duplicate and mark it, or leave it out if it says nothing new.",
)
@remove_option
@click.option(
    "--max-wait",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="How long a record may wait for its batch to fill.  [default: 0.5 for a pipe]",
)
@click.option(
    "--write-to",
    metavar="NAME",
    help="If --index is a pattern, the index for new documents; it may be '<news-{now/d}>'.",
)
@options.exclusive_option
@options.place_options
@options.id_field_option
@options.settings_options
@options.prefer_option
@options.reading_options
@options.batching_options
@options.json_option
def ingest(
    files: tuple[str, ...],
    on_duplicate: Literal["tag", "skip"],
    remove: Remove | None,
    max_wait: float | None,
    write_to: str | None,
    exclusive: bool,
    place: Options,
    id_field: str,
    settings: Options,
    reading: Options,
    batching: Options,
    as_json: bool,
) -> None:
    """Index documents, judging each as it comes.

    Creates the index if need be. It is safe to run again: a replay changes nothing.
    """
    from es_simhash.pipeline.intake import without_clashes

    index = options.open_index(place, settings | {"exclusive": exclusive, "write_to": write_to})
    account, is_feed = Account(as_json), is_live(files)
    batching["max_wait"] = _FEED_WAIT if is_feed and max_wait is None else max_wait
    id_source = click.get_current_context().get_parameter_source("id_field")
    with ExitStack() as stack:
        records = stack.enter_context(
            reading_files("Ingesting", files, index.settings, id_field, reading)
        )
        if id_source is ParameterSource.DEFAULT and not is_feed:
            records = without_clashes(records, index.settings)
        verdicts = index.ingest(
            records, on_duplicate, remove=remove or "covered", id_field=id_field, **batching
        )
        stack.enter_context(closing(verdicts))
        for verdict in verdicts:
            account.add(verdict)
            if is_feed and not as_json:
                click.echo(_line(verdict))
            sys.stdout.flush()
    account.close()
    if on_duplicate == "skip":
        account.note_left_out()
    account.exit()


def _line(verdict: Verdict) -> str:
    keeper = f" of {verdict.duplicate_of}" if verdict.duplicate_of else ""
    return terminal.safe(f"{verdict.id}  {verdict.status}{keeper}")
