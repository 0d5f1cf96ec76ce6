"""`es-simhash backfill` and `es-simhash repair`"""

import sys

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.cluster import spreading_arguments
from es_simhash.cli.options import Options
from es_simhash.cli.records import Account
from es_simhash.core.jsontext import Json

_order_option = click.option(
    "--order-by",
    metavar="FIELD[:desc]",
    multiple=True,
    help="The first copy by this field is the keeper; repeat to break ties.",
)


@click.command()
@_order_option
@options.query_option
@click.option("--dry-run", is_flag=True, help="Give the verdicts, but write nothing.")
@click.option("--rate", type=float, metavar="N", help="At most this many documents a second.")
@click.option("--follow", is_flag=True, help="Keep judging and mending until Ctrl-C.")
@click.option(
    "--interval",
    type=click.FloatRange(0),
    default=2.0,
    show_default=True,
    metavar="SECONDS",
    help="How often --follow looks for more.",
)
@click.option("--change-settings", is_flag=True, help="Store the given settings; judge all anew.")
@options.exclusive_option
@options.place_options
@options.settings_options
@options.prefer_option
@options.batch_size_option
@options.spreading_options
@options.json_option
def backfill(
    order_by: tuple[str, ...],
    query: Json | None,
    dry_run: bool,
    rate: float | None,
    follow: bool,
    interval: float,
    change_settings: bool,
    exclusive: bool,
    place: Options,
    settings: Options,
    batching: Options,
    spreading: Options,
    as_json: bool,
) -> None:
    """Add fingerprints and groups to an existing index, in place.

    If it is stopped, run it again: it does only what is left.
    """
    index = options.open_index(place, settings | {"exclusive": exclusive})
    spread, account = spreading_arguments(spreading), Account(as_json)
    try:
        with index, terminal.progress("Backfilling") as show:

            def on_progress(done: int, total: int) -> None:
                sys.stdout.flush()
                show(done, total)

            index.backfill(
                order_by=order_by,
                query=query,
                dry_run=dry_run,
                rate=rate,
                follow=interval if follow else None,
                change_settings=change_settings,
                on_verdict=account.add,
                on_progress=on_progress,
                on_phase=show.show_phase,
                on_note=terminal.note,
                **batching,
                **spread,
            )
    except KeyboardInterrupt:
        if not follow:
            raise
    account.close("document")
    if dry_run:
        terminal.note("dry run: nothing was written")
    if not follow:  # a follower has named each failure as it came, and was asked to stop
        account.exit()


@click.command()
@_order_option
@options.query_option
@options.exclusive_option
@options.place_options
@options.stored_settings_options
@options.spreading_options
@options.json_option
def repair(
    order_by: tuple[str, ...],
    query: Json | None,
    exclusive: bool,
    place: Options,
    settings: Options,
    spreading: Options,
    as_json: bool,
) -> None:
    """Make groups true again.

    Judges anew what was edited, what lost its keeper, and keepers that two writers both made.
    """
    index = options.open_index(place, settings | {"exclusive": exclusive})
    spread, account = spreading_arguments(spreading), Account(as_json)
    with terminal.progress("Repairing") as show:
        found = index.repair(
            order_by=order_by,
            query=query,
            on_verdict=account.add,
            on_progress=show,
            on_phase=show.show_phase,
            **spread,
        )
    terminal.note(
        f"found {found.edited:,} edited, {terminal.counted(found.rival_keepers, 'rival keeper')} "
        f"and {terminal.counted(found.orphans, 'orphan')}"
    )
    account.close("new verdict")
    account.exit()
