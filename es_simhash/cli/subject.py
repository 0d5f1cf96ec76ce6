"""What `tune` and `report` look at: files, or an index."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

import click

from es_simhash.cli import options
from es_simhash.cli.options import F, Options
from es_simhash.cli.records import reading_files
from es_simhash.core.records import Record
from es_simhash.errors import UsageError


def files_or_index(command: F) -> F:
    """Gives the command `files`, `place`, `settings`, `id_field`, `reading` and `workers`."""
    for decorate in (
        options.workers_option,
        options.reading_options,
        options.id_field_option,
        options.settings_options,
        options.optional_place_options,
        click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path()),
    ):
        command = decorate(command)
    return command


def require_one(files: tuple[str, ...], place: Options) -> None:
    if bool(files) == ("index" in place):
        raise UsageError(f"give files or --index{', not both' if files else ''}")


def records(
    files: tuple[str, ...], settings: Options, id_field: str, reading: Options
) -> AbstractContextManager[Iterator[Record]]:
    from es_simhash.core.settings import chosen_settings, resolve

    return reading_files("Reading", files, resolve(chosen_settings(**settings)), id_field, reading)
