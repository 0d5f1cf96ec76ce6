"""`backfill` and `repair` on an executor. Its workers are threads; test_dask.py has processes."""

import random
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from es_simhash import (
    IncompleteSearchError,
    SimhashError,
    SimhashWarning,
    StoreError,
    UsageError,
    dedup,
)
from es_simhash.jobs import in_place, sweeping, waves
from es_simhash.pipeline import races, workers
from tests.jobs.model import (
    assert_groups_are_true,
    brief,
    by_id,
    keeper_of,
    keepers_in,
    pairs,
    tangle,
    unmarked,
)
from tests.stores import FilePlace, ServerPlace
from tests.story.articles import feed
from tests.texts import story


@pytest.fixture(autouse=True)
def small_waves(monkeypatch):
    """Three shares of eight documents, so that a few dozen make several waves."""
    monkeypatch.setattr(workers.Workers, "shares", 3)
    monkeypatch.setattr(waves, "SHARE", 8)
    monkeypatch.setattr(sweeping, "DEFAULT_BATCH_SIZE", 16)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as executor:
        yield executor


class Meddling(ThreadPoolExecutor):
    """Runs each task through `around(run)`."""

    def __init__(self, around):
        super().__init__(1)
        self._around = around

    def submit(self, task, *arguments):
        return super().submit(self._around, lambda: task(*arguments))


def in_one_process(tmp_path, documents, **settings):
    alone, verdicts = FilePlace(tmp_path / "alone.db"), []
    alone.create()
    alone.put(by_id(documents))
    alone.open(**settings).backfill(order_by="n", on_verdict=verdicts.append)
    return verdicts, stored_in(alone)


def stored_in(place):
    """Less what differs by store: cleared marks, and groups made from the name of the index."""
    documents = place.documents()
    marks = {id: document["simhash"] for id, document in documents.items()}
    keepers = {own["group"]: id for id, own in marks.items() if not own["duplicate"]}
    for id, own in marks.items():
        kept = {name: value for name, value in own.items() if value is not None}
        documents[id]["simhash"] = kept | {"group": keepers[own["group"]]}
    return documents


def varied(seed, count=60):
    rng = random.Random(seed)
    return [
        document | {"site": rng.choice("ab"), "at": rng.randrange(9000), "rank": rng.randrange(9)}
        for document in tangle(seed, count)
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"match": "similar"},
        {"max_distance": 11},
        {"match": "similar", "scope": "site", "time_field": "at", "within": "1h"},
    ],
    ids=["similarity", "distance", "scope and time"],
)
def test_verdicts_and_marks_equal_those_of_one_process(place, tmp_path, threads, settings):
    documents, verdicts = varied(len(settings)), []
    place.put(by_id(documents))
    place.open(**settings).backfill(order_by="n", executor=threads, on_verdict=verdicts.append)
    assert (verdicts, stored_in(place)) == in_one_process(tmp_path, documents, **settings)


def test_the_story_rule_finds_the_duplicates_that_one_process_finds(place):
    documents = [record | {"n": n} for n, record in enumerate(feed(70))]
    place.put(by_id(documents))
    with ThreadPoolExecutor(1) as in_turn:  # so that a share always sees the same of the others
        place.open(match="story").backfill(order_by="n", executor=in_turn)
    keepers = keeper_of(place.documents())
    expected = {verdict.id for verdict in dedup(documents, match="story") if verdict.duplicate_of}
    assert {id for id, keeper in keepers.items() if keeper} == expected
    assert {keepers[keepers[id]] for id in expected} == {None}


def test_preferred_copies_take_over_and_overrides_hold(place, threads):
    documents = [d | {"rank": n * 7 % 11} for n, d in enumerate(pairs(14)[0])]
    random.Random(0).shuffle(documents)
    place.put(by_id(documents))
    index = place.open(prefer="rank:desc")
    index.backfill(query={"ids": {"values": ["s0", "s1"]}})
    index.overrides.merge("s0", "s1")
    place.put(by_id(documents))  # which erases their verdicts
    index.backfill(order_by="rank", executor=threads)

    stored = place.documents()
    keepers = {id: keeper or id for id, keeper in keeper_of(stored).items()}
    assert len({keepers[id] for id in ("s0", "r0", "s1", "r1")}) == 1
    for n in range(2, 14):
        best = max(f"s{n}", f"r{n}", key=lambda id: stored[id]["rank"])
        assert keepers[f"s{n}"] == keepers[f"r{n}"] == best


def test_a_task_that_runs_twice_changes_nothing(place, tmp_path):
    documents, verdicts = tangle(4), []
    place.put(by_id(documents))
    with Meddling(lambda run: run() and run()) as twice:
        place.open(match="similar").backfill(
            order_by="n", executor=twice, on_verdict=verdicts.append
        )
    assert (verdicts, stored_in(place)) == in_one_process(tmp_path, documents, match="similar")


def test_a_task_whose_search_fails_halfway_still_reports_every_verdict(
    place, tmp_path, monkeypatch
):
    documents, verdicts, faults = tangle(4, count=30), [], [IncompleteSearchError("a shard failed")]
    place.put(by_id(documents))
    judge = in_place.InPlace.judge

    def faltering(*arguments, **named):
        for results in judge(*arguments, **named):
            yield results
            if faults:
                raise faults.pop()

    monkeypatch.setattr(in_place.InPlace, "judge", faltering)
    with ThreadPoolExecutor(1) as in_turn:
        place.open(match="similar").backfill(
            order_by="n", batch_size=2, executor=in_turn, on_verdict=verdicts.append
        )
    assert not faults
    assert (verdicts, stored_in(place)) == in_one_process(tmp_path, documents, match="similar")


def test_a_new_pass_waits_for_the_tasks_of_the_one_that_failed(tmp_path, monkeypatch):
    place, futures, leftovers = FilePlace(tmp_path / "index.db"), [], []
    place.create()
    place.put(by_id(pairs(6)[0]))

    class Halting(ThreadPoolExecutor):
        """The first share fails, and the second runs only once somebody waits for it."""

        def submit(self, task, *arguments):
            futures.append(Future() if len(futures) in (3, 4) else super().submit(task, *arguments))
            if len(futures) == 4:
                futures[3].set_exception(IncompleteSearchError("a shard failed"))
            return futures[-1]

    def finish(unfinished):
        futures[4].set_result(None)
        wait(unfinished)

    def note(phase):
        leftovers.extend(f for f in futures[4:5] if not f.done())

    monkeypatch.setattr(workers, "wait", finish)
    with Halting(1) as executor:
        place.open().backfill(order_by="n", executor=executor, on_phase=note)
    assert not leftovers
    assert keeper_of(place.documents()) == keepers_in(pairs(6)[1])


def test_what_is_edited_after_it_was_fingerprinted_is_judged_as_it_now_is(place, threads):
    documents = pairs(6)[0]
    place.put(by_id(documents))
    edits = [lambda: place.edit("s0", text=story(5)), lambda: place.delete("s1")]

    def edit(phase):
        while phase == "judging wave 1" and edits:
            edits.pop()()

    summary = place.open().backfill(order_by="n", executor=threads, on_phase=edit)
    stored = place.documents()
    assert (summary.total, summary.failed) == (11, 0)
    assert unmarked(stored)["s0"] == documents[0] | {"text": story(5)}
    assert keeper_of(stored).items() >= {"s0": "s5", "r0": None, "r1": None}.items()
    assert_groups_are_true(stored)


def test_a_document_that_cannot_be_read_fails_once_and_stops_no_other(place, threads):
    place.put(by_id([{"id": "timeless", "text": story(1)}, *varied(1, 9)]))
    index, stop = place.open(time_field="at", within="1h"), Mock(**{"wait.side_effect": [0, 1]})
    summary = index.backfill(executor=threads, follow=1, stop=stop)  # which looks twice
    assert (summary.total, summary.failed) == (10, 1)


def test_repair_mends_what_one_process_would(place, tmp_path, threads):
    documents = tangle(2, count=40)
    unseen, alone = FilePlace(tmp_path / "unseen.db"), FilePlace(tmp_path / "alone.db")
    list(unseen.open(match="similar").ingest(documents[1::2]))
    for damaged in (place, alone):
        list(damaged.open(match="similar").ingest(documents[::2]))
        damaged.put(unseen.documents())
        damaged.edit("d2", text=story(9))
        damaged.delete("d0")
    summary = place.open(match="similar").repair(order_by="n", executor=threads)
    assert summary == alone.open(match="similar").repair(order_by="n")
    assert min(summary.edited, summary.rival_keepers, summary.orphans) > 0
    assert stored_in(place) == stored_in(alone)


def test_progress_names_each_phase_and_counts_up_to_the_total(place, threads):
    place.put(by_id(pairs(15)[0]))
    phases, counts = [], []
    place.open().backfill(
        executor=threads, on_phase=phases.append, on_progress=lambda *both: counts.append(both)
    )
    assert phases == [f"{p} wave {n}" for n in (1, 2) for p in ("fingerprinting", "judging")]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == ((0, 30), (30, 30))


def test_the_rate_is_that_of_all_workers_together(tmp_path, threads, monkeypatch):
    place, pauses = FilePlace(tmp_path / "index.db"), []
    place.create()
    place.put({str(n): {"text": story(n)} for n in range(24)})
    monkeypatch.setattr(in_place, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: 0))
    monkeypatch.setattr(workers.Workers, "count", 3)
    place.open().backfill(rate=48, executor=threads)
    assert len(pauses) == 3  # they ran side by side, so each must last about as long as all
    assert sum(pauses) / 3 == pytest.approx(24 / 48)


def test_between_waves_a_search_says_what_it_cannot_see(created, threads):
    created.put(by_id(pairs(15)[0]))
    answers = []

    def search(phase):
        if phase == "judging wave 2":
            with pytest.warns(SimhashWarning, match="6 documents have no fingerprint yet"):
                answers.append([match.id for match in created.open().find(story(0))])
            answers.append(created.open().search(size=30).total)

    created.open().backfill(order_by="n", executor=threads, on_phase=search)
    assert answers == [["s0", "r0"], 12 + 6]


def test_an_index_that_allows_few_terms_and_hits(server_place, threads):
    documents, verdicts = pairs(3)[0] + [{"id": f"blank{n}", "text": ""} for n in range(18)], []
    server_place.create(max_terms_count=7, max_result_window=5)
    server_place.put(by_id(documents))
    server_place.open().backfill(order_by="n", executor=threads, on_verdict=verdicts.append)
    assert (len(verdicts), brief(verdicts[:6])) == (24, pairs(3)[1])
    server_place.edit("r0", text=story(9))
    assert server_place.open().repair(executor=threads).edited == 1


def test_workers_connect_through_the_factory(created, proxy, threads):
    created.put(by_id(pairs(2)[0]))
    summary = created.open().backfill(executor=threads, connection_factory=lambda: proxy.url)
    assert summary.duplicate == 2
    assert sum(len(request.bulk_items) for request in proxy.sent("_bulk")) == 4


def test_a_cancelled_task_is_explained(tmp_path):
    place, cancelled = FilePlace(tmp_path / "index.db"), Future()
    place.create()
    place.put(by_id(pairs(1)[0]))
    cancelled.cancel()
    stopped = Mock(ThreadPoolExecutor, **{"submit.return_value": cancelled})
    with pytest.raises(SimhashError, match="when its scheduler stops"):
        place.open().backfill(executor=stopped)


def test_a_factory_that_no_process_can_receive_is_refused(created):
    with pytest.raises(UsageError, match=r"connection_factory.*top level of a module"):
        created.open().backfill(workers=2, connection_factory=lambda: created.server.url)


@pytest.mark.parametrize("difference", ["version", "recipe"])
def test_a_worker_that_differs_is_refused_before_it_writes(place, monkeypatch, difference):
    place.put(by_id(pairs(2)[0]))

    def elsewhere(run):
        with monkeypatch.context() as patch:
            if difference == "version":
                patch.setattr(workers, "build", lambda: "0.0.1")
            else:
                patch.setattr("es_simhash.core.settings.probe_checksum", lambda recipe: "another")
            return run()

    with (
        Meddling(elsewhere) as executor,
        pytest.raises(SimhashError, match=f"worker.*{difference}"),
    ):
        place.open().backfill(executor=executor)
    assert place.documents() == by_id(pairs(2)[0])


def test_a_worker_on_another_cluster_is_refused(created, two_nodes, threads):
    namesake = ServerPlace(two_nodes, created.name)
    namesake.create()
    for place in (created, namesake):
        place.put(by_id(pairs(1)[0]))
    namesake.open().setup()
    with pytest.raises(UsageError, match="another index of the name"):
        created.open().backfill(executor=threads, connection_factory=lambda: two_nodes.url)
    assert namesake.documents() == by_id(pairs(1)[0])


@pytest.fixture
def days(server_place):
    """Two indices with a story and its repost each, and last the pattern for them."""
    places = [ServerPlace(server_place.server, f"{server_place.name}-{day}") for day in "12*"]
    for day, place in enumerate(places[:2]):
        place.create(shards=1)
        place.put(by_id(pairs(2)[0][2 * day : 2 * day + 2]))
    return places


def test_a_worker_whose_role_hides_an_index_of_a_pattern_is_refused(days, proxy, threads):
    seen, hidden, pattern = days
    pattern.open().setup()
    shown = seen.server.request("GET", seen.name, flat_settings="true")
    proxy.on(method="GET", times=None, where=lambda r: "*" in r.path).answer(200, shown)
    proxy.on(method="GET", times=None, where=lambda r: hidden.name in r.path).fail(403)
    with pytest.raises(StoreError, match=f"a worker on .*{hidden.name} is forbidden"):
        pattern.open().backfill(executor=threads, connection_factory=lambda: proxy.url)
    assert pattern.documents() == by_id(pairs(2)[0])


def test_following_a_pattern_outlasts_an_index_that_is_made_again(days, threads):
    _, second, pattern = days

    def wait(seconds):
        if "s2" in pattern.documents():
            return True
        second.server.request("DELETE", second.name)
        second.create(shards=1)
        second.put(by_id(pairs(3)[0][4:]))
        return False

    summary = pattern.open().backfill(executor=threads, follow=1, stop=Mock(wait=wait))
    assert (summary.unique, summary.duplicate) == (3, 3)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"dry_run": True}, "leave out --dask"),
        ({"workers": 2}, "leave out --workers"),
        ({"executor": "tcp://localhost:8786"}, r"get_executor\(\)"),
    ],
)
def test_what_cannot_be_spread_is_refused(tmp_path, threads, options, remedy):
    place = FilePlace(tmp_path / "index.db")
    place.create()
    with pytest.raises(UsageError, match=remedy):
        place.open().backfill(**{"executor": threads} | options)


@pytest.mark.parametrize("halves", [False, True], ids=["the same documents", "split by query"])
def test_two_plain_backfills_at_once_leave_one_keeper_a_story(
    created, proxy, proxied, monkeypatch, halves
):
    monkeypatch.setattr(races, "_ALWAYS_CHECKED", 0)
    created.put({str(n): {"text": story(n % 15), "n": n} for n in range(30)})
    first, second = ({"range": {"n": {side: 15}}} if halves else None for side in ("lt", "gte"))
    proxy.on("_bulk").run(lambda _: created.open().backfill(query=second, order_by="n:desc"))
    proxied().backfill(query=first, order_by="n")
    assert_groups_are_true(created.documents())
