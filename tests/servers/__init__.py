"""Real search servers for tests and benchmarks. `python -m tests.servers` runs one by hand."""

from .install import RELEASES, Unavailable
from .local import LocalServer, local_server
from .pool import ServerPool, server_names
from .proxy import Proxy
from .server import RequestFailed, Server

__all__ = [
    "RELEASES",
    "LocalServer",
    "Proxy",
    "RequestFailed",
    "Server",
    "ServerPool",
    "Unavailable",
    "local_server",
    "server_names",
]
