"""An id that we make up must never change, or a rerun would store its document a second time."""

import datetime
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from es_simhash import dedup
from tests.files.reading import read

pytestmark = pytest.mark.filterwarnings("ignore:.*read as")

SIMPLIFIED = "市图书馆下周起延长开放时间，周末也可以借书。"
TRADITIONAL = "約翰‧史密斯說，市立圖書館大約要三～五天才會開放。"
CONTENTS = {
    "a.txt": f"\ufeff {SIMPLIFIED} \r\n".encode(),
    "gb.txt.gz": gzip.compress(f"{SIMPLIFIED}\r".encode("gb18030")),
    "big5.txt": TRADITIONAL.encode("cp950"),
    "wide.txt": "The ferry\u2028is back\x85in March\n".encode("utf-16"),
    "a.csv": 'Text,,at\r\n"The café’s\r\nopen\rlate",x,02.03.2026\r\n'.encode("cp1252"),
    "a.tsv": b'text\tn\t_type\n"No," she said\t\tnote\n',
    "a.jsonl": b'{"text": "cut \\ud83d", "n": [0.12345678901234567890123, NaN]}\r\n',
    "a.json": b'[\r\n {"text":\r\n "one", "n": 1.0}\r\n]',
    "reply.json": b'{"data": [{"text": "one", "n": 1.50}]}',
    "bulk.ndjson": b'{"index": {"_index": "news"}}\n{"text": "one"}\n',
}
RELEASED = {
    "a.txt": "3fed8685b99a6c2b6b2810f8fa6a0fb3",
    "gb.txt.gz": "8723f3c10da92b334a0d61b15c89af99",
    "big5.txt": "38db3fcd6b93fbfab435658b95659c92",
    "wide.txt": "f720882d96a717ffd15f2d08cda3c251",
    "a.csv": "7802bf5832dc9cd50a447692c0fc3764",
    "a.tsv": "02ff8e939dc6d2e285413e100ecee1e2",
    "a.jsonl": "e87451a33d22dda2ab954051dc0e94db",
    "a.json": "359afce8a8bc9b04d0605640117c8bbb",
    "reply.json": "aaa214ac6c19d402f8a393c122d93c87",
    "bulk.ndjson": "5a16c51629b5175a9faa934c172b836f",
    "a.parquet": "05c1bbea3b4a9109527d53494024fd50",
    "spark.parquet": "a2f7dfce57a0f4a7c984fb695aa5d60d",
}


@pytest.mark.parametrize("name", RELEASED)
def test_ids_are_those_of_the_last_release(save, name):
    if name in CONTENTS:
        save(name, CONTENTS[name])
    else:
        columns = {
            "text": ["one"],
            "at": [{"from": datetime.datetime(2026, 3, 1, 9, 30)}],
            "fine": pa.array([1_000_000_001], pa.timestamp("ns", "UTC")),
        }
        pq.write_table(pa.table(columns), name, flavor="spark" if "spark" in name else None)
    *_, verdict = dedup(read(name))
    assert verdict.id == f"{RELEASED[name]}-1"
