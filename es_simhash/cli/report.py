"""`es-simhash report`"""

import sys
from pathlib import Path

import click

from es_simhash.cli import options, subject, terminal
from es_simhash.cli.options import Options
from es_simhash.files import atomic_output

_TOTALS = ("documents", "duplicates", "groups", "figures_differ", "no_text", "pending", "failed")


@click.command()
@click.option("-o", "--output", required=True, type=click.Path(), help="The HTML file to write.")
@click.option("--pairs", default=100, show_default=True, metavar="N", help="Pairs to show.")
@click.option("--groups", default=25, show_default=True, metavar="N", help="Groups to show.")
@options.show_option
@subject.files_or_index
@options.json_option
def report(
    files: tuple[str, ...],
    output: str,
    pairs: int,
    groups: int,
    show: tuple[str, ...],
    place: Options,
    settings: Options,
    id_field: str,
    reading: Options,
    workers: int,
    as_json: bool,
) -> None:
    """Write a page that shows the duplicates in files or an index."""
    from es_simhash import report

    subject.require_one(files, place)
    with atomic_output(output, inputs=files or [place["index"]]) as page:
        if files:
            with subject.records(files, settings, id_field, reading) as records:
                found = report(
                    records,
                    title=_title(files),
                    groups=groups,
                    pairs=pairs,
                    workers=workers,
                    id_field=id_field,
                    show=show,
                    **settings,
                )
        else:
            index = options.open_index(place, settings)
            found = index.report(groups=groups, pairs=pairs, show=show)
        page.write(found.html().encode())
    if as_json:
        totals = {name: getattr(found, name) for name in (*_TOTALS, "relations")}
        terminal.json_line({"output": output} | totals)
    terminal.note(
        f"wrote {output}: {terminal.counted(found.duplicates, 'duplicate')} "
        f"among {terminal.counted(found.documents, 'document')}"
    )
    if found.failed:
        sys.exit(1)


def _title(files: tuple[str, ...]) -> str:
    """Without the folders, as the page may be passed on."""
    first = "standard input" if files[0] == "-" else Path(files[0]).absolute().name
    return first if len(files) == 1 else f"{first} and {len(files) - 1:,} more"
