"""`es-simhash find`"""

from typing import Any
from urllib.parse import quote

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.core.jsontext import Json
from es_simhash.errors import InputError, UsageError
from es_simhash.files import read_text

_JSON_KEYS = ("id", "index", "distance", "similarity", "figures_differ", "routing", "relation")


@click.command()
@click.argument("text", required=False)
@click.option("--id", metavar="ID", help="Find the matches of this stored document.")
@click.option("--fingerprint", metavar="HEX", help="Find by fingerprint, by default within 7 bits.")
@click.option(
    "--filter",
    type=options.parse_query,
    metavar="QUERY",
    help="Only matches that meet this (JSON or Lucene syntax).",
)
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Only the closest N.")
@click.option("--plan", type=click.Choice(["bands", "blocks"]), help="Force one kind of query.")
@click.option("--allow-partial", is_flag=True, help="Search although some cannot be seen yet.")
@click.option("--explain", is_flag=True, help="Print the request, ready for Kibana's console.")
@options.show_option
@options.place_options
@options.text_options
@options.rule_options
@options.json_option
def find(
    text: str | None,
    id: str | None,
    fingerprint: str | None,
    filter: Json | None,
    limit: int | None,
    plan: str | None,
    allow_partial: bool,
    explain: bool,
    show: tuple[str, ...],
    place: Options,
    settings: Options,
    rule: Options,
    as_json: bool,
) -> None:
    """List the matches of a text, id or fingerprint, closest first.

    With - as TEXT, the text comes from standard input.
    """
    from es_simhash import Fingerprint
    from es_simhash.core.content import text_of
    from es_simhash.core.matching.comparison import as_read
    from es_simhash.inspection.shown import shown_texts, warn_of_absent

    if [text, id, fingerprint].count(None) != 2:
        raise UsageError("give exactly one of TEXT, --id and --fingerprint")
    query: Any = text and (read_text(text) if text == "-" else options.typed_text(text))
    if fingerprint is not None:
        try:
            query = Fingerprint.from_hex(fingerprint)
        except InputError as error:
            raise UsageError(str(error)) from None
    index = options.open_index(place, settings)
    criteria: Options = rule | {
        "id": id,
        "filter": filter,
        "plan": plan,
        "allow_partial": allow_partial,
    }

    if explain:
        path, body = f"/{quote(index.name, safe=',*')}/_search", index.explain(query, **criteria)
        if as_json:
            terminal.json_line({"method": "POST", "path": path, "body": body})
        else:
            click.echo(f"POST {path}")
            terminal.json_block(body)
        return
    matches = index.find(query, limit=limit, with_source=bool(show) or not as_json, **criteria)
    shown = [shown_texts(match.source or {}, show) for match in matches]
    warn_of_absent(show, shown)
    stored = None if as_json else index.settings
    for match, fields in zip(matches, shown, strict=True):
        if stored is None:
            line = {key: getattr(match, key) for key in _JSON_KEYS}
            terminal.json_line(line | {"fields": fields} if show else line)
            continue
        how = terminal.closeness(
            match.distance, match.similarity, match.figures_differ, match.relation, "yours"
        )
        click.echo(f"{click.style(terminal.safe(match.id), bold=True)}  {how}")
        start = terminal.opening(as_read(text_of(match.source or {}, stored.fields), stored))
        for detail in terminal.labelled(fields) + [terminal.snippet(start, 76)] * bool(start):
            click.echo(f"  {detail}")
    terminal.note(f"{len(matches):,} {'match' if len(matches) == 1 else 'matches'}")
