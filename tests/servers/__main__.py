"""Run a throwaway server on loopback until Ctrl-C or SIGTERM."""

import contextlib
import signal
import time

import click

from .install import RELEASES, Unavailable
from .local import local_server
from .pool import DEFAULT


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(RELEASES)), default=DEFAULT)
@click.option("--port", type=click.IntRange(1024, 65535), help="Default: any free one.")
@click.option("--heap", default="1g", show_default=True, help="Java heap of each node.")
@click.option("--nodes", type=click.IntRange(min=1), default=1, show_default=True)
@click.option("--secured", is_flag=True, help="TLS and a password (Elasticsearch only).")
def main(name: str, port: int | None, heap: str, nodes: int, secured: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(f"Starting {name} ({RELEASES[name].version})...", err=True)
    try:
        with (
            contextlib.suppress(KeyboardInterrupt),
            local_server(name, port=port, heap=heap, nodes=nodes, secured=secured) as server,
        ):
            click.echo(server.url)
            if secured:
                click.echo(f"user: {server.username}\npassword: {server.password}", err=True)
                click.echo(f"CA certificate: {server.ca_certs}", err=True)
            while server.is_running():
                time.sleep(1)
            raise RuntimeError(f"{name} stopped:\n{server.last_output()}")
    except (Unavailable, ValueError, RuntimeError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
