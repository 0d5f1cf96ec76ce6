"""`es-simhash timeline` and `es-simhash sources`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.core.jsontext import Json

if TYPE_CHECKING:
    from es_simhash.inspection.provenance import Publication

_FIRST = '"first" means first in this index'
_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


@click.command()
@click.argument("id")
@options.provenance_options
@options.show_option
@options.place_options
@options.json_option
def timeline(
    id: str, provenance: Options, show: tuple[str, ...], place: Options, as_json: bool
) -> None:
    """List a story's documents by time, and how each differs from the first.

    ID is that of any document in the story, or of its group.
    """
    story = options.open_index(place, {}).timeline(id, show=show, **provenance)
    for one in story:
        if as_json:
            terminal.json_line(asdict(one))
        else:
            _show(one, is_first=one is story[0])
    terminal.note(f"{terminal.counted(len(story), 'document')}; {_FIRST}")


@click.command()
@options.provenance_options
@options.query_option
@options.place_options
@options.json_option
def sources(provenance: Options, query: Json | None, place: Options, as_json: bool) -> None:
    """Count how often each source is first, and whom it follows.

    "First" means first in this index, among the stories that have copies.
    """
    found = options.open_index(place, {}).sources(query=query, **provenance)
    if not as_json:
        click.secho("documents    first  reposts  median lag  source", dim=True)
    for one in found:
        if as_json:
            terminal.json_line(asdict(one))
            continue
        counts = f"{one.documents:>9,}{one.first:>9,}{one.reposts:>9,}{_lag(one.median_lag):>12}"
        name = click.style(terminal.safe(one.source or "(none)"), bold=True)
        leader = f"  follows {one.follows} ({one.followed:,})" if one.follows else ""
        click.echo(f"{counts}  {name}{terminal.safe(leader)}")
    terminal.note(f"{terminal.counted(len(found), 'source')}; {_FIRST}")


def _show(one: "Publication", is_first: bool) -> None:
    lag = "first" if is_first else f"+{_lag(one.lag)}"
    when = f"{one.time:%Y-%m-%d %H:%M} UTC  {lag}" if one.time else "no time"
    name = click.style(terminal.safe(one.id), bold=True)
    click.echo(f"{when}  {name}{' (keeper)' * one.is_keeper}  {terminal.safe(one.source or '')}")
    lines = terminal.labelled(one.fields)
    if is_first:
        lines.append(terminal.snippet(one.text, 76))
    elif one.differences:
        figures = ", figures differ" if one.figures_differ else ""
        lines.append(f"{one.added:,} characters added, {one.removed:,} removed{figures}")
    elif one.similarity is not None:
        lines.append("the same words")
    for passage in one.differences[:3]:
        sides = (("-", passage.a), ("+", passage.b))
        lines.append("  ".join(f"{sign} {terminal.snippet(s, 36)}" for sign, s in sides if s))
    for line in lines:
        click.echo(f"    {line}")


def _lag(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit = next((unit for unit, size in _UNITS.items() if seconds >= size), "s")
    return f"{round(seconds / _UNITS[unit], 1):g} {unit}"
