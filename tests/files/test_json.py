import json
from decimal import Decimal

import pytest

from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.files import read_records
from es_simhash.files.limits import MIB
from tests.files.reading import fields, read, texts

DOCUMENTS = [{"id": "007", "text": 'a "b" ] } \\'}, {"id": 2, "text": "中文", "tags": [{"x": []}]}]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt", "a"])
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, DOCUMENTS)),
        json.dumps(DOCUMENTS),
        json.dumps(DOCUMENTS, indent=2),
        "\n".join(json.dumps(document, indent=2) for document in DOCUMENTS),
    ],
    ids=["lines", "array", "indented array", "indented objects"],
)
def test_layout_is_told_by_content(save, name, content):
    assert fields(save(name, content)) == DOCUMENTS


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_origin_counts_blank_lines(save, end):
    content = end.join(['{"text": "a"}', "", "  ", '\ufeff{"text": "b\u2028c"}', ""])
    assert [(r.origin, r.fields["text"]) for r in read(save("a.jsonl", content))] == [
        ("a.jsonl:1", "a"),
        ("a.jsonl:4", "b\u2028c"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"text": "\x81"}', "--encoding"),
        (b'{"n": 1e99999999999999999999}', "number"),
    ],
)
def test_bad_line_fails_alone(save, line, cause):
    bad, good = read(save("a.jsonl", line + b'\n{"text": "ok"}'), encoding="utf-8")
    assert (bad.origin, bad.fields, good.fields) == ("a.jsonl:1", {}, {"text": "ok"})
    assert cause in bad.error


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_bad_array_items_fail_alone(save, end):
    content = '[\n{"text": "a"},\n{"text": oops},\n7,\n{"text": "5" nail"\n},\n{"text": "b"}\n]'
    name = save("a.json", content.replace("\n", end))
    assert texts(name) == ["a", "a.json:3", "a.json:4", "a.json:5", "b"]


def test_unclosed_string_does_not_shift_line_numbers(save):
    assert texts(save("a.json", '[{"text": "a"},\r\n"open\r\n7]')) == ["a", "a.json:2", "a.json:3"]


@pytest.mark.parametrize("shift", range(4))
def test_escapes_in_a_very_long_line(save, shift):
    documents = [{"text": "a" * (MIB - 15 + shift) + '\\"}'}, {"text": "b"}]
    assert fields(save("a.json", json.dumps(documents))) == documents


def test_truncated_array_is_refused(save):
    with pytest.raises(InputError, match="ends before its array"):
        read(save("a.json", '[{"text": "a"},'))


def test_dump_gives_the_source_and_its_identity(save):
    hit = {"_index": "news", "_id": "1", "_routing": "r", "_source": {"text": "a"}}
    assert fields(save("a.json", json.dumps(hit))) == [{"text": "a", "_id": "1", "_routing": "r"}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"status": "ok", "items": DOCUMENTS, "links": [{"next": None}]}),
        json.dumps({"id": "reply", "result": {"rows": DOCUMENTS}}, indent=2),
        json.dumps({"hits": {"hits": [{"_source": document} for document in DOCUMENTS]}}),
        '{"items": [\n' + ",\n".join(map(json.dumps, DOCUMENTS)) + "\n]}\n",
    ],
    ids=["reply", "nested", "search", "an item a line"],
)
def test_lone_object_gives_the_records_that_it_wraps(save, content):
    assert fields(save("a.json", content)) == DOCUMENTS
    assert [json.loads(record.original) for record in read("a.json")][1] in (
        DOCUMENTS[1],
        {"_source": DOCUMENTS[1]},
    )


@pytest.mark.parametrize("layout", ["%s", '{"code": 0, "data": %s}'])
def test_object_keyed_by_id_gives_its_values(save, layout):
    name = save("a.json", layout % '{"n7": {"text": "a"}, "n8": {"id": 8, "text": "b"}}')
    assert fields(name) == [{"id": "n7", "text": "a"}, {"id": 8, "text": "b"}]


def test_wrong_field_in_a_wrapper_leads_to_its_records(save):
    save("a.json", '{"code": 0, "rows": [{"body": "a"}, {"body": "b"}, 7]}')
    with pytest.raises(UsageError, match=r"its fields are 'code', 'rows', 'body'\."):
        read("a.json")
    assert [(r.origin, r.fields) for r in read("a.json", fields=["body"])] == [
        ("a.json:1:rows[0]", {"body": "a"}),
        ("a.json:1:rows[1]", {"body": "b"}),
        ("a.json:1:rows[2]", {}),
    ]
    with pytest.warns(SimhashWarning, match="one record, so the 2 values of 'rows.body'"):
        assert len(read("a.json", fields=["rows.body"])) == 1


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ('{"rows": [{"text": "a"}]}\n' * 2, r"joins all its items.*jq -c '\.rows\[\]'"),
        ('{"id": 1, "parts": [{"text": "a"}]}', "'parts.text'"),
        ('{"new": [{"text": "a"}], "old": [{"text": "b"}]}', "several lists.*'new', 'old'"),
    ],
)
def test_what_may_not_be_a_wrapper_is_not_unwrapped(save, content, remedy):
    with pytest.raises(UsageError, match=remedy):
        read(save("a.json", content))


def test_numbers_are_not_rounded(save):
    [record] = fields(save("a.jsonl", '{"text": "a", "n": 0.12345678901234567890123}'))
    assert record["n"] == Decimal("0.12345678901234567890123")


def test_unknown_field_lists_the_others_before_any_record(save):
    records = read_records([save("a.jsonl", '{"id": 1, "page": {"body": "a"}}\n' * 3)])
    with pytest.raises(UsageError, match=r"no field 'text'.* 'id', 'page.body'.*--field"):
        next(records)


def test_nested_and_null_fields_count(save):
    name = save("a.jsonl", '{"parts": [{"body": "a"}], "a.b": null, "tags": []}')
    assert len(read(name, fields=["parts.body", "a.b", "tags"])) == 1


@pytest.mark.parametrize("lacking", [900, 9_999])
def test_field_may_turn_up_late(save, lacking):
    name = save("a.jsonl", '{"id": 1}\n' * lacking + '{"text": "a"}')
    assert texts(name) == [None] * lacking + ["a"]


def test_wrong_field_in_a_long_file_is_refused_before_any_record(save):
    with pytest.raises(UsageError, match="no field 'text'"):
        next(read_records([save("a.jsonl", '{"id": 1}\n' * 10_500)]))


def test_further_field_that_never_turns_up_is_an_error_past_the_look_ahead(save):
    records = read_records([save("a.jsonl", '{"id": 1}\n' * 10_500)], fields=["id", "text"])
    assert next(records).fields == {"id": 1}
    with pytest.raises(UsageError, match="no field 'text'"):
        list(records)


@pytest.mark.parametrize("name", ["a.log", "a.jsonl", "a"])
@pytest.mark.parametrize(
    "stray",
    [["Starting"], ["[INFO] ready, at last"], ["# saved today", "{date} 1"], ["Loading"] * 70],
    ids=lambda lines: lines[0],
)
def test_stray_lines_above_json_lines_fail_alone(save, name, stray):
    records = read(save(name, "\r\n".join([*stray, *map(json.dumps, DOCUMENTS), "Done"])))
    assert [record.fields for record in records if not record.error] == DOCUMENTS
    assert sum("--format" in (record.error or "") for record in records) == len(stray) + 1


@pytest.mark.parametrize("indent", [None, 2])
def test_stray_lines_above_an_array_are_refused(save, indent):
    with pytest.raises(InputError, match=r"1 line.* above its JSON.*--format text"):
        read(save("a", f"HTTP/1.1 200 OK\n\n{json.dumps(DOCUMENTS, indent=indent)}"))


@pytest.mark.parametrize("at", [1, 4])
def test_a_text_may_quote_a_line_of_json(save, at):
    lines = ["Send this", "and wait", "for a reply", "from the server"]
    lines.insert(at, '{"text": "a"}')
    assert texts(save("a.txt", "\n".join(lines))) == lines
