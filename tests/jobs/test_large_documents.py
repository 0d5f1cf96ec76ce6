"""A server is never asked for many large documents at once."""

import pytest

from es_simhash.jobs import rereading
from es_simhash.stores.server import reading
from es_simhash.stores.server.connection import Connection
from tests.texts import story


@pytest.fixture
def replies(monkeypatch):
    """How many large documents each reply holds, where 50 kB counts as large."""
    monkeypatch.setattr(reading, "_PAGE_BYTES", 500_000)
    monkeypatch.setattr(rereading, "_CHARACTERS_A_READ", 500_000)
    counts, request = [], Connection.request

    def counting(*arguments, **parameters):
        reply = request(*arguments, **parameters)
        counts.append(str(reply).count("LARGE"))
        return reply

    monkeypatch.setattr(Connection, "request", counting)
    return counts


def documents(small, large):
    texts = [story(2)] * small + [f"{story(4)} LARGE{' ' * 50_000}"] * large
    return {f"{n:03}": {"text": text} for n, text in enumerate(texts)}


def test_backfill_fits_its_pages_to_the_first_documents(created, replies):
    created.put(documents(0, 60))
    assert created.open().backfill().duplicate == 59
    assert 0 < max(replies) <= 16


def test_the_other_jobs_slow_down_when_large_documents_follow_small(
    server_place, replies, tmp_path
):
    server_place.create(shards=1)
    server_place.put(documents(45, 70))
    index, backup = server_place.open(), tmp_path / "backup"
    index.backfill()
    replies.clear()
    assert index.repair().edited == 0
    assert index.prune(confirm=True, backup=backup).deleted == 113
    assert (index.restore(backup).restored, index.restore(backup).present) == (113, 113)
    assert index.uninstall() == 115
    assert 0 < max(replies) <= 32
