"""On a file, neither large documents nor a long past make a batch dearer."""

import random
import tracemalloc

import pytest

from es_simhash import Index, dedup
from es_simhash.stores.embedded import store
from tests.jobs.model import brief, tangle
from tests.texts import story

HOUR = 3600


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_recurring_text_fetches_only_its_neighbours_in_time(tmp_path, monkeypatch, is_shuffled):
    documents = [{"id": n, "text": story(2), "at": 1.7e9 + n * HOUR} for n in range(400)]
    if is_shuffled:
        random.Random(1).shuffle(documents)
    fetched, look_up = [], store.candidate_rows

    def counting(*arguments):
        fetched.append(look_up(*arguments))
        return fetched[-1]

    monkeypatch.setattr(store, "candidate_rows", counting)
    with Index.embedded(tmp_path / "index.db", time_field="at", within="30m") as index:
        assert {verdict.status for verdict in index.ingest(documents, batch_size=20)} == {"unique"}
        assert (len(fetched), max(map(len, fetched[5:]))) == (20, 0)
        (verdict,) = index.ingest([{"text": story(2), "at": 1.7e9 + 7.4 * HOUR}])
    assert verdict.duplicate_of == "7"


@pytest.mark.parametrize("within", ["2h", "40h"])
@pytest.mark.parametrize("batch_size", [1, 25])
def test_a_look_up_by_time_gives_the_same_verdicts(tmp_path, within, batch_size):
    rng, settings = random.Random(2), {"time_field": "at", "within": within}
    documents = [d | {"at": 1.7e9 + rng.randrange(200) * HOUR} for d in tangle(3, count=200)]
    with Index.embedded(tmp_path / "index.db", **settings) as index:
        verdicts = brief(index.ingest(documents, batch_size=batch_size))
    assert verdicts == brief(dedup(documents, **settings))


def test_no_job_holds_all_the_large_documents_that_follow_small_ones(tmp_path):
    backup, sizes = tmp_path / "backup", [0] * 60 + [500_000] * 120
    with Index.embedded(tmp_path / "index.db") as index:
        list(index.ingest({"text": story(1), "scan": "x" * size} for size in sizes))
        jobs = {
            "repair": lambda: index.repair().edited == 0,
            "prune": lambda: index.prune(confirm=True, backup=backup).deleted == 179,
            "restore": lambda: index.restore(backup).restored == 179,
            "restore again": lambda: index.restore(backup).present == 179,
            "uninstall": lambda: index.uninstall() == 180,
            "backfill": lambda: index.backfill().duplicate == 179,
        }
        for name, job in jobs.items():
            tracemalloc.start()
            try:
                assert job(), name
                assert tracemalloc.get_traced_memory()[1] < sum(sizes) * 0.6, name
            finally:
                tracemalloc.stop()
