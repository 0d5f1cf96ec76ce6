import datetime
import pickle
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
