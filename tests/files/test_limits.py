import gzip
import tracemalloc

import pytest

from es_simhash.errors import InputError
from es_simhash.files.limits import MAX_DEPTH, MAX_RECORD_SIZE, MIB
from tests.files.reading import read, texts

LAYOUTS = {
    "a.jsonl": '\n{"text": "%s"}\n{"text": "next"}',
    "a.json": '[\n{"text": "%s"}, {"text": "next"}]',
    "a.csv": 'text\n"%s"\nnext',
    "a.txt": "\n%s\nnext",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_ten_megabyte_document(save, name):
    text = "字, word " * MIB
    assert texts(save(name, LAYOUTS[name] % text)) == [text, "next"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_oversized_record_fails_alone(save, tmp_path, name):
    large, following = read(save(name, LAYOUTS[name] % ("a" * (MAX_RECORD_SIZE + 2 * MIB))))
    (tmp_path / name).unlink()
    assert large.origin == f"{name}:2"
    assert "limit of 64 MiB" in large.error
    assert following.fields == {"text": "next"}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("depth", [MAX_DEPTH, MAX_DEPTH + 1, 50_000])
def test_nesting(save, name, depth):
    deep = '", "deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + ', "end": "'
    first, following = read(save(name, LAYOUTS[name] % deep))
    assert ("limit of 100 levels" in (first.error or "")) == (depth > MAX_DEPTH)
    assert following.fields == {"text": "next"}


def test_array_of_endless_depth_is_refused(save):
    with pytest.raises(InputError, match="100 levels"):
        read(save("a.json", "[" * 200_000))


@pytest.mark.parametrize("name", LAYOUTS)
def test_gzip_bomb_is_refused_in_bounded_memory(save, name):
    start = LAYOUTS[name].partition("%s")[0].encode()
    save(f"{name}.gz", gzip.compress(start) + gzip.compress(b"a" * MIB) * 4096)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="compression bomb"):
            read(f"{name}.gz")
        assert tracemalloc.get_traced_memory()[1] < MAX_RECORD_SIZE
    finally:
        tracemalloc.stop()
