"""`es-simhash search`"""

from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.core.jsontext import Json

if TYPE_CHECKING:
    from es_simhash import Story

_FIELDS: Options = {"metavar": "FIELD", "multiple": True}
_AMOUNT: Options = {"type": int, "metavar": "N", "show_default": True}


@click.command()
@click.argument("text")
@click.option("--size", default=10, help="Stories a page.", **_AMOUNT)
@click.option("--offset", default=0, help="Stories to pass over.", **_AMOUNT)
@click.option("--sort", help="Such as published:desc; repeatable.  [default: relevance]", **_FIELDS)
@click.option(
    "--filter",
    type=options.parse_query,
    metavar="QUERY",
    help="Only hits that meet this (JSON or Lucene syntax).",
)
@options.show_option
@click.option("--highlight", help="Print this field's matching passages; repeatable.", **_FIELDS)
@click.option("--copies", default=3, help="Other documents to list of each story.", **_AMOUNT)
@click.option("--facet", "--facets", "facets", help="Count stories by this; repeatable.", **_FIELDS)
@click.option("--facet-size", default=100, help="Values a facet, at most.", **_AMOUNT)
@options.place_options
@options.json_option
def search(
    text: str,
    sort: tuple[str, ...],
    filter: Json | None,
    show: tuple[str, ...],
    highlight: tuple[str, ...],
    facets: tuple[str, ...],
    place: Options,
    as_json: bool,
    **amounts: int,
) -> None:
    """Search for words, and list each story once.

    A hit has every word of TEXT in the fields that the index compares. An empty TEXT finds all.
    """
    from es_simhash.inspection.as_json import page_json

    index = options.open_index(place, {})
    passages: Json | tuple[str, ...] = highlight
    if not as_json and (fields := highlight or (() if show else index.settings.fields)):
        passages = _for_a_terminal(fields)
    page = index.search(
        options.typed_text(text),
        sort=sort,
        filter=filter,
        facets=facets,
        show=show,
        highlight=passages,
        **amounts,
    )
    if as_json:
        terminal.json_line(page_json(page))
        return
    for story in page.stories:
        _print_story(story, show)
    for field, counts in page.facets.items():
        remark = " (approximate)" if field in page.approximate_facets else ""
        click.secho(terminal.safe(f"Stories by {field}{remark}"), bold=True)
        for value, stories in counts.items():
            click.echo(f"  {stories:>7,}  {terminal.snippet(str(value))}")
    about = "about " if page.total_is_approximate else ""
    more = f"; for more, --offset {amounts['offset'] + amounts['size']}" if page.has_more else ""
    terminal.note(f"{about}{page.total:,} {'story' if page.total == 1 else 'stories'}{more}")


def _for_a_terminal(fields: tuple[str, ...]) -> Json:
    return {
        "fields": {field: {} for field in fields},
        "encoder": "default",
        "pre_tags": [""],
        "post_tags": [""],
        "number_of_fragments": 1,
        "fragment_size": 70,
        "no_match_size": 70,
    }


def _print_story(story: "Story", show: tuple[str, ...]) -> None:
    size = terminal.counted(story.size, "document") if story.group else "no verdict yet"
    click.echo(f"{click.style(terminal.safe(story.id), bold=True)}  {size}")
    for line in (*_shown(story.source, show), *(found[0] for found in story.highlight.values())):
        click.echo(f"  {terminal.snippet(line, 160)}")
    for copy in story.copies:
        name = terminal.safe(copy.id) + (" (keeper)" if copy.is_keeper else "")
        click.echo("  ".join(["    also", name, *map(terminal.snippet, _shown(copy.source, show))]))


def _shown(source: Json, show: tuple[str, ...]) -> list[str]:
    from es_simhash.inspection.shown import shown_texts

    return terminal.labelled(shown_texts(source, show))
