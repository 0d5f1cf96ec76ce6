"""`--dask`: a scheduler's address becomes an executor. Nothing else here knows of Dask."""

from concurrent.futures import Executor
from importlib import import_module

import click

from es_simhash.cli import terminal
from es_simhash.cli.garbage import collect_garbage_seldom
from es_simhash.cli.options import Options
from es_simhash.errors import SimhashError, UsageError

_CONNECT_SECONDS = 10


def spreading_arguments(spreading: Options) -> Options:
    """Those for `Index.backfill` and `Index.repair`."""
    arguments = dict(spreading)
    if "dask" in arguments:
        collect_garbage_seldom()
        arguments["executor"] = _executor(arguments.pop("dask"))
    return arguments


def _executor(address: str) -> Executor:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise UsageError("--dask needs the `dask` extra; run `pip install distributed`") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise SimhashError(
            f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`, "
            "and give its address, such as tcp://localhost:8786"
        ) from None
    click.get_current_context().call_on_close(client.close)
    if not client.nthreads():
        terminal.note(f"waiting for the cluster's first worker; start one: dask worker {address}")
    executor: Executor = client.get_executor(pure=False)
    return executor
