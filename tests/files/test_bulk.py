import gzip
import json
from pathlib import Path

import pytest

from es_simhash import Index, dedup
from es_simhash.files import open_writer
from tests.files.reading import fields, read

BULK = """\
{"index": {"_index": "news", "_id": "a"}}
{"id": 7, "text": "one"}
{ "create" : { "_id" : 2, "routing" : "north" } }
{"text": "two"}

{"index": {"_type": "_doc", "_routing": "south", "_id": "c", "require_alias": false}}
{"text": "three"}
{"index": {}}
{"text": "four"}
"""
DOCUMENTS = [
    {"_id": "a", "id": 7, "text": "one"},
    {"_id": 2, "_routing": "north", "text": "two"},
    {"_id": "c", "_routing": "south", "text": "three"},
    {"text": "four"},
]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["a.ndjson", "a.json", "requests"])
def test_an_action_gives_its_document_an_id_and_a_routing(save, name, pack):
    assert fields(save(name, pack(BULK.encode()))) == DOCUMENTS


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ('{"delete": {"_id": "x"}}', 1, "'delete' of 'x'"),
        ('{"update": {"_id": "x"}}\n{"doc": {"text": "part"}}', 1, "'update' of 'x'"),
        ('{"index": {"_id": "x"}}', 1, "of 'x' has no document"),
        ('{"index": {"_id": "x"}}\n{"text": "cut', 2, "not valid JSON"),
        ("POST /_bulk", 1, "not valid JSON"),
    ],
)
def test_what_is_not_a_whole_document_fails_alone(save, lines, line, cause):
    first, *good, last = read(save("a", f"{lines}\n{BULK}{lines}"))
    assert [record.fields for record in good] == DOCUMENTS
    assert (first.origin, cause in first.error, cause in last.error) == (f"a:{line}", True, True)


def test_a_document_that_is_only_like_an_action_is_not_one(save):
    documents = [{"index": {"text": "a"}}, {"index": 2}, {"index": {}, "text": "b"}]
    assert fields(save("a.jsonl", "\n".join(map(json.dumps, documents)))) == documents


def test_a_bulk_file_stays_one_in_json_lines_and_keeps_its_ids_elsewhere(save):
    save("a.ndjson", BULK)
    for name in ("out.ndjson", "out.json"):
        with open_writer(name) as writer:
            for record in read("a.ndjson"):
                writer.write(record)
    assert Path("out.ndjson").read_text() == BULK.replace("\n\n", "\n")
    assert json.loads(Path("out.json").read_text()) == DOCUMENTS


def test_actions_in_an_array_as_the_clients_take_them(save):
    save("a.json", json.dumps([json.loads(line) for line in BULK.split("\n") if line], indent=2))
    with open_writer("out.ndjson") as writer:
        for record in read("a.json"):
            writer.write(record)
    assert fields("a.json") == fields("out.ndjson") == DOCUMENTS


@pytest.mark.parametrize("option", ["pipeline", "version", "if_seq_no"])
def test_an_option_that_cannot_be_sent_fails_its_record_only_in_an_index(save, option):
    action = json.dumps({"index": {"_id": "x", option: 1}})
    records = read(save("a", f'{action}\n{{"text": "zero"}}\n{BULK}'))
    assert [verdict.error for verdict in dedup(records)] == [None] * 5
    with Index.embedded("a.db") as index:
        first, *rest = index.ingest(records)
        assert (first.status, option in first.error) == ("failed", True)
        assert index.status().documents == len(rest) == 4
