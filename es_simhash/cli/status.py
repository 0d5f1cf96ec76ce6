"""`es-simhash status` and `es-simhash groups`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options

if TYPE_CHECKING:
    from es_simhash.inspection.evidence import Group
    from es_simhash.inspection.status import Status


@click.command()
@options.place_options
@options.settings_options
@options.json_option
def status(place: Options, settings: Options, as_json: bool) -> None:
    """Show an index's totals and problems, and what mends each."""
    index = options.open_index(place, settings)
    with terminal.progress("Looking for orphans") as show:
        found = index.status(on_progress=show)
    if as_json:
        terminal.json_line(asdict(found))
        return
    for label, value in _rows(found):
        click.echo(f"{click.style(f'{label:<15}', dim=True)}{terminal.safe(value)}")
    if found.largest_groups:
        click.secho("\nLargest groups", bold=True)
    for group in found.largest_groups:
        click.echo(f"{group.size:>7,}  {_keeper(group)}")
    click.secho("\nProblems" if found.problems else "\nNo problems", bold=True)
    for problem in found.problems:
        click.secho(f"  {terminal.safe(problem.message)}", fg="yellow")
        click.echo(f"    {terminal.safe(problem.command)}")


@click.command()
@options.place_options
@click.option("--limit", type=int, metavar="N", help="Only the N largest groups.")
@click.option("--members", type=int, metavar="N", help="Only the N farthest duplicates of each.")
@options.settings_options
@options.json_option
def groups(
    place: Options, settings: Options, limit: int | None, members: int | None, as_json: bool
) -> None:
    """List each keeper with its duplicates, largest group first."""
    listed = 0
    for group in options.open_index(place, settings).groups(limit=limit, members=members):
        listed += 1
        if as_json:
            terminal.json_line(asdict(group))
        else:
            _show(group)
    terminal.note(terminal.counted(listed, "group"))


def _rows(found: "Status") -> list[tuple[str, str]]:
    def share(count: int) -> str:
        return f"{count:,} ({count / (found.documents or 1):.1%})"

    settings = [
        f"{name} {'+'.join(value) if isinstance(value, tuple) else value}"
        for name, value in (found.settings or {}).items()
        if name != "recipe" and value is not None and value is not False
    ]
    return [
        ("index", found.index),
        ("recipe", found.recipe or "none yet"),
        ("settings", ", ".join(settings) or "none yet"),
        ("documents", f"{found.documents:,}"),
        ("fingerprinted", share(found.fingerprinted)),
        ("no text", f"{found.no_text:,}"),
        ("keepers", f"{found.keepers:,}"),
        ("duplicates", f"{share(found.duplicates)}, {found.figures_differ:,} with other figures"),
        ("groups", f"{found.groups:,}"),
    ]


def _keeper(group: "Group") -> str:
    if group.keeper is None:
        return click.style("(the keeper is gone or has changed; run `repair`)", fg="yellow")
    name = click.style(terminal.safe(group.keeper.id), bold=True)
    return f"{name}  {terminal.snippet(group.keeper.text)}"


def _show(group: "Group") -> None:
    click.echo(_keeper(group))
    for member in group.duplicates:
        how = terminal.closeness(member.distance, member.similarity, member.figures_differ)
        click.echo(f"  = {terminal.safe(member.id)}  {click.style(how, dim=True)}")
        click.echo(f"    {terminal.snippet(member.text, 72)}")
    if group.unlisted:
        click.echo(f"  and {group.unlisted:,} more")
    click.echo()
