"""Verdicts at ingest, on both stores."""

from decimal import Decimal
from itertools import count, islice

import pytest

from es_simhash import UsageError
from es_simhash.pipeline import recent
from tests.jobs.model import (
    brief,
    by_id,
    keeper_of,
    keepers_in,
    one_at_a_time,
    pairs,
    records,
    tangle,
    unmarked,
)
from tests.texts import excerpt, repost, story


@pytest.mark.parametrize(
    ("policy", "batch_size", "workers"),
    [("tag", 1, 1), ("tag", 7, 2), ("tag", 1000, 1), ("skip", 3, 1), ("skip", 1000, 1)],
)
def test_verdicts_equal_judging_one_at_a_time(place, monkeypatch, policy, batch_size, workers):
    monkeypatch.setattr(recent, "GENERATION", 8)
    documents = tangle(batch_size, count=70, ids=25)
    expected, stored = one_at_a_time(documents, policy)
    verdicts, remove = [], "all" if policy == "skip" else "covered"
    for run in (documents[:50], documents[50:]):
        with place.open(match="similar") as index:
            verdicts += index.ingest(
                run, policy, remove=remove, batch_size=batch_size, workers=workers
            )
    assert brief(verdicts) == expected
    found = place.documents()
    assert unmarked(found) == stored
    assert keeper_of(found) == {id: keepers_in(expected)[id] for id in stored}


def test_groups_do_not_chain(place):
    documents = records(a=excerpt(1, 0), b=excerpt(1, 7), c=excerpt(1, 14))
    assert one_at_a_time(documents[1:])[0][1] == ("c", "duplicate", "b")
    assert [v.duplicate_of for v in place.open(match="similar").ingest(documents)] == [
        None,
        "a",
        None,
    ]


def test_memory_of_unrefreshed_writes_is_bounded(created, monkeypatch):
    monkeypatch.setattr(recent, "GENERATION", 4)
    remembered, add = [], recent.Recent.add

    def watch(self, *arguments):
        add(self, *arguments)
        remembered.append(sum(bool(self.with_id(f"s{n}")) for n in range(20)))

    monkeypatch.setattr(recent.Recent, "add", watch)
    documents, expected = pairs(20)
    stories_first = documents[::2] + documents[1::2]
    verdicts = brief(created.open().ingest(stories_first, batch_size=2))
    assert verdicts == expected[::2] + expected[1::2]
    assert max(remembered) == 4


@pytest.mark.parametrize("policy", ["tag", "skip"])
def test_a_replay_changes_nothing(place, policy):
    documents = [*pairs(3)[0], {"text": story(9), "price": 1.0}, {"text": story(9), "price": 1.0}]
    first = list(place.open().ingest(documents, policy))
    before = place.documents(), place.versions()
    assert list(place.open().ingest(documents, policy, batch_size=3)) == first
    assert (place.documents(), place.versions()) == before


def test_an_unchanged_text_keeps_its_verdict_while_other_fields_update(place):
    index = place.open()
    list(index.ingest(records(a=story(1), b=repost(1))))
    place.delete("a")
    update = {"id": "b", "text": repost(1), "views": 2}
    assert brief(index.ingest([update], "skip")) == [("b", "duplicate", "a")]
    assert unmarked(place.documents()) == {"b": update}


def test_a_new_text_under_an_old_id_is_written_even_under_skip(place):
    index = place.open()
    list(index.ingest(records(a=story(1), b=story(2))))
    changed, new = index.ingest(records(b=repost(1), c=repost(1)), "skip")
    assert (changed.duplicate_of, changed.skipped, new.skipped) == ("a", False, True)
    assert unmarked(place.documents()) == by_id(records(a=story(1), b=repost(1)))


def test_a_document_can_be_emptied_in_the_run_that_wrote_it(place):
    documents = [{"_id": "a", "views": 1}, {"_id": "a"}, {"_id": "b", "text": story(1)}]
    list(place.open().ingest(documents, batch_size=1))
    assert unmarked(place.documents())["a"] == {}


def test_an_endless_input_streams_and_what_got_a_verdict_is_stored(place):
    verdicts = place.open().ingest(({"id": n, "text": story(n)} for n in count()), batch_size=5)
    assert [verdict.id for verdict in islice(verdicts, 7)] == list("0123456")
    verdicts.close()
    assert set(place.documents()) == set("0123456789")


def test_a_bad_record_fails_alone_and_keeps_nobody(place):
    bad = [{"id": "own", "text": story(1), "simhash": 7}, {"id": "odd", "text": story(1), "x": id}]
    verdicts = list(place.open().ingest([*bad, *records(good=story(1))]))
    assert [verdict.status for verdict in verdicts] == ["failed", "failed", "unique"]
    assert "--target" in verdicts[0].error
    assert "JSON" in verdicts[1].error
    assert set(place.documents()) == {"good"}


@pytest.mark.parametrize("runs", [1, 4])
def test_scope_and_time_window(place, runs):
    rows = [("first", "x", 1), ("tenant", "y", 1), ("edge", "x", 4), ("late", "x", 5)]
    documents = [
        {"id": id, "text": story(1), "tenant": tenant, "at": f"2026-03-0{day}T00:00:00Z"}
        for id, tenant, day in rows
    ]
    index = place.open(scope="tenant", within="72h", time_field="at")
    for start in range(0, 4, 4 // runs):
        list(index.ingest(documents[start : start + 4 // runs]))
    found = place.documents()
    assert keeper_of(found) == {"first": None, "tenant": None, "edge": "first", "late": None}
    assert len({document["simhash"]["group"] for document in found.values()}) == 3


def test_conflicting_settings_are_refused(place):
    place.open(max_distance=3).setup()
    with pytest.raises(UsageError, match=r"max_distance 3.*max_distance 5"):
        place.open(max_distance=5).ingest(records(a=story(1)))


def test_a_batch_may_be_larger_than_the_result_window(server_place):
    server_place.create(max_result_window=5)
    documents, expected = pairs(8)
    for _ in range(2):
        assert brief(server_place.open().ingest(documents)) == expected


def test_batches_are_bounded_by_size(created, proxy, proxied):
    created.server.request("PUT", f"{created.name}/_mapping", {"dynamic": False})
    documents = [{"id": n, "text": story(n), "blob": "x" * 2_100_000} for n in range(4)]
    list(proxied().ingest(documents))
    assert [len(request.bulk_items) for request in proxy.sent("_bulk")] == [2, 2]


def test_long_decimals_are_written_exactly(created, proxy, proxied):
    document = {"id": "a", "text": story(1), "price": Decimal("0.12345678901234567890123")}
    for _ in range(2):
        list(proxied().ingest([document]))
    (request,) = proxy.sent("_bulk")
    assert b":0.12345678901234567890123" in request.body
