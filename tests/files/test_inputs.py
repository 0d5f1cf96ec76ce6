"""Plain text, folders, standard input, gzip, progress, and what is refused outright."""

import gzip
import io
import os
import subprocess
import sys

import pytest

from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.files import input_size, read_records
from tests.files.reading import fields, read, texts


@pytest.mark.parametrize(
    "documents",
    [
        ["Hello, world", "Goodbye, moon"],
        ["大雪封山,道路中断", "轮渡复航,游客增多", "大雪封山,道路中断"],
        ["Snow closes pass|Wire", "Ferry is back|Gazette"],
        ["Sales up 1,200", "Jobs down 3,400"],
        ["What we publish", "Images, text", "and nothing else", "at all"],
        ["[Update] rates fall", "{name} is a placeholder"],
        ['"Quoted," he said', "In a long sentence with many words, text, and more", "x"],
    ],
)
def test_prose_is_a_document_a_line(save, documents):
    name = save("a.txt", "\n\n".join(documents))
    assert fields(name, fields=["body"]) == [{"body": document} for document in documents]
    assert texts(name) == documents


def test_format_option_overrides_detection(save):
    assert texts(save("a.csv", "id,text\n1,a"), format="text") == ["id,text", "1,a"]
    with pytest.raises(UsageError, match="unknown --format"):
        read("a.csv", format="yaml")


def test_plain_text_has_only_one_field(save):
    with pytest.raises(UsageError, match="no field 'site'"):
        read(save("a.txt", "a"), fields=["text", "site"])


def test_folder_is_a_document_a_file(save):
    chinese = "市图书馆下周起延长开放时间，周末也可以借书。"
    save("docs/b/page.html", "<p>one\r\ntwo</p>")
    save("docs/a.txt", chinese.encode("gb18030"))
    save("docs/c.txt", b"bad \x81")
    save("docs/.hidden/d.txt", "hidden")
    save("docs/logo.png", b"\x89PNG")
    with pytest.warns(SimhashWarning) as caught:
        first, second, third = read("docs")
    assert "skipped 1 file" in str(caught[-1].message)
    assert first.fields == {"id": "a.txt", "text": chinese}
    assert second.fields == {"id": "b/page.html", "text": "<p>one\ntwo</p>"}
    assert "--encoding" in third.error


def test_html_file_is_one_document(save):
    assert fields(save("a.html", "<p>\na</p>")) == [{"id": "a.html", "text": "<p>\na</p>"}]


def test_folder_of_other_files_is_refused(save):
    save("shards/a.jsonl", '{"text": "a"}')
    with pytest.raises(InputError, match="has no documents"):
        read("shards")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("content", [b'{"text": "a"}', b"id,text\n1,a", b"text\na", b"a"])
def test_standard_input(monkeypatch, pack, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    [record] = read("-")
    assert (record.fields["text"], record.origin[:6]) == ("a", "stdin:")
    assert input_size(["-"]) is None


def test_gzip_with_several_members(save):
    assert texts(save("a.txt.gz", gzip.compress(b"a\n") + gzip.compress(b"b\n"))) == ["a", "b"]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:12] + bytes(99)])
def test_damaged_gzip(save, damage):
    with pytest.raises(InputError, match="damaged or incomplete gzip"):
        read(save("a.txt.gz", damage(gzip.compress(b"some words\n" * 99))))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.txt", "a.xlsx", "a.parquet"])
def test_empty_file_has_no_records(save, name):
    assert read(save(name, "")) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1", "save it as xlsx"),
        ("a.jsonl.zst", b"\x28\xb5\x2f\xfd\x00", "zstd"),
        ("a.xlsx", b"Access denied", "despite its name"),
    ],
)
def test_unreadable_kinds_of_file(save, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(name, content))


def test_paths_are_checked_before_any_is_read(save):
    with pytest.raises(UsageError, match=r"b\.txt does not exist"):
        read_records([save("a.txt", "a"), "b.txt"])


def test_progress_adds_up_to_the_input_size(save):
    save("docs/a.txt", "abc")
    paths = [save("a.txt.gz", gzip.compress(os.urandom(1_200_000).hex().encode())), "docs"]
    steps = []
    read(*paths, on_progress=steps.append)
    assert len(steps) > 2
    assert sum(steps) == input_size(paths)


def test_import_loads_no_format_library():
    code = "import sys, es_simhash.files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"charset_normalizer", "openpyxl", "pyarrow", "zlib_ng"} & set(loaded)
