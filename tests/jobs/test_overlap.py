"""Batches large enough that the next is looked up while one is written, and in two halves."""

import threading
import time

import pytest

from es_simhash import IncompleteSearchError, Index, StoreError
from es_simhash.pipeline import recent
from es_simhash.pipeline.batches import PROMPT_BELOW
from es_simhash.stores.server import writing
from tests.jobs.model import brief, one_at_a_time, tangle
from tests.texts import repost, story

UNRELATED = [{"id": n, "text": story(n)} for n in range(8)]


@pytest.fixture(autouse=True)
def _halve_small_writes(monkeypatch):
    monkeypatch.setattr(writing, "HALVED_FROM", 4)


def writes(id):
    return lambda request: b'"_id":"%d"' % id in request.body


@pytest.mark.parametrize("generation", [60, 10_000])
def test_verdicts_equal_judging_one_at_a_time(place, monkeypatch, generation):
    monkeypatch.setattr(recent, "GENERATION", generation)
    documents = tangle(11, count=6 * PROMPT_BELOW + 3, ids=150)
    expected, _ = one_at_a_time(documents)
    with place.open(match="similar") as index:
        assert brief(index.ingest(documents, batch_size=PROMPT_BELOW)) == expected


@pytest.mark.parametrize("match", ["similar", "story"])
@pytest.mark.parametrize("upset", ["nothing", "a rejected keeper", "another write"])
def test_a_search_made_ahead_misses_nothing_that_was_written_since(server_place, match, upset):
    server_place.create(mappings={"properties": {"n": {"type": "long"}}})
    first = [{"id": f"s{n}", "text": story(2 * n)} for n in range(PROMPT_BELOW)]
    second = [{"id": f"r{n}", "text": repost(2 * n)} for n in range(1, PROMPT_BELOW + 1)]
    expected = [f"s{n}" for n in range(1, PROMPT_BELOW)] + [None]
    if upset == "a rejected keeper":
        first[1]["n"], expected[0] = "many", None
    index = server_place.open(match=match)
    verdicts = index.ingest(first + second, batch_size=PROMPT_BELOW)
    next(verdicts)
    if upset == "another write":
        expected[-1] = index.add({"id": "added", "text": story(2 * PROMPT_BELOW)}).id
    assert [verdict.duplicate_of for verdict in verdicts][-PROMPT_BELOW:] == expected


def test_what_was_read_before_the_input_failed_is_stored(place):
    def source():
        yield from ({"id": n, "text": story(n)} for n in range(2 * PROMPT_BELOW))
        raise OSError("unplugged")

    with place.open() as index, pytest.raises(OSError, match="unplugged"):
        list(index.ingest(source(), batch_size=PROMPT_BELOW))
    assert len(place.documents()) == 2 * PROMPT_BELOW


@pytest.mark.faults
def test_a_look_up_that_fails_in_the_background_ends_the_run(proxy, server_place):
    def spoil_later_searches(request):
        proxy.on("_search", times=None, where=lambda r: b"simhash.passages" in r.body).time_out()

    proxy.on("_bulk").run(spoil_later_searches)
    documents = [{"id": n, "text": story(n)} for n in range(4 * PROMPT_BELOW)]
    with Index(proxy.url, server_place.name) as index, pytest.raises(IncompleteSearchError):
        list(index.ingest(documents, batch_size=PROMPT_BELOW))
    assert len(server_place.documents()) in (PROMPT_BELOW, 2 * PROMPT_BELOW)


@pytest.mark.faults
def test_writes_after_the_first_go_in_two_requests_at_once(created, proxy, proxied):
    both = threading.Barrier(2, timeout=30)
    proxy.on("_bulk", nth=2, times=2).run(lambda request: both.wait())
    verdicts = list(proxied().ingest(UNRELATED, batch_size=4))
    assert [(v.id, v.status) for v in verdicts] == [(str(n), "unique") for n in range(8)]
    assert [len(request.bulk_items) for request in proxy.sent("_bulk")] == [4, 2, 2]
    assert not both.broken


@pytest.mark.faults
def test_a_busy_server_gets_one_request_at_a_time(created, proxy, proxied):
    proxy.on("_bulk", nth=2, times=2).reject_items()
    list(proxied().ingest(UNRELATED, batch_size=4))
    assert [len(request.bulk_items) for request in proxy.sent("_bulk")] == [4, 2, 2, 4]
    assert len(created.documents()) == 8


@pytest.mark.faults
@pytest.mark.parametrize(("refused", "slow"), [(4, 6), (6, 4)])
def test_a_refused_half_ends_the_run_once_the_other_is_done(created, proxy, proxied, refused, slow):
    proxy.on("_bulk", where=writes(refused)).fail(403)
    proxy.on("_bulk", where=writes(slow)).run(lambda request: time.sleep(0.3))
    with pytest.raises(StoreError, match="grant the `write`"):
        list(proxied().ingest(UNRELATED, batch_size=4))
    assert set(created.documents()) == {str(n) for n in (0, 1, 2, 3, slow, slow + 1)}
