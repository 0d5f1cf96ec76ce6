import csv
import gzip
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from es_simhash.core.records import Record
from es_simhash.errors import SimhashError
from es_simhash.files import open_writer
from es_simhash.files.decoding import decoded
from es_simhash.files.source import Source
from tests.files.reading import fields, read

pytestmark = [pytest.mark.usefixtures("short_head"), pytest.mark.filterwarnings("ignore:.*read as")]

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
awkward = st.text('ab é中𠮷"\\,;|\t\r\n[]{}\u2028', max_size=80)
documents = st.lists(
    st.fixed_dictionaries(
        {"id": st.text("019x", min_size=1, max_size=4), "text": awkward.filter(str.strip)}
    ),
    min_size=1,
    max_size=6,
)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"])
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


@seeded
@given(st.text("aaab\r\n", max_size=30))
def test_a_line_over_the_limit_stays_over_it_and_spares_the_others(monkeypatch, content):
    monkeypatch.setattr("es_simhash.files.decoding.MAX_RECORD_SIZE", 3)
    lines = decoded(Source("a", io.BytesIO(content.encode()), None), "utf-8").filled_lines()
    assert [line for _, line in lines] == [line[:4] for line in content.split()]


@seeded
@given(documents, encodings, line_ends, st.sampled_from([None, 1]), st.booleans())
def test_json_array(save, documents, encoding, end, indent, escaped):
    text = json.dumps(documents, indent=indent, ensure_ascii=escaped).replace("\n", end)
    records = read(save("a.json", text.encode(encoding)), encoding=encoding)
    assert [record.fields for record in records] == documents
    lines = [2 + 4 * at if indent else 1 for at in range(len(documents))]
    assert [record.origin for record in records] == [f"a.json:{line}" for line in lines]


@seeded
@given(documents, encodings, line_ends, st.sampled_from([bytes, gzip.compress]))
def test_json_lines(save, documents, encoding, end, pack):
    text = end.join(json.dumps(document, ensure_ascii=False) for document in documents)
    assert fields(save("a.jsonl", pack(text.encode(encoding))), encoding=encoding) == documents


@seeded
@given(documents, encodings, st.sampled_from(",;\t|"))
def test_csv(save, documents, encoding, delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "text"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(documents)
    name = save("a.csv", text.getvalue().encode(encoding))
    assert fields(name, encoding=encoding, format="csv") == documents


@seeded
@given(documents, st.sampled_from(["a.jsonl", "a.json", "a.csv.gz", "a.tsv", "a.parquet"]))
def test_what_is_written_reads_back(save, documents, name):
    with open_writer(name, raw_cells=True) as writer:
        for document in documents:
            writer.write(Record(document))
    format = "csv" if name == "a.tsv" else None  # says that its quotes are meant
    assert fields(name, encoding="utf-8", format=format) == documents


fragments = st.sampled_from(
    [b'{"text":', b"id,text\n", b"\x1f\x8b", b"\xff\xfe", b"PK\x03\x04", b"PAR1\x15"]
    + [bytes([byte]) for byte in b'"[]{},\n\r\0\\']
)


@settings(seeded, max_examples=300)
@given(
    st.lists(fragments | st.binary(max_size=6), max_size=30).map(b"".join),
    st.sampled_from(["a", "a.jsonl", "a.json", "a.csv", "a.tsv", "a.html"]),
)
def test_any_bytes_give_records_or_a_one_line_error(save, content, name):
    try:
        problems = [record.error for record in read(save(name, content)) if record.error]
    except SimhashError as error:
        problems = [str(error)]
    assert all(len(problem.splitlines()) == 1 for problem in problems)
