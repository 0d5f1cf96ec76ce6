import csv
import errno
import gzip
import io
import json
import os
import pickle
import sys
from pathlib import Path

import pytest

from es_simhash.core.records import Record
from es_simhash.errors import SimhashError, UsageError
from es_simhash.files import atomic_output, open_writer
from tests.files.reading import read

pytestmark = pytest.mark.usefixtures("save")

OUTPUTS = ["out.jsonl", "out.jsonl.gz", "out.csv", "out.parquet"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes or size limits")


def write(name, records, **options):
    with open_writer(name, **options) as writer:
        for record in records:
            writer.write(pickle.loads(pickle.dumps(record)))
    return Path(name).read_bytes()


def cells(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def files():
    return sorted(path.name for path in Path().iterdir())


def test_json_lines_and_dumps_keep_their_bytes(save):
    content = b'{"text":"\\u4e2d",  "n": 1.50}\n{"_id": "1", "_source": {"text": "a"}}\n'
    records = read(save("a.jsonl", content))
    assert write("out.jsonl", records) == content
    assert gzip.decompress(write("out.jsonl.gz", records)) == content


def test_indented_json_becomes_lines_or_an_array(save):
    documents = [{"text": " a\n b "}, {"text": "c", "tags": [1, 2]}]
    records = read(save("a.json", json.dumps(documents, indent=2)))
    assert list(map(json.loads, write("out.jsonl", records).splitlines())) == documents
    assert json.loads(write("out.json", records)) == documents
    assert json.loads(write("none.json", [])) == []


def test_table_keeps_its_own_header(save):
    records = read(save("a.csv", "Title row\nID; Text ;Note\n007;a;\n"))
    assert cells(write("out.csv", records)) == [["ID", " Text ", "Note"], ["007", "a", ""]]
    assert json.loads(write("out.jsonl", records)) == {"ID": "007", " Text ": "a", "Note": ""}


def test_differing_keys_lose_no_column():
    records = [Record({"text": "a"}), Record({"tags": ["x"], "text": "\ud83d", "ok": True})]
    assert cells(write("out.csv", records)) == [
        ["text", "tags", "ok"],
        ["a", "", ""],
        ["\\ud83d", '["x"]', "true"],
    ]


def test_formulas_stay_text_unless_raw():
    values = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "-1.5", -2, "a=b"]
    records = [Record({"=name": value}) for value in values]
    inert = ["'=name", "'=1+1", "'+a", "'-a", "'@a", "'\t=a", "' =a", "-1.5", "-2", "a=b"]
    assert cells(write("out.csv", records)) == [[cell] for cell in inert]
    assert write("out.csv", records[:1]).startswith("\ufeff".encode())
    assert write("out.csv", records[:1], raw_cells=True) == b"=name\r\n=1+1\r\n"


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("error", [KeyboardInterrupt, BrokenPipeError])
def test_interruption_leaves_the_earlier_file(save, name, error):
    def records():
        yield Record({"text": "a"})
        raise error

    save(name, "earlier")
    with pytest.raises(error):
        write(name, records())
    assert (files(), Path(name).read_text()) == ([name], "earlier")


@posix_only
@pytest.mark.parametrize("name", OUTPUTS)
def test_lack_of_room_is_one_clear_error(name):
    import resource

    records = [Record({"text": os.urandom(1 << 16).hex()}) for _ in range(20)]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(SimhashError, match=f"cannot write {name}: File too large"):
            write(name, records)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files() == []


def test_full_disk_found_only_on_syncing(monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(SimhashError, match="No space left"):
        write("out.jsonl", [])
    assert files() == []


@posix_only
@pytest.mark.parametrize("name", ["in/a.jsonl", "soft.jsonl", "hard.jsonl"])
def test_never_over_an_input(save, name):
    source = save("in/a.jsonl", "{}")
    Path("soft.jsonl").symlink_to(source)
    Path("hard.jsonl").hardlink_to(source)
    with pytest.raises(UsageError, match="also an input"):
        open_writer(name, inputs=["missing", source]).__enter__()


def test_never_over_a_folders_file_or_standard_input(save, monkeypatch):
    with Path(save("in/a.html", "a")).open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        for source in ("in", "-"):
            with pytest.raises(UsageError, match="also an input"):
                atomic_output("in/a.html", inputs=[source]).__enter__()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("out.docx", "end its name in"), ("no/out.csv", "no folder"), (".", "it is a folder")],
)
def test_refusals_come_on_entering(name, cause):
    with pytest.raises(UsageError, match=cause):
        open_writer(name).__enter__()
    assert files() == []


@posix_only
def test_replacing_keeps_the_link_and_the_mode(save):
    private = Path(save("private.jsonl", "earlier"))
    private.chmod(0o600)
    Path("out.jsonl").symlink_to(private)
    write("out.jsonl", [Record({"text": "a"})])
    assert (private.read_text(), private.stat().st_mode & 0o777) == ('{"text":"a"}\n', 0o600)
