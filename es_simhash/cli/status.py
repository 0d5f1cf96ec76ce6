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
@click.option(
    "--sample",
    default=2000,
    show_default=True,
    metavar="N",
    help="Keepers to check for doubles and edits.",
)
@options.stored_settings_options
@click.option("--check", is_flag=True, help="Exit with status 1 if there is a problem.")
@options.json_option
def status(place: Options, settings: Options, sample: int, check: bool, as_json: bool) -> None:
    """Show an index's totals and problems, and what mends each."""
    index = options.open_index(place, settings)
    with terminal.progress("Looking for orphans") as show:
        found = index.status(on_progress=show, sample=sample)
    if as_json:
        terminal.json_line(asdict(found))
    else:
        _show_status(found)
    if check and found.problems:
        raise SystemExit(1)


def _show_status(found: "Status") -> None:
    for label, value in _rows(found):
        click.echo(f"{click.style(f'{label:<15}', dim=True)}{terminal.safe(value)}")
    if found.largest_groups:
        click.secho("\nLargest groups", bold=True)
    for group in found.largest_groups:
        click.echo(f"{group.size:>7,}  {_keeper(group)}")
    click.secho("\nProblems" if found.problems else "\nNo problems found", bold=True)
    for problem in found.problems:
        click.secho(f"  {terminal.safe(problem.message)}", fg="yellow")
        click.echo(f"    {terminal.safe(problem.command)}")
    if found.to_story_rule:
        click.secho("\nThreshold rule", bold=True)
        click.echo("  New indices use the story rule, which is right more often. To move this one:")
        click.echo(f"    {terminal.safe(found.to_story_rule)}")
    if found.not_checked:
        click.secho("\nNot checked", bold=True)
    for omission in found.not_checked:
        click.echo(f"  {terminal.safe(omission)}")


@click.command()
@options.place_options
@click.option("--limit", type=int, metavar="N", help="Only the N largest groups.")
@click.option("--members", type=int, metavar="N", help="Only the N farthest duplicates of each.")
@options.show_option
@options.stored_settings_options
@options.json_option
def groups(
    place: Options,
    settings: Options,
    limit: int | None,
    members: int | None,
    show: tuple[str, ...],
    as_json: bool,
) -> None:
    """List each keeper with its duplicates, largest group first."""
    listed = 0
    index = options.open_index(place, settings)
    for group in index.groups(limit=limit, members=members, show=show):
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
    relations = ", ".join(
        f"{count:,} {terminal.in_plain_words(name)}"
        for name, count in sorted(found.relations.items())
    )
    return [
        ("index", found.index),
        ("recipe", found.recipe or "none yet"),
        ("settings", ", ".join(settings) or "none yet"),
        ("documents", f"{found.documents:,}"),
        ("fingerprinted", share(found.fingerprinted)),
        ("no text", f"{found.no_text:,}"),
        ("keepers", f"{found.keepers:,}"),
        ("duplicates", f"{share(found.duplicates)}, {found.figures_differ:,} with other figures"),
        *[("relations", relations)] * bool(relations),
        ("groups", f"{found.groups:,}"),
    ]


def _keeper(group: "Group") -> str:
    if group.keeper is None:
        return click.style("(the keeper is gone or has changed; run `repair`)", fg="yellow")
    name = click.style(terminal.safe(group.keeper.id), bold=True)
    return f"{name}  {terminal.snippet(group.keeper.text)}"


def _show(group: "Group") -> None:
    click.echo(_keeper(group))
    for line in terminal.labelled(group.keeper.fields if group.keeper else {}):
        click.echo(f"  {line}")
    for member in group.duplicates:
        how = terminal.closeness(
            member.distance, member.similarity, member.figures_differ, member.relation
        )
        click.echo(f"  = {terminal.safe(member.id)}  {click.style(how, dim=True)}")
        for line in (*terminal.labelled(member.fields), terminal.snippet(member.text, 72)):
            click.echo(f"    {line}")
    if group.unlisted:
        click.echo(f"  and {group.unlisted:,} more")
    click.echo()
