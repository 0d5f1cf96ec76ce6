"""`es-simhash dedup`: what it prints, and what it writes."""

import csv
import json
from pathlib import Path

import pytest

from tests.command import run, write_lines
from tests.texts import repost, story

RECORDS = [
    {"id": "007", "text": story(2)},
    {"id": "zh", "text": story(3)},
    {"id": "longer", "text": f"{story(2)} 21"},
    {"id": "blank", "text": ""},
]


@pytest.fixture
def news(tmp_path):
    return write_lines(tmp_path / "news.jsonl", RECORDS)


def written(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def test_json_has_one_line_a_record(news):
    result = run("dedup", news, "--json")
    keys = ("id", "status", "duplicate_of", "figures_differ")
    assert [tuple(map(line.get, keys)) for line in result.lines] == [
        ("007", "unique", None, None),
        ("zh", "unique", None, None),
        ("longer", "duplicate", "007", True),
        ("blank", "no_text", None, None),
    ]
    assert (result.lines[0]["distance"], result.lines[0]["similarity"]) == (None, None)
    assert result.lines[2]["similarity"] > 0.9
    assert result.err == "4 records: 2 unique, 1 duplicate (1 with other figures), 1 with no text\n"
    assert run("dedup", "-", "--json", input=news.read_bytes()).out == result.out


def test_groups_show_what_a_reader_sees(tmp_path):
    page = f"<html><style>{'p { margin: 0 } ' * 99}</style><p>{story(2)}</p></html>"
    records = [{"id": "a", "text": story(2)}, {"id": "b", "text": page}, *RECORDS[1:2]]
    keeper, copy, text, _ = run("dedup", write_lines(tmp_path / "in", records)).out.splitlines()
    assert keeper.startswith(f"a  {story(2)[:50]}")
    assert copy == "  = b  copy, distance 0, similarity 1.00"
    assert text.startswith(f"    {story(2)[:50]}")


def test_output_holds_the_keepers_unchanged(news):
    result = run("dedup", news, "-o", "out.jsonl", "--remove", "all")
    lines = news.read_text().splitlines(keepends=True)
    assert Path("out.jsonl").read_text() == "".join(lines[:2] + lines[3:])
    assert result.out == ""
    assert "wrote 3 records to out.jsonl" in result.err
    assert "left out 1 duplicate" in result.err

    run("dedup", news, "-o", "out.jsonl")
    assert written("out.jsonl") == RECORDS


def test_keep_longest(news):
    result = run("dedup", news, "-o", "out.jsonl", "--remove=all", "--keep", "longest", "--json")
    assert [line["duplicate_of"] for line in result.lines] == ["longer", None, None, None]
    assert written("out.jsonl") == RECORDS[1:]


def test_against_removes_what_another_file_has(news, tmp_path):
    old = write_lines(tmp_path / "old.jsonl", [{"id": "007", "text": repost(3)}])
    result = run("dedup", news, "--against", old, "-o", "out.jsonl", "--json")
    assert [line["duplicate_of"] for line in result.lines] == [None, "007", "007", None]
    assert written("out.jsonl") == [RECORDS[0], *RECORDS[2:]]
    assert run("dedup", news, "--against", old).out.startswith("007\n"), "either 007 may be meant"
    assert "also an input" in run("dedup", news, "--against", old, "-o", old, expect=2).error


def test_a_formula_stays_text_in_a_csv(tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"id": "007", "text": "=SUM(A1:A9)"}])
    for arguments, cell in (([], "'=SUM(A1:A9)"), (["--raw-cells"], "=SUM(A1:A9)")):
        run("dedup", path, "-o", "out.csv", *arguments)
        with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
            assert list(csv.reader(file)) == [["id", "text"], ["007", cell]]


def test_made_ids_are_distinct_and_repeatable(tmp_path):
    records = [{"text": story(2)}, {"text": story(3)}, {"text": story(2)}]
    forwards = run("dedup", write_lines(tmp_path / "a", records), "--json").lines
    shifted = run("dedup", write_lines(tmp_path / "b", [records[1], records[0]]), "--json").lines
    first, other, again = (line["id"] for line in forwards)
    assert (first[-2:], again) == ("-1", f"{first[:-2]}-2")
    assert forwards[2]["duplicate_of"] == first
    assert [line["id"] for line in shifted] == [other, first]


def test_repeated_ids_are_reported_and_all_kept(tmp_path):
    records = [{"key": 1, "text": text} for text in (story(2), story(3), story(3))]
    path = write_lines(tmp_path / "in.jsonl", records)
    result = run("dedup", path, "--id-field", "key")
    assert f"warning: repeated ids: 2, first '1' at {path}:2" in result.err
    assert result.out.startswith("1  (several keepers have this id)\n")
    run("dedup", path, "--id-field", "key", "-o", "out.jsonl")
    assert written("out.jsonl") == records[:2]


def test_a_bad_record_fails_alone():
    Path("in.jsonl").write_text('{"text": "one"}\n{"text": oops\n{"text": "one"}\n')
    result = run("dedup", "in.jsonl", "--json", "-o", "out.jsonl", expect=1)
    assert [line["status"] for line in result.lines] == ["unique", "failed", "duplicate"]
    assert result.lines[1]["error"].startswith("in.jsonl:2: ")
    assert result.err.splitlines()[0].count("in.jsonl:2") == 1
    assert written("out.jsonl") == [{"text": "one"}]


def test_an_empty_file():
    Path("in.jsonl").touch()
    result = run("dedup", "in.jsonl", "-o", "out.jsonl")
    assert (result.err.split(":")[0], written("out.jsonl")) == ("0 records", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv does not exist"),
        (["--field", "body"], "its fields are 'id', 'text'"),
        (["-o", "news.jsonl"], "also an input"),
        (["-o", "out.docx"], ".jsonl"),
        (["-", "--against", "-"], "only once"),
        (["--max-distance", 12], "more than 11"),
        (["--recipe", "minhash"], "shingles"),
        (["--within", "3d"], "time_field"),
        (["--batch-size", 0], "batch"),
    ],
    ids=str,
)
def test_wrong_usage(news, arguments, message):
    assert message in run("dedup", news, *arguments, expect=2).error
    assert written(news) == RECORDS


def test_a_mistyped_id_field_is_refused(tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"key": "a", "text": "one"}])
    assert "no field 'kye'" in run("dedup", path, "--id-field", "kye", expect=2).err
