"""`es-simhash serve`"""

from typing import Any

import click

from es_simhash.cli import options
from es_simhash.cli.options import Options
from es_simhash.cli.records import remove_option
from es_simhash.errors import UsageError

_FOLLOW_SECONDS = 1.0


@click.command()
@click.option(
    "--index",
    metavar="NAME",
    multiple=True,
    required=True,
    help="Index, alias, data stream or pattern; or a SQLite file ending in .db. Repeatable.",
)
@options.server_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=9280, show_default=True, metavar="N")
@click.option(
    "--on-duplicate",
    type=click.Choice(["tag", "skip"]),
    default="tag",
    show_default=True,
    help="Store a duplicate and mark it, or answer `noop` if it says nothing new.",
)
@remove_option
@click.option("--follow", is_flag=True, help="Also judge what reaches the index in other ways.")
@click.option("--allow-host", metavar="NAME", multiple=True, help="A name of this service.")
@click.option("--token", metavar="SECRET", help="What callers must give to read a SQLite file.")
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this certificate.")
@click.option("--tls-key", metavar="FILE", help="Its private key.")
@click.option("--max-body", type=click.IntRange(1), default=100, show_default=True, metavar="MIB")
@click.option(
    "--max-requests", type=click.IntRange(1), default=1000, show_default=True, metavar="N"
)
@options.settings_options
@options.prefer_option
def serve(
    index: tuple[str, ...], place: Options, settings: Options, follow: bool, **service: Any
) -> None:
    """Stand in front of the cluster, judge what is written, and offer an HTTP API.

    Every option can be given in the environment too, as in ES_SIMHASH_ON_DUPLICATE=skip.
    """
    from es_simhash.service.server import serve

    are_files = {name.endswith(".db") for name in index}
    if len(are_files) > 1:
        raise UsageError("one service is for a cluster or for files; start one for each")
    serve(
        None if True in are_files else options.open_connection(place),
        index,
        follow=_FOLLOW_SECONDS if follow else None,
        **{name: value for name, value in service.items() if value is not None},
        **settings | {key: place[key] for key in ("target",) if key in place},
    )


for _option in serve.params:
    _option.envvar = "ES_SIMHASH" + _option.opts[0].replace("--", "_").replace("-", "_").upper()
