import datetime
import pickle
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from es_simhash.core.records import Record
from es_simhash.errors import InputError, UsageError
from es_simhash.files import open_writer, parquet
from tests.files.reading import fields, read

pytestmark = pytest.mark.usefixtures("save")


def write(records):
    with open_writer("out.parquet") as writer:
        for record in records:
            writer.write(pickle.loads(pickle.dumps(record)))
    return pq.read_table("out.parquet")


def test_names_and_nested_fields():
    pq.write_table(pa.table({"ID": ["007"], "page": [{"body": "a"}]}), "a.parquet")
    assert fields("a.parquet", fields=["page.body"]) == [{"id": "007", "page": {"body": "a"}}]
    with pytest.raises(UsageError, match=r"no field 'text'.*'page.body'"):
        read("a.parquet")


def test_parquet_to_parquet_keeps_names_and_types():
    table = pa.table(
        {
            "Text": pa.array(["a", ""], pa.large_string()),
            "count": pa.array([1, None], pa.int16()),
            "price": pa.array([Decimal("1.50"), None], pa.decimal128(9, 2)),
            "day": [datetime.date(2024, 3, 1), None],
            "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "UTC")),
            "kind": pa.array(["x", "x"]).dictionary_encode(),
            "vector": pa.array([[0.5], []], pa.list_(pa.float32())),
            "labels": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
            "raw": [b"\xff", None],
        }
    )
    pq.write_table(table, "a.parquet")
    assert write(read("a.parquet")).equals(pq.read_table("a.parquet"))


@pytest.mark.parametrize("batch_size", [1, 1 << 20])
def test_differing_records_lose_nothing(monkeypatch, batch_size):
    monkeypatch.setattr(parquet, "_BATCH_SIZE", batch_size)
    first = {"id": 1, "n": 1, "meta": {"a": 1}, "tags": ["x"], "empty": {}, "flag": 1.5}
    second = {"id": "b", "n": 2.5, "meta": {"b": "x"}, "tags": "yz", "flag": True, "huge": 2**70}
    assert write([Record(first), Record(second)]).to_pydict() == {
        "id": ["1", "b"],
        "n": [1, 2.5],
        "meta": [{"a": 1, "b": None}, {"a": None, "b": "x"}],
        "tags": ['["x"]', "yz"],
        "empty": ["{}", None],
        "flag": ["1.5", "true"],
        "huge": [None, str(2**70)],
    }


def test_no_records():
    assert write([]).num_rows == 0
    assert read("out.parquet") == []


def test_damaged_file(save):
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(save("a.parquet", b"PAR1\x15 and no more"))


def test_compression_bomb():
    pq.write_table(pa.table({"text": ["a" * (33 << 20)]}), "a.parquet", compression="zstd")
    with pytest.raises(InputError, match="compression bomb"):
        read("a.parquet")


def test_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "es_simhash.files.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match="extra; run: pip install pyarrow"):
        write([])


FAR = [datetime.datetime(9999, 12, 31, 23, 59, 59, 999999), datetime.datetime(1, 1, 1), None]


@pytest.mark.parametrize("nest", [lambda at: at, lambda at: {"to": [at]}], ids=["flat", "nested"])
def test_int96_times_reach_from_the_year_1_to_9999(nest):
    times = [nest(at) for at in [datetime.datetime(2026, 3, 1), *FAR]]
    table = pa.table({"text": ["a"] * 4, "at": times})
    pq.write_table(table, "a.parquet", flavor="spark", store_schema=False, row_group_size=1)
    assert pq.ParquetFile("a.parquet").schema[1].physical_type == "INT96"
    assert [record["at"] for record in fields("a.parquet")] == times
    assert write(read("a.parquet"))["at"].to_pylist() == times


def test_int96_times_keep_their_nanoseconds():
    table = pa.table({"text": ["a"], "at": pa.array([1_000_000_001], pa.timestamp("ns"))})
    pq.write_table(table, "a.parquet", flavor="spark", store_schema=False)
    assert fields("a.parquet")[0]["at"] == "1970-01-01T00:00:01.000000001"


def test_a_year_that_python_lacks_is_text():
    """Older versions of Spark count the year 1 by the Julian calendar, two days earlier."""
    times = pa.array([-62_135_769_600_000_000, 0], pa.timestamp("us"))
    pq.write_table(pa.table({"text": ["a", "b"], "at": times}), "a.parquet", flavor="spark")
    assert fields("a.parquet")[0]["at"] == "0000-12-30T00:00:00.000000"
    assert write(read("a.parquet"))["at"].chunk(0).equals(times)


def test_nested_nanoseconds_need_no_pandas():
    time, count = pa.timestamp("ns"), 1_000_000_001
    kind = pa.struct({"all": pa.large_list(time), "by": pa.map_(pa.string(), time), "n": pa.int8()})
    visits = pa.array([{"all": [count, None], "by": [("k", count)], "n": 1}, None], kind)
    pq.write_table(pa.table({"text": ["a", "b"], "visits": visits}), "a.parquet")
    program = """if True:
        import sys
        class NoPandas:
            def find_spec(name, *_):
                if name == "pandas":
                    raise ImportError(name)
        sys.meta_path.insert(0, NoPandas)
        from es_simhash.files import open_writer, read_records
        for name in ("out.jsonl", "out.parquet"):
            with open_writer(name) as writer:
                for record in read_records(["a.parquet"]):
                    writer.write(record)
    """
    subprocess.run([sys.executable, "-c", program], check=True)
    text = "1970-01-01T00:00:01.000000001"
    assert fields("out.jsonl")[0]["visits"] == {"all": [text, None], "by": [["k", text]], "n": 1}
    assert pq.read_table("out.parquet").equals(pq.read_table("a.parquet"))
