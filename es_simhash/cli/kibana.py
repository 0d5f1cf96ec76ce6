"""`es-simhash kibana`"""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from es_simhash.cli import options, terminal
from es_simhash.cli.options import Options
from es_simhash.errors import UsageError
from es_simhash.files import atomic_output

if TYPE_CHECKING:
    from es_simhash.inspection.kibana.objects import Dashboard


@click.command()
@click.option("-o", "--output", type=click.Path(), help="Write the import file here: .ndjson.")
@click.option("--kibana-url", metavar="URL", help="Install there, with the server's credentials.")
@click.option("--space", metavar="ID", help="The Kibana space that it is for.")
@click.option(
    "--for",
    "product",
    type=click.Choice(["kibana", "opensearch-dashboards"]),
    default="kibana",
    show_default=True,
    help="Their formats differ.",
)
@click.option("--time-field", metavar="FIELD", help="A date field, for the rate over time.")
@click.option("--source-field", metavar="FIELD", help="Adds charts of sources and stories.")
@click.option("--console", metavar="URL", help="Link each group to its page in this console.")
@options.show_option
@options.place_options
@options.json_option
def kibana(
    output: str | None,
    kibana_url: str | None,
    place: Options,
    as_json: bool,
    **choices: Any,
) -> None:
    """Make a dashboard for Kibana or OpenSearch Dashboards."""
    if not (output or kibana_url):
        raise UsageError("say where it goes: -o FILE.ndjson, or --kibana-url http://localhost:5601")
    with atomic_output(output) if output else nullcontext() as file:
        dashboard = _dashboard(place, **choices)
        if file:
            file.write(dashboard.ndjson().encode())
    if output:
        terminal.note(f"wrote {output}; import it under Saved Objects")
    url = dashboard.install(kibana_url, **_access(place)) if kibana_url else None
    if as_json:
        terminal.json_line({"output": output, "url": url})
    elif url:
        click.echo(terminal.safe(url))


def _dashboard(place: Options, **choices: Any) -> "Dashboard":
    from es_simhash.core.settings import resolve
    from es_simhash.inspection.kibana.objects import Dashboard
    from es_simhash.stores.server.connection import environment

    name = place["index"]
    servers = (
        place.get("server"),
        place.get("cloud_id"),
        environment("URL"),
        environment("CLOUD_ID"),
    )
    if any(servers) or name.endswith(".db"):
        index = options.open_index(place, {})
        return index.kibana(**choices)
    terminal.note("warning: no server is named, so the default settings are assumed; see --url")
    target = place.get("target", Dashboard.target)
    return Dashboard(name, resolve({}), target, **choices)


def _access(place: Options) -> Options:
    """The server's credentials, which Kibana checks against the same users."""
    from es_simhash.stores.server.connection import environment, environment_credentials

    access: Options = {"ca_certs": environment("CA_CERTS")} | options.access(place)
    if not access.keys() & {"api_key", "basic_auth"}:
        access["api_key"], access["basic_auth"] = environment_credentials()
    return access
