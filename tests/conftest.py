"""Fixtures that give tests real servers."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Proxy, Server, ServerPool, Unavailable, server_names
from tests.servers.broker import redis_server
from tests.servers.pool import SECURED, TWO_NODES, spared_from_faults
from tests.servers.schemas import published_schemas
from tests.stores import FilePlace, ServerPlace

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", max_examples=2000, deadline=None, derandomize=False)
settings.load_profile("quick")


def pytest_configure() -> None:
    # A developer's own settings must never lead a test to their real cluster.
    for variable in list(os.environ):
        if variable.startswith("ES_SIMHASH_") and not variable.startswith("ES_SIMHASH_TEST_"):
            del os.environ[variable]


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    spared = spared_from_faults(server_names())

    def is_spared(item: pytest.Item) -> bool:
        is_slow = item.get_closest_marker("faults") or item.get_closest_marker("slow")
        if not is_slow or not hasattr(item, "callspec"):
            return False
        return any(isinstance(v, str) and v in spared for v in item.callspec.params.values())

    config.hook.pytest_deselected(items=[item for item in items if is_spared(item)])
    items[:] = [item for item in items if not is_spared(item)]


@contextmanager
def skipped_if_unavailable() -> Iterator[None]:
    """A server that cannot be had skips the test, or fails CI."""
    try:
        yield
    except Unavailable as error:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        raise pytest.skip.Exception(str(error)) from None


@pytest.fixture(scope="session")
def server_pool() -> Iterator[ServerPool]:
    with ServerPool() as pool:
        yield pool


@pytest.fixture(scope="session")
def server_named(server_pool: ServerPool) -> Callable[[str], Server]:
    """Look up one of `server_names()`."""

    def get(name: str) -> Server:
        with skipped_if_unavailable():
            return server_pool.get(name)

    return get


@pytest.fixture(scope="session", params=server_names())
def server(request: pytest.FixtureRequest, server_named: Callable[[str], Server]) -> Server:
    return server_named(request.param)


@pytest.fixture(scope="session")
def secured_server(server_named: Callable[[str], Server]) -> Server:
    """Elasticsearch with TLS and passwords: see `.ca_certs`, `.username` and `.password`."""
    return server_named(SECURED)


@pytest.fixture(scope="session")
def two_nodes(server_named: Callable[[str], Server]) -> Server:
    return server_named(TWO_NODES)


@pytest.fixture
def index_name(server_pool: ServerPool) -> Iterator[str]:
    """A fresh name. Whatever contains it is deleted afterwards from every running server."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    yield name
    for running in server_pool.running.values():
        running.delete_everything_named(name)


@pytest.fixture
def proxy_for(request: pytest.FixtureRequest) -> Iterator[Callable[[Server], Proxy]]:
    """Put proxies in front of servers. The test fails afterwards on what they found wrong."""
    proxies = []
    with ExitStack() as stack:

        def start(server: Server) -> Proxy:
            proxies.append(stack.enter_context(Proxy(server)))
            return proxies[-1]

        yield start

    problems = []
    for used in proxies:
        problems += [f"raised in the proxy: {error!r}" for error in used.errors]
        problems += [f"never happened: {fault}" for fault in used.faults if not fault.fired]
        if not request.node.get_closest_marker("no_schema_check") and published_schemas():
            problems += published_schemas().violations(used.requests)
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
def proxy(server: Server, proxy_for: Callable[[Server], Proxy]) -> Proxy:
    return proxy_for(server)


@pytest.fixture
def client_url(server_named: Callable[[str], Server]) -> Iterator[str]:
    """A server that the installed elasticsearch client will talk to, for the user's own calls."""
    import elasticsearch

    own = f"elasticsearch-{elasticsearch.__version__[0]}"
    if own in server_names():
        yield server_named(own).url
    else:
        with Proxy(server_named(server_names()[0]), suit_any_client=True) as translator:
            yield translator.url


@pytest.fixture
def redis_url() -> Iterator[str]:
    with skipped_if_unavailable(), redis_server() as url:
        yield url


@pytest.fixture
def server_place(server: Server, index_name: str) -> ServerPlace:
    """A name on a server that nothing has yet."""
    return ServerPlace(server, index_name)


@pytest.fixture(params=["embedded", *server_names()])
def place(request: pytest.FixtureRequest, tmp_path: Path) -> FilePlace | ServerPlace:
    """An empty index without our settings, on each store in turn."""
    if request.param == "embedded":
        empty: FilePlace | ServerPlace = FilePlace(tmp_path / "index.db")
    else:
        server = request.getfixturevalue("server_named")(request.param)
        empty = ServerPlace(server, request.getfixturevalue("index_name"))
    empty.create()
    return empty
