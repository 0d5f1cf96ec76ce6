"""Batches large enough that the next is looked up while one is written."""

import pytest

from es_simhash import IncompleteSearchError, Index
from es_simhash.jobs import unrefreshed
from es_simhash.jobs.batches import PROMPT_BELOW
from tests.jobs.model import brief, one_at_a_time, tangle
from tests.texts import story


@pytest.mark.parametrize("generation", [60, 10_000])
def test_verdicts_equal_judging_one_at_a_time(place, monkeypatch, generation):
    monkeypatch.setattr(unrefreshed, "GENERATION", generation)
    documents = tangle(11, count=6 * PROMPT_BELOW + 3, ids=150)
    expected, _ = one_at_a_time(documents)
    with place.open() as index:
        assert brief(index.ingest(documents, batch_size=PROMPT_BELOW)) == expected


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
        proxy.on("_search", times=None, where=lambda r: b"simhash.blocks" in r.body).time_out()

    proxy.on("_bulk").run(spoil_later_searches)
    documents = [{"id": n, "text": story(n)} for n in range(4 * PROMPT_BELOW)]
    with Index(proxy.url, server_place.name) as index, pytest.raises(IncompleteSearchError):
        list(index.ingest(documents, batch_size=PROMPT_BELOW))
    assert len(server_place.documents()) in (PROMPT_BELOW, 2 * PROMPT_BELOW)
