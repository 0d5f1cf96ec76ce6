"""`dedup -o`, `skip` and `prune` remove the duplicates that are covered, and no others."""

import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from es_simhash import UsageError, dedup
from es_simhash.core.removal import MEMBERS_READ
from tests.command import run, write_lines
from tests.jobs.model import by_id, records
from tests.texts import excerpt, story

RULES = pytest.mark.parametrize("rule", [{"min_similarity": 0.7}, {"match": "story"}], ids=str)


def article(seed):
    return "".join(f"{story(2 * seed + 1000 * n, words=15).capitalize()}. " for n in range(8))


def versions(seed):
    """One story. The ids of those that are covered begin with x."""
    first = article(seed)
    words = first.split(" ")
    corrected = " ".join([*words[:5], "not", *words[5:]])
    texts = {
        "first": first,
        "x-marked-up": f"<p>{first.upper()}</p>",
        "cut-correction": corrected[:-60],
        "correction": corrected,
        "x-correction": corrected,
        "x-cut-correction": corrected[:-30],
        "retracted": f"RETRACTED. {first}",
        "x-repeat": first,
        "x-retracted": f"RETRACTED. {first}",
    }
    return records(**{f"{id}-{seed}": text for id, text in texts.items()})


def mixed(count):
    """Many stories' versions among each other, each story's in order."""
    stories = [iter(versions(seed)) for seed in range(count)]
    turns = [one for one in stories for _ in range(len(versions(0)))]
    random.Random(1).shuffle(turns)
    return [next(one) for one in turns]


def covers_of(verdicts):
    return {verdict.id: verdict.covered_by for verdict in verdicts if verdict.skipped}


@pytest.fixture
def one_shard(place):
    """A server knows the order of writes within a shard only."""
    if place.is_server:
        place.server.request("DELETE", place.name)
        place.create(shards=1)
    return place


@RULES
def test_dedup_names_the_document_that_covers_each(rule):
    assert covers_of(dedup(versions(1), remove="covered", **rule)) == {
        "x-marked-up-1": "first-1",
        "x-correction-1": "correction-1",
        "x-cut-correction-1": "correction-1",
        "x-repeat-1": "first-1",
        "x-retracted-1": "retracted-1",
    }


@RULES
@pytest.mark.parametrize("batch_size", [1, 7, 500])
def test_skip_leaves_out_what_dedup_does(place, rule, batch_size):
    documents = mixed(4)
    expected = list(dedup(documents, remove="covered", **rule))
    verdicts = list(place.open(**rule).ingest(documents[:20], "skip", batch_size=batch_size))
    verdicts += place.open().ingest(documents[20:], "skip", batch_size=batch_size)
    assert verdicts == expected
    assert set(place.documents()) == {d["id"] for d in documents if d["id"][0] != "x"}


@RULES
def test_prune_deletes_what_dedup_leaves_out(one_shard, rule, tmp_path):
    documents, index = mixed(60), one_shard.open(**rule)
    list(index.ingest(documents[:30]))
    list(index.ingest(documents[30:]))  # in two requests at once
    for confirm in (False, True):
        summary = index.prune(confirm=confirm, backup=tmp_path / "backup.jsonl")
        assert (summary.deleted, summary.near_copies) == (300, 180)
    assert set(one_shard.documents()) == {d["id"] for d in documents if d["id"][0] != "x"}
    assert index.prune().deleted == 0


def test_on_several_shards_one_of_each_wording_stays(place, tmp_path):
    documents = [d for d in mixed(5) if "cut" not in d["id"]]
    place.put(by_id([document | {"n": n} for n, document in enumerate(documents)]))
    place.open().backfill(order_by="n")
    place.open().prune(confirm=True, backup=tmp_path / "backup.jsonl")
    left = sorted(document["text"] for document in place.documents().values())
    assert left == sorted(d["text"] for d in documents if d["id"][0] != "x")


def test_a_duplicate_outside_the_query_can_cover_one_inside(place):
    index = place.open()
    list(index.ingest(versions(1)))
    summary = index.prune(query={"ids": {"values": ["x-correction-1", "cut-correction-1"]}})
    assert (summary.deleted, summary.near_copies) == (2, 0)


@RULES
def test_remove_all_keeps_one_document_a_story(place, rule, tmp_path):
    documents, index = versions(1), place.open(**rule)
    covers = covers_of(dedup(documents, remove="all", **rule))
    assert covers == {document["id"]: "first-1" for document in documents[1:]}
    assert covers_of(index.ingest(documents, "skip", remove="all")) == covers
    list(index.ingest(documents))
    index.prune(confirm=True, backup=tmp_path / "backup.jsonl", remove="all")
    assert set(place.documents()) == {"first-1"}


def removed_by_each(place, documents, backup, **settings):
    index = place.open(**settings)
    yield set(covers_of(dedup(documents, remove="covered", **settings)))
    *first, last = documents
    verdicts = [*index.ingest(first, "skip"), place.open().add(last, "skip")]
    yield set(covers_of(verdicts))
    list(index.ingest(documents))
    index.prune(confirm=True, backup=backup)
    yield set(by_id(documents)) - set(place.documents())


def test_an_exact_repeat_goes_however_large_its_group(one_shard, tmp_path):
    bills = [{"id": str(n), "text": f"Bill {n}\n{article(1)}"} for n in range(2 * MEMBERS_READ)]
    documents = [*bills, {"id": "again", "text": bills[-1]["text"]}]
    assert list(removed_by_each(one_shard, documents, tmp_path / "b.jsonl")) == [{"again"}] * 3


def test_an_exact_repeat_goes_though_a_closer_keeper_has_come(one_shard, tmp_path):
    documents = records(a=excerpt(1, 0), b=excerpt(1, 7), c=excerpt(1, 12), again=excerpt(1, 7))
    verdicts = dedup(documents, min_similarity=0.72)
    assert [verdict.duplicate_of for verdict in verdicts] == [None, "a", None, "c"]
    removed = removed_by_each(one_shard, documents, tmp_path / "b.jsonl", min_similarity=0.72)
    assert list(removed) == [{"again"}] * 3


def test_a_ready_fingerprint_is_no_proof_against_a_text(one_shard, tmp_path):
    documents = [
        {"id": "a", "hash": "ab" * 8, "text": "It is safe."},
        {"id": "denial", "hash": "ab" * 8, "text": "It is not safe."},
        {"id": "b", "hash": "12" * 8},
        {"id": "near", "hash": "12" * 7 + "13"},
        {"id": "again", "hash": "12" * 8},
    ]
    removed = removed_by_each(one_shard, documents, tmp_path / "b.jsonl", fingerprint_field="hash")
    assert list(removed) == [{"again"}] * 3


@RULES
@pytest.mark.parametrize("remove", ["covered", "all"])
@pytest.mark.parametrize("change", ["deleted", "edited", "moved"])
def test_skip_stores_a_copy_whose_keeper_has_just_gone(place, rule, remove, change):
    index, document = place.open(scope="site", **rule), {"text": article(1), "site": "north"}
    index.add({"id": "keeper", **document})
    if change == "deleted":
        place.delete("keeper")
    else:
        place.edit("keeper", **({"text": article(2)} if change == "edited" else {"site": "south"}))
    verdict = index.add({"id": "copy", **document}, "skip", remove=remove)
    assert not verdict.skipped
    assert place.documents()["copy"]["text"] == article(1)
    assert verdict.status == "unique" or change != "deleted"


def test_a_repeat_is_stored_if_the_correction_was_rejected(server_place):
    server_place.create(mappings={"properties": {"n": {"type": "long"}}})
    first, _, _, correction, repeat, *_ = versions(1)
    documents = [first, correction | {"n": "no number"}, repeat]
    verdicts = server_place.open().ingest(documents, "skip")
    assert [verdict.status for verdict in verdicts] == ["unique", "failed", "duplicate"]
    assert set(server_place.documents()) == {"first-1", "x-correction-1"}


def test_the_longest_is_judged_first_and_covers_the_rest():
    documents = records(cut=article(1)[:-60], whole=article(1))
    assert covers_of(dedup(documents, remove="covered")) == {}
    assert covers_of(dedup(documents, remove="covered", keep="longest")) == {"cut": "whole"}


def test_every_match_of_a_reference_goes():
    documents = records(near=excerpt(1, 2), far=excerpt(1, 12), between=excerpt(1, 7))
    against = records(reference=excerpt(1, 0))
    verdicts = list(dedup(documents, against=against, remove="covered", min_similarity=0.72))
    assert [verdict.duplicate_of for verdict in verdicts] == ["reference", None, "far"]
    assert covers_of(verdicts) == {"near": "reference", "between": "reference"}


def test_a_mistaken_choice_is_refused(place):
    with pytest.raises(UsageError, match="'covered' or 'all', not 'some'"):
        place.open().add({"text": "a"}, "skip", remove="some")
    with pytest.raises(UsageError, match="add --on-duplicate skip"):
        place.open().add({"text": "a"}, remove="all")


def test_the_commands_say_what_stayed_and_why(tmp_path):
    path, index = write_lines(tmp_path / "in.jsonl", versions(1)), tmp_path / "index.db"
    kept, removed = tmp_path / "kept.jsonl", tmp_path / "removed.jsonl"
    note = "kept 3 near copies that say something new; --remove all keeps one document a story"
    assert note in run("dedup", path, "-o", kept, "--removed", removed).err
    assert note in run("ingest", path, "--index", index, "--on-duplicate", "skip").err
    assert note in run("prune", "--index", index).err
    assert "would delete 3" in run("prune", "--index", index, "--remove", "all").err
    left_out = [json.loads(line) for line in removed.read_text().splitlines()]
    assert left_out[0] == versions(1)[1] | {"covered_by": "first-1"}
    assert (len(left_out), len(kept.read_text().splitlines())) == (5, 4)
    assert "its own file" in run("dedup", path, "-o", kept, "--removed", kept, expect=2).error


def test_removed_records_keep_their_own_fields(tmp_path):
    columns = {"id": ["a", "b"], "text": [story(2)] * 2, "covered_by": pa.array([1, 2], pa.int8())}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    for name in ("out.parquet", "out.csv"):
        run("dedup", tmp_path / "in.parquet", "--removed", tmp_path / name)
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.to_pylist() == [{"id": "b", "text": story(2), "covered_by": 2, "_covered_by": "a"}]
    assert table.schema.field("covered_by").type == pa.int8()
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["_covered_by"] for row in csv.DictReader(file)] == ["a"]
