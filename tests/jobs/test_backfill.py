"""Judging an existing index in place."""

import threading
from types import SimpleNamespace

import pytest

from es_simhash import SimhashWarning, UsageError, fingerprint, index_fields
from es_simhash.jobs import in_place
from es_simhash.pipeline import pipeline, recent
from tests.jobs.model import (
    assert_groups_are_true,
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
from tests.stores import FilePlace
from tests.texts import repost, story


@pytest.mark.parametrize(
    ("order", "batch_size", "workers"), [("n", 4, 2), ("n:desc", 1000, 1), ("id", 9, 1)]
)
def test_verdicts_and_their_dry_run_follow_the_order(
    place, monkeypatch, order, batch_size, workers
):
    monkeypatch.setattr(recent, "GENERATION", 8)
    documents = tangle(batch_size, count=40)
    place.put(by_id(documents))
    field, _, descending = order.partition(":")
    expected, _ = one_at_a_time(sorted(documents, key=lambda d: d[field], reverse=bool(descending)))
    index, rehearsed, verdicts = place.open(match="similar"), [], []
    options = {"order_by": order, "batch_size": batch_size}

    index.backfill(dry_run=True, on_verdict=rehearsed.append, **options)
    assert place.documents() == by_id(documents)
    assert place.open(recipe="classic").settings.recipe.startswith("classic")  # none are stored

    index.backfill(on_verdict=verdicts.append, workers=workers, **options)
    assert brief(verdicts) == brief(rehearsed) == expected
    assert keeper_of(place.documents()) == keepers_in(expected)
    assert unmarked(place.documents()) == by_id(documents)


def test_a_query_limits_it_and_a_rerun_does_only_what_is_left(place):
    place.put(by_id(pairs(4)[0]))
    index, progress = place.open(), []
    assert index.backfill(query={"range": {"n": {"lt": 3}}}, order_by="n").total == 3
    done = {id for id, document in place.documents().items() if "simhash" in document}
    assert done == {"s0", "r0", "s1"}

    before = place.versions()
    index.backfill(batch_size=2, on_progress=lambda *counts: progress.append(counts))
    assert progress == [(2, 5), (4, 5), (5, 5)]
    assert {id for id, version in place.versions().items() if version == before[id]} == done
    assert index.backfill().total == 0


def test_the_rate_spaces_out_the_writes(place, monkeypatch):
    pauses, seen = [], []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    monkeypatch.setattr(in_place, "time", clock)
    place.put(by_id(pairs(5)[0]))
    place.open().backfill(rate=4, on_progress=lambda done, _: seen.append((done, sum(pauses))))
    assert seen == [(4, 0), (8, 1), (10, 2)]
    assert sum(pauses) == 2.5


def test_follow_keeps_up_with_another_writer(place):
    place.put({"0": {"text": story(1)}})
    stop, verdicts = threading.Event(), []

    def write_the_next(verdict):
        verdicts.append(verdict)
        if len(verdicts) < 3:
            place.put({str(len(verdicts)): {"text": repost(1, len(verdicts))}})
        else:
            stop.set()

    place.open().backfill(follow=0, stop=stop, on_verdict=write_the_next)
    assert [verdict.duplicate_of for verdict in verdicts] == [None, "0", "0"]


def test_a_concurrent_edit_or_delete_wins(place, monkeypatch):
    documents = [{"id": id, "text": story(1), "n": n, "at": n} for n, id in enumerate("abcd", 1)]
    place.put(by_id([{"id": "timeless", "text": story(1), "n": 0}, *documents]))

    def interfere(documents, *rest):
        scanned = list(documents)  # the scan has read them all, and none is written yet
        monkeypatch.undo()
        place.edit("a", text=story(2))
        place.delete("b")
        return pipeline.with_signatures(scanned, *rest)

    monkeypatch.setattr(pipeline, "with_signatures", interfere)
    summary = place.open(time_field="at", within="1h").backfill(order_by="n")
    found = place.documents()
    assert "simhash" not in found.pop("timeless")
    assert (summary.total, summary.failed) == (4, 1)
    assert found["a"]["text"] == story(2)
    assert keeper_of(found) == {"a": None, "c": None, "d": "c"}


def test_changing_the_recipe_leaves_nothing_of_the_old_verdicts(place):
    list(place.open().ingest(records(a=story(2), b=repost(2), c="")))
    changed = place.open(recipe="classic", max_distance=0)
    with pytest.raises(UsageError, match="--change-settings"):
        changed.backfill()
    assert changed.backfill(change_settings=True).total == 3

    marks = place.documents()["b"]["simhash"]
    assert marks["fingerprint"] == fingerprint(repost(2), "classic").hex
    assert not marks["duplicate"]
    assert {marks.get(name) for name in ("duplicate_of", "distance", "similarity")} == {None}
    assert [match.id for match in place.open().find(story(2))] == ["a"]


def test_a_text_that_was_emptied_loses_its_fingerprint(place):
    place.open().setup()
    place.put({"a": {"text": "", **index_fields(story(1))}, "b": {"text": story(2)}})
    place.open().backfill()
    assert place.documents()["a"]["simhash"].get("band_0") is None
    assert place.open().find(story(1)) == []


def test_the_users_mapping_and_meta_stay(server_place):
    theirs = {
        "dynamic": "strict",
        "_meta": {"owner": {"desk": "news"}},
        "properties": {"text": {"type": "text", "store": True}},
    }
    server_place.create(mappings=theirs, **{"mapping.coerce": False})
    server_place.put({"a": {"text": story(1)}})
    with pytest.warns(SimhashWarning, match="disk space.*decimals.*external versions"):
        assert server_place.open().backfill().unique == 1
    assert server_place.mappings()["_meta"]["owner"] == {"desk": "news"}
    server_place.open().uninstall()
    left = server_place.mappings()
    del left["properties"]["simhash"]
    assert left == theirs


def test_marks_copied_into_an_index_without_our_mapping_become_searchable(server_place, tmp_path):
    origin = FilePlace(tmp_path / "origin.db")
    list(origin.open().ingest(records(a=story(1), b=repost(1))))
    server_place.create(mappings={"dynamic": False})
    server_place.put(origin.documents())
    index = server_place.open()
    assert [index.backfill().total for _ in range(2)] == [2, 0]
    assert_groups_are_true(server_place.documents())


def test_a_document_that_the_mapping_now_rejects_fails_and_keeps_nobody(server_place):
    place = server_place
    place.create(mappings={"dynamic": False, "properties": {"n": {"type": "long"}}})
    place.put({"old": {"text": story(1), "n": 1, "x": "?"}, "new": {"text": story(1), "n": 2}})
    place.server.request("PUT", f"{place.name}/_mapping", {"properties": {"x": {"type": "long"}}})
    verdicts = []
    place.open().backfill(order_by="n", on_verdict=verdicts.append)
    assert brief(verdicts) == [("old", "failed", None), ("new", "unique", None)]
    assert "[x]" in verdicts[0].error
