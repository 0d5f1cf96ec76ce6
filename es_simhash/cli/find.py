"""`es-simhash find`"""

from typing import TYPE_CHECKING, Any
from urllib import parse

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.core.jsontext import Json
from es_simhash.errors import InputError, UsageError
from es_simhash.files import read_text

if TYPE_CHECKING:
    from es_simhash import Match, Quotation

_LONGEST_QUOTE = 500
"""Characters. A text up to this long that has no match may be part of a document."""


@click.command()
@click.argument("text", required=False)
@click.option("--id", metavar="ID", help="Find the matches of this stored document.")
@click.option("--fingerprint", metavar="HEX", help="Find by fingerprint, by default within 7 bits.")
@click.option("--quote", metavar="TEXT", help="Find the documents that hold this passage.")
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
    quote: str | None,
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
    """List the matches of a text, id, fingerprint or quote, closest first.

    With - as TEXT, the text comes from standard input.
    """
    from es_simhash import Fingerprint
    from es_simhash.core.content import text_of
    from es_simhash.core.matching.comparison import as_read
    from es_simhash.inspection.as_json import match_json
    from es_simhash.inspection.shown import shown_texts, warn_of_absent

    if [text, id, fingerprint, quote].count(None) != 3:
        raise UsageError("give exactly one of TEXT, --id, --fingerprint and --quote")
    if explain and quote is not None:
        raise UsageError("--explain shows a search for copies; leave it out with --quote")
    text, quote = _read(text), _read(quote)
    query: Any = text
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
        path, body = (
            f"/{parse.quote(index.name, safe=',*')}/_search",
            index.explain(query, **criteria),
        )
        if as_json:
            terminal.json_line({"method": "POST", "path": path, "body": body})
        else:
            click.echo(f"POST {path}")
            terminal.json_block(body)
        return
    with_source = bool(show) or not as_json
    matches = index.find(query, quote=quote, limit=limit, with_source=with_source, **criteria)
    shown = [shown_texts(match.source or {}, show) for match in matches]
    warn_of_absent(show, shown)
    stored = None if as_json else index.settings
    for match, fields in zip(matches, shown, strict=True):
        if stored is None:
            terminal.json_line(match_json(match, show))
            continue
        if match.quotation:
            _show_quotation(match, match.quotation, fields)
            continue
        how = terminal.closeness(
            match.distance, match.similarity, match.figures_differ, match.relation, "yours"
        )
        click.echo(f"{click.style(terminal.safe(match.id), bold=True)}  {how}")
        start = terminal.opening(as_read(text_of(match.source or {}, stored.fields), stored))
        for detail in terminal.labelled(fields) + [terminal.snippet(start, 76)] * bool(start):
            click.echo(f"  {detail}")
    terminal.note(f"{len(matches):,} {'match' if len(matches) == 1 else 'matches'}")
    if text and len(text) <= _LONGEST_QUOTE and not matches and limit != 0:
        terminal.note("to find the documents that hold a passage, use --quote TEXT")


def _read(text: str | None) -> str | None:
    return text and (read_text(text) if text == "-" else options.typed_text(text))


def _show_quotation(match: "Match", found: "Quotation", fields: dict[str, str]) -> None:
    from es_simhash.core.content import stored_text

    how = f"{terminal.counted(match.distance, 'word')} changed" if match.distance else "verbatim"
    place = f"characters {found.start:,} to {found.end:,} of {terminal.safe(found.field)}"
    click.echo(f"{click.style(terminal.safe(match.id), bold=True)}  {how}, {place}")
    text = stored_text(match.source or {}, [found.field])
    before, after = text[max(0, found.start - 20) : found.start], text[found.end : found.end + 20]
    context = terminal.snippet(f"{before}[{found.text}]{after}", 2 * _LONGEST_QUOTE)
    for detail in [*terminal.labelled(fields), context]:
        click.echo(f"  {detail}")
