import pytest

from es_simhash import Index, connect
from es_simhash.stores.server import connection


def pytest_collection_modifyitems(items):
    """Most tests here set off these warnings in passing. Those about them use `pytest.warns`."""
    for item in items:
        if "jobs" in item.path.parts[-2:]:
            for message in ("each document is updated", "repeated ids"):
                item.add_marker(pytest.mark.filterwarnings(f"ignore:{message}"))


@pytest.fixture
def created(server_place):
    """An empty index of three shards, on servers only."""
    server_place.create()
    return server_place


@pytest.fixture
def proxied(proxy, server_place, monkeypatch):
    """Opens the index through the proxy."""
    monkeypatch.setattr(connection, "_FIRST_PAUSE", 0.01)

    def open(retry_for=90, **settings):
        return Index(connect(proxy.url, retry_for=retry_for), server_place.name, **settings)

    return open
