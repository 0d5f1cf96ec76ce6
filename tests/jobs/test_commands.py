"""The commands that change an index."""

import shlex

import pytest

from es_simhash.files import read_records
from tests.command import run, write_lines
from tests.jobs.model import by_id, pairs, records
from tests.stores import FilePlace
from tests.texts import story


def test_an_index_from_backfill_to_uninstall(place, tmp_path):
    documents, at = pairs(2)[0], place.arguments
    place.put(by_id(documents))
    dry_run = run("backfill", *at, "--order-by", "n:desc", "--dry-run", "--json")
    assert "nothing was written" in dry_run.err
    done = run("backfill", *at, "--order-by", "n:desc", "--json")
    assert done.lines == dry_run.lines
    assert [line["duplicate_of"] for line in done.lines] == [None, "r1", None, "r0"]
    assert done.err.count("external versions") == place.is_server

    place.delete("r0")
    assert "1 orphan" in run("repair", *at).err
    assert "would delete 1 duplicate" in run("prune", *at, "--remove", "all", cwd=tmp_path).err
    pruned = run("prune", *at, "--remove", "all", "--confirm", "--json", cwd=tmp_path)
    assert set(place.documents()) == {"s0", "r1"}
    _, *undo = shlex.split(pruned.err.split("`")[1])
    assert pruned.lines[0]["backup"] in undo
    assert run(*undo, *at[:-2], "--json", cwd=tmp_path).lines == [{"restored": 1, "present": 0}]
    assert run("uninstall", *at, "--json").lines == [{"stripped": 3}]
    assert place.documents() == by_id(d for d in documents if d["id"] != "r0")


def test_ingest_accounts_for_every_record_and_fails_if_one_does(place, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", pairs(1)[0] + records(blank="", bad={"x": 1}))
    result = run("ingest", file, *place.arguments, "--on-duplicate", "skip", "--json", expect=1)
    assert [line["status"] for line in result.lines] == ["unique", "duplicate", "no_text", "failed"]
    assert "in.jsonl:4" in result.lines[3]["error"]
    assert "left out 1 duplicate" in result.err
    assert set(place.documents()) == {"s0", "blank"}


def test_wrong_usage_changes_nothing(tmp_path):
    place, file = FilePlace(tmp_path / "index.db"), tmp_path / "in.jsonl"
    run("ingest", file, *place.arguments, expect=2)
    assert "there is no index" in run("backfill", *place.arguments, expect=1).err
    assert list(tmp_path.iterdir()) == []
    run("ingest", write_lines(file, records(a=story(1))), *place.arguments)
    before = place.versions()
    for wrong in (
        ["--recipe", "words"],
        ["--rate", 0],
        ["--follow", "--dry-run"],
        ["--query", "{"],
    ):
        run("backfill", *place.arguments, *wrong, expect=2)
    assert place.versions() == before


def test_tables_and_folders_that_share_ids_do_not_overwrite_each_other(tmp_path):
    place = FilePlace(tmp_path / "index.db")
    for name, text in (("a", "The ferry runs again"), ("b", "Snow closes the pass")):
        (tmp_path / f"{name}.csv").write_text(f"id,text\n1,{text}\n1,{text}\n")
        (tmp_path / name).mkdir()
        (tmp_path / name / "page.txt").write_text(text)

    def ingest(*arguments, expect):
        result = run("ingest", *arguments, *place.arguments, "--json", cwd=tmp_path, expect=expect)
        return [line["status"] == "failed" for line in result.lines], place.documents()

    failed, stored = ingest("a.csv", "b.csv", "a", "b", expect=1)
    assert failed == [False, False, True, True, False, True]
    assert {document["text"] for document in stored.values()} == {"The ferry runs again"}

    write_lines(tmp_path / "log.jsonl", [{"id": 2, "text": "Draft"}, {"id": 2, "text": "Final"}])
    assert ingest("log.jsonl", expect=0)[1]["2"]["text"] == "Final"
    _, stored = ingest("a.csv", "b.csv", "--id-field", "id", expect=0)
    assert stored["1"]["text"] == "Snow closes the pass"


@pytest.mark.filterwarnings("ignore:.*have no verdict")
def test_the_bulk_action_create_replaces_no_document(place, tmp_path):
    place.put({"old": {"text": story(1)}})
    requests = [("old", story(2)), ("new", story(2)), ("new", story(3)), ("copy", story(2))]
    lines = [line for id, text in requests for line in ({"create": {"_id": id}}, {"text": text})]
    path = write_lines(tmp_path / "bulk.ndjson", lines)
    with place.open() as index:
        for _ in range(2):  # a replay gets the same verdicts
            verdicts = list(index.ingest(read_records([path])))
            assert [v.status for v in verdicts] == ["failed", "unique", "failed", "duplicate"]
    texts = {id: document["text"] for id, document in place.documents().items()}
    assert texts == {"old": story(1), "new": story(2), "copy": story(2)}
