"""`es-simhash prune`, `restore` and `uninstall`"""

import shlex
import time

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.cli.records import note_near_copies, remove_option
from es_simhash.core.jsontext import Json
from es_simhash.core.verdicts import Remove


@click.command()
@click.option("--confirm", is_flag=True, help="Really delete. Otherwise only count.")
@click.option(
    "--backup",
    type=click.Path(),
    help="New file for the deleted documents.  [default: pruned-<time>.jsonl]",
)
@remove_option
@options.query_option
@options.place_options
@options.stored_settings_options
@options.json_option
def prune(
    confirm: bool,
    backup: str | None,
    remove: Remove | None,
    query: Json | None,
    place: Options,
    settings: Options,
    as_json: bool,
) -> None:
    """Delete the duplicates that say nothing new, after backing them up.

    Spares any that changed since their verdict, or whose keeper is gone or changed.
    """
    backup = backup or time.strftime("pruned-%Y%m%d-%H%M%S.jsonl")
    with terminal.progress("Pruning") as show:
        summary = options.open_index(place, settings).prune(
            confirm=confirm,
            backup=backup,
            query=query,
            remove=remove or "covered",
            on_progress=show,
        )
    if as_json:
        terminal.json_line(vars(summary) | {"backup": backup if confirm else None})
    deleted = terminal.counted(summary.deleted, "duplicate")
    if confirm:
        terminal.note(f"deleted {deleted}; `{_undo(backup, place)}` brings them back")
    else:
        terminal.note(f"dry run: would delete {deleted}; add --confirm to do it")
    note_near_copies(summary.near_copies)
    for count, why in (
        (summary.edited, "that changed since their verdict (run `repair`)"),
        (summary.orphans, "whose keeper is gone or changed (run `repair`)"),
        (summary.parents, "that can have children in a join field"),
        (summary.overridden, "that an editor promoted or set apart"),
    ):
        if count:
            terminal.note(f"spared {count:,} {why}")
    if summary.put_back:
        terminal.note(
            f"put back {summary.put_back:,} whose text would have been lost (run `repair`)"
        )


def _undo(backup: str, place: Options) -> str:
    """It leaves out how to connect, as a URL can hold a password."""
    file = f"./{backup}" if backup.startswith("-") else backup
    target = ["--target", place["target"]] if "target" in place else []
    return shlex.join(["es-simhash", "restore", file, "--index", place["index"], *target])


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--write-to",
    metavar="NAME",
    help="If --index is a pattern, the index for documents whose own is gone.",
)
@options.place_options
@options.json_option
def restore(backup: str, write_to: str | None, place: Options, as_json: bool) -> None:
    """Put back what `prune` deleted.

    A document that is in the index is never overwritten.
    """
    summary = options.open_index(place, {"write_to": write_to}).restore(backup)
    if as_json:
        terminal.json_line(summary)
    restored = terminal.counted(summary.restored, "document")
    terminal.note(f"restored {restored}; {summary.present:,} were there already")


@click.command()
@options.place_options
@options.stored_settings_options
@options.json_option
def uninstall(place: Options, settings: Options, as_json: bool) -> None:
    """Strip our fields and settings from an index."""
    with terminal.progress("Stripping") as show:
        stripped = options.open_index(place, settings).uninstall(on_progress=show)
    if as_json:
        terminal.json_line({"stripped": stripped})
    terminal.note(f"stripped {terminal.counted(stripped, 'document')}, and removed the settings")
