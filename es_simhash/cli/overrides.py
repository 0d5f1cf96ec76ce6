"""`es-simhash overrides`"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import F, Options

if TYPE_CHECKING:
    from es_simhash.core.overrides import Override
    from es_simhash.jobs.overrides import Overrides

_note_option = click.option("--note", metavar="TEXT", help="Why, for whoever reads the list.")


def _common(command: F) -> F:
    return options.exclusive_option(options.place_options(options.json_option(command)))


@click.group()
def overrides() -> None:
    """Record editors' decisions, which outrank the match rule."""


@overrides.command()
@click.argument("a")
@click.argument("b")
@_note_option
@_common
def separate(
    a: str, b: str, note: str | None, place: Options, exclusive: bool, as_json: bool
) -> None:
    """Keep two documents in different stories."""
    _print([_open(place, exclusive).separate(a, b, note=note)], as_json)


@overrides.command()
@click.argument("a")
@click.argument("b")
@_note_option
@_common
def merge(a: str, b: str, note: str | None, place: Options, exclusive: bool, as_json: bool) -> None:
    """Make the story of B part of the story of A."""
    _print([_open(place, exclusive).merge(a, b, note=note)], as_json)


@overrides.command()
@click.argument("id")
@_note_option
@_common
def promote(id: str, note: str | None, place: Options, exclusive: bool, as_json: bool) -> None:
    """Make a document the keeper of its story."""
    _print([_open(place, exclusive).promote(id, note=note)], as_json)


@overrides.command()
@click.argument("file", type=click.Path())
@_common
def apply(file: str, place: Options, exclusive: bool, as_json: bool) -> None:
    """Take the decisions in a file, as the console exports it."""
    _print(_open(place, exclusive).apply(file), as_json)


@overrides.command("list")
@options.place_options
@options.json_option
def list_all(place: Options, as_json: bool) -> None:
    """Show the decisions in force, oldest first."""
    _print(_open(place, exclusive=False).list(), as_json)


@overrides.command()
@click.argument("override_id")
@_common
def undo(override_id: str, place: Options, exclusive: bool, as_json: bool) -> None:
    """Withdraw a decision, by the id that `list` shows."""
    _print([_open(place, exclusive).undo(override_id)], as_json)
    terminal.note("withdrawn")


@overrides.command("forget-missing")
@options.place_options
def forget_missing(place: Options) -> None:
    """Go on without decisions that were lost, as by a restore."""
    options.open_index(place, {}).forget_missing_overrides()
    terminal.note("any missing overrides are forgotten; `repair` lets the match rule decide again")


def _open(place: Options, exclusive: bool) -> "Overrides":
    return options.open_index(place, {"exclusive": exclusive}).overrides


def _print(decisions: Sequence["Override"], as_json: bool) -> None:
    from es_simhash.inspection.as_json import override_json

    for one in decisions:
        if as_json:
            terminal.json_line(override_json(one))
        else:
            parts = (one.id, f"{one.time[:19]}Z", one.action, *one.ids, one.note)
            click.echo(terminal.safe("  ".join(filter(None, parts))))
