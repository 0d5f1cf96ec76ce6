"""`es-simhash compare`"""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.core.text.slices import slices
from es_simhash.errors import UsageError
from es_simhash.files import read_text

if TYPE_CHECKING:
    from es_simhash.core.story.differences import Passage

_CONTEXT_CHARACTERS = 24
_ODD_SPACING = re.compile(r"\s{2,}|[^\S ]")


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--files", is_flag=True, help="A and B name text or HTML files.")
@click.option("--encoding", metavar="NAME", help="Of the files. Detected unless given.")
@options.optional_place_options
@options.recipe_option
@options.rule_options
@options.json_option
def compare(
    a: str,
    b: str,
    files: bool,
    encoding: str | None,
    place: Options,
    settings: Options,
    rule: Options,
    as_json: bool,
) -> None:
    """Show how close two texts are, and where they differ. With --index, A and B are ids."""
    from es_simhash import compare
    from es_simhash.inspection.as_json import comparison_json

    if "index" in place:
        if files:
            raise UsageError("with --index, A and B are ids; leave out --files")
        result = options.open_index(place, settings | rule).compare(a, b)
    elif any(place.values()):
        raise UsageError("the server's options need --index; give it, with two ids")
    elif files:
        result = compare(read_text(a, encoding), read_text(b, encoding), **settings, **rule)
    else:
        if os.path.isfile(a) and os.path.isfile(b):  # noqa: PTH113
            terminal.note(
                "warning: comparing the names; add --files to compare what the files hold"
            )
        result = compare(options.typed_text(a), options.typed_text(b), **settings, **rule)
    if as_json:
        terminal.json_line(comparison_json(result))
        return
    how = terminal.closeness(
        result.distance,
        result.similarity,
        result.figures_differ,
        result.relation,
        "B",
    )
    click.echo(f"{'duplicates' if result.duplicate else 'not duplicates'}: {how}")
    for reason in result.reasons:
        click.echo(f"  {reason}")
    click.echo(f"fingerprints {result.fingerprint_a} and {result.fingerprint_b}")
    if any(passage.moved or not passage.same for passage in result.passages):
        click.echo()
        for passage in result.passages:
            for piece in _shown(passage):
                click.echo(piece, nl=False)
        click.echo()


def _shown(passage: "Passage") -> Iterator[str]:
    """In the notation of `git diff --word-diff`, with long equal stretches cut short."""
    if passage.same:
        a = _on_one_line(passage.a or passage.b)
        a += " " * (passage.b[-1:].isspace() and not a.endswith(" "))  # words may follow in B alone
        if len(a) > 3 * _CONTEXT_CHARACTERS:
            a = f"{a[:_CONTEXT_CHARACTERS]} … {a[-_CONTEXT_CHARACTERS:]}"
        if passage.moved:
            a = click.style(f"(here in {'A' if passage.a else 'B'}: {a.strip()}) ", dim=True)
        yield a
        return
    for side, opening, closing, colour in (
        (passage.a, "[-", "-]", "red"),
        (passage.b, "{+", "+}", "green"),
    ):
        if side:
            yield click.style(opening, fg=colour, bold=passage.figures_differ, reset=False)
            yield from slices(_on_one_line(side.rstrip()))  # a side can be a whole book
            yield closing + click.style("")
    yield " " * (passage.b or passage.a)[-1:].isspace()


def _on_one_line(text: str) -> str:
    return terminal.safe(_ODD_SPACING.sub(" ", text))
