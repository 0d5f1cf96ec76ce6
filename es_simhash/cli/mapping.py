"""`es-simhash mapping`"""

import click

from es_simhash.cli import options, terminal


@click.command()
@click.option(
    "--for",
    "use",
    type=click.Choice(["new-index", "existing-index", "component-template"]),
    default="new-index",
    show_default=True,
    help="The body of PUT /NAME, PUT /NAME/_mapping or PUT /_component_template/NAME.",
)
@click.option("--target", metavar="FIELD", default="simhash", help="Field for our marks.")
@click.option("--match", metavar="RULE", help="With similar, without the story rule's fields.")
@options.json_option
def mapping(use: str, target: str, match: str | None, as_json: bool) -> None:
    """Print the mapping of our fields."""
    from es_simhash import mapping

    ours = mapping(target, match=match)
    bodies = {
        "new-index": {"mappings": ours},
        "existing-index": ours,
        "component-template": {"template": {"mappings": ours}},
    }
    (terminal.json_line if as_json else terminal.json_block)(bodies[use])
