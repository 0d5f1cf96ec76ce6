"""Which servers a test run uses, and where each comes from."""

import os
from contextlib import ExitStack

from .container import container_server
from .install import RELEASES, Unavailable
from .local import local_server
from .server import Server

DEFAULT = "elasticsearch-8"
EXTERNAL = "external"
SECURED = "secured"
TWO_NODES = "two nodes"


def server_names() -> list[str]:
    if os.environ.get("ES_SIMHASH_TEST_URL"):
        return [EXTERNAL]
    names = os.environ.get("ES_SIMHASH_TEST_SERVERS", "").replace(",", " ").split()
    if unknown := [name for name in names if name not in RELEASES]:
        raise ValueError(f"ES_SIMHASH_TEST_SERVERS names {unknown}; choose from {list(RELEASES)}")
    return list(dict.fromkeys(names)) or [DEFAULT]


def spared_from_faults(names: list[str]) -> set[str]:
    """All but one server of each product: fault tests are slow and vary little by release."""
    spared = set()
    for product, preferred in (("elasticsearch", DEFAULT), ("opensearch", "opensearch-3")):
        family = [name for name in names if name.startswith(product)]
        spared.update(sorted(family, key=lambda name: name != preferred)[1:])
    return spared


class ServerPool(ExitStack):
    """Starts each server when it is first asked for, and keeps it until the pool closes."""

    def __init__(self) -> None:
        super().__init__()
        self.running: dict[str, Server] = {}
        self._failures: dict[str, Exception] = {}

    def get(self, name: str) -> Server:
        if name in self._failures:
            raise self._failures[name]
        if name not in self.running:
            try:
                self.running[name] = self._start(name)
            except Exception as error:
                self._failures[name] = error
                raise
        return self.running[name]

    def _start(self, name: str) -> Server:
        if name == EXTERNAL:
            return Server(name, os.environ["ES_SIMHASH_TEST_URL"])
        if name == SECURED:
            return self.enter_context(local_server(DEFAULT, secured=True, quick_start=True))
        if name == TWO_NODES:
            return self.enter_context(local_server(DEFAULT, nodes=2, quick_start=True))
        try:
            return self.enter_context(container_server(name))
        except Unavailable as no_docker:
            try:
                return self.enter_context(local_server(name, heap="1g", quick_start=True))
            except Unavailable as no_install:
                raise Unavailable(
                    f"no {name}: ES_SIMHASH_TEST_URL is unset; {no_docker}; {no_install}"
                ) from None
