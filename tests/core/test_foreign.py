"""Data frames, and the documents of `elasticsearch.dsl`."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from es_simhash import Index, UsageError, dedup, report, tune
from es_simhash.core.jsontext import dumps, loads
from es_simhash.core.settings import Settings
from es_simhash.pipeline.foreign import as_mapping
from es_simhash.pipeline.intake import take_in, take_one
from tests.texts import repost, story

COLUMNS = {"id": [1, 2, 3, 4], "text": [story(0), story(1), repost(0), None]}
VERDICTS = [("1", "unique"), ("2", "unique"), ("3", "duplicate"), ("4", "no_text")]


def outcomes(verdicts):
    return [(verdict.id, verdict.status) for verdict in verdicts]


def fields_of(documents):
    return [item.record.fields for item in take_in(documents, Settings(), "id")]


@pytest.fixture
def frame():
    return pd.DataFrame(COLUMNS)


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"id": float, "text": "category"}),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index("id", drop=False),
        lambda frame: frame.assign(desk="a").set_index(["desk", "id"]),
        lambda frame: (row for _, row in frame.iterrows()),
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv()), chunksize=3),
        lambda frame: pa.table(COLUMNS),
        lambda frame: pa.table(COLUMNS).to_batches(3),
    ],
)
def test_a_table_gives_its_rows(frame, shape, monkeypatch):
    monkeypatch.setattr("es_simhash.pipeline.foreign._ROWS_AT_ONCE", 3)
    assert outcomes(dedup(shape(frame))) == VERDICTS


def test_every_job_takes_a_frame(frame):
    assert [v.duplicate_of for v in dedup([repost(1)], against=frame)] == ["2"]
    assert (report(frame).documents, report(frame).duplicates) == (4, 1)
    assert tune(frame) == tune(frame.to_dict("records"))


def test_a_frame_is_stored_without_its_gaps(tmp_path):
    frame = pd.DataFrame(
        {
            "id": [7, None],
            "text": [story(0), story(2)],
            "at": pd.to_datetime(["2026-03-01T09:30:00Z", None]),
            "views": pd.array([3, None], "Int64"),
            "tags": [np.array(["a", "b"]), np.nan],
        }
    )
    with Index.embedded(tmp_path / "news.db") as index:
        assert [verdict.status for verdict in index.ingest(frame)] == ["unique", "unique"]
        full, gaps = (index.find(text, with_source=True)[0] for text in frame["text"])
    for match in (full, gaps):
        match.source.pop("simhash", None)
    assert (full.id, type(full.source["id"])) == ("7", int)
    assert full.source == {
        "id": 7,
        "text": story(0),
        "at": "2026-03-01T09:30:00+00:00",
        "views": 3,
        "tags": ["a", "b"],
    }
    assert gaps.source == {"text": story(2)}


def test_times_come_from_a_column_or_the_index():
    times = pd.to_datetime(["2026-03-01", "2026-03-02", "2026-03-09", None])
    frame = pd.DataFrame({"text": story(0), "at": times})
    for shape in (frame, frame.set_index("at")):
        verdicts = list(dedup(shape, within="72h", time_field="at"))
        assert [v.status for v in verdicts] == ["unique", "duplicate", "unique", "failed"]
        assert "no time in 'at'" in verdicts[3].error


def test_ids_that_a_float_has_rounded_fail():
    frame = pd.DataFrame({"id": [2**60, 2**60 + 1, None], "text": [story(n) for n in range(3)]})
    first, second, third = dedup(frame)
    assert (first.status, second.status, third.status) == ("failed", "failed", "unique")
    assert "lost digits" in first.error


def test_a_series_is_a_list_of_texts(frame):
    assert outcomes(dedup(frame["text"]))[:3] == outcomes(dedup(COLUMNS["text"][:3]))
    assert list(dedup(frame["text"]))[3].status == "no_text"


@pytest.mark.parametrize("gap", [np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")], ids=repr)
def test_a_gap_in_a_dict_is_missing_too(gap):
    document = {"id": gap, "text": [gap, "ferry"], "other": gap}
    item = take_one(document, Settings(), "id")
    assert (item.error, item.content.text, item.id[32:]) == (None, "ferry", "-1")
    assert loads(dumps(document)) == {"id": None, "text": [None, "ferry"], "other": None}


def test_an_array_of_texts_is_read_like_a_list():
    assert take_one({"text": np.array(["a", "b"])}, Settings(), "id").content.text == "a\nb"


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda frame: frame.iloc[0], "single value"),
        (lambda frame: frame[["text", "text"]], "more than one column is named 'text'"),
        (lambda frame: pd.concat({"a": frame}, axis=1), "several levels"),
        (lambda frame: type("LazyFrame", (list,), {})(frame), "cannot read a .* LazyFrame"),
    ],
)
def test_what_would_be_misread_is_refused(frame, shape, message):
    with pytest.raises(UsageError, match=message):
        dedup(shape(frame))


@pytest.mark.parametrize("module", ["elasticsearch.dsl", "opensearchpy"])
def test_dsl_documents_bring_their_id_and_routing(module):
    dsl = pytest.importorskip(module)

    class Author(dsl.InnerDoc):
        name = dsl.Keyword()

    class Article(dsl.Document):
        text = dsl.Text()
        author = dsl.Object(Author)

    article = Article(meta={"id": 7, "routing": "r"}, text="ferry", author=Author(name="Li"))
    fields = {"_id": 7, "_routing": "r", "text": "ferry", "author": {"name": "Li"}}
    assert as_mapping(article) == fields
    assert fields_of([article, Article(text="bus")]) == [fields, {"text": "bus"}]
    assert take_one(article, Settings(), "id").id == "7"
    with pytest.raises(UsageError, match="single value"):
        dedup(article)


def test_none_of_these_libraries_is_imported():
    program = (
        "import sys, es_simhash; list(es_simhash.dedup([{'text': 'ferry'}]));"
        "assert not {'pandas', 'pyarrow', 'elasticsearch.dsl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
