import gzip
import warnings

import pytest

from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.files.source import HEAD_SIZE
from tests.files.reading import read, texts

SIMPLIFIED = ["市图书馆下周起延长开放时间，周末也可以借书。", "今年的第一场雪比往年来得更早。"]
TRADITIONAL = ["市立圖書館下週起延長開放時間，週末也可以借書。", "今年的第一場雪比往年來得更早。"]
WESTERN = ["The café’s owner said “no” – twice.", "Die Gebühren für größere Beträge: 5 €"]


def lines(documents, encoding):
    return "".join(f"{document}\r\n" for document in documents).encode(encoding)


@pytest.mark.parametrize("copies", [1, 6000])
@pytest.mark.parametrize(
    ("encoding", "documents"),
    [
        ("utf-8", SIMPLIFIED),
        ("utf-8-sig", SIMPLIFIED),
        ("utf-16", SIMPLIFIED),
        ("utf-16-le", WESTERN),
        ("utf-16-be", WESTERN),
        ("utf-32", TRADITIONAL),
        ("gb18030", [*SIMPLIFIED, "𠮷"]),
        ("gb18030", TRADITIONAL),
        ("big5", TRADITIONAL),
        ("cp950", [*TRADITIONAL, "約翰‧史密斯說，大約要三～五天。"]),
        ("utf-16-le", SIMPLIFIED),
        ("cp1252", WESTERN),
        ("cp1252", ["One naïve word"]),
    ],
)
def test_encoding_is_detected_and_named_unless_it_is_utf8(save, encoding, documents, copies):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert texts(save("a.txt", lines(documents * copies, encoding))) == documents * copies
    name = {"big5": "cp950"}.get(encoding, encoding.replace("-", "_"))
    said = [str(warning.message).partition(";")[0] for warning in caught]
    assert said == ([] if name.startswith("utf_8") else [f"a.txt: read as {name}"])


@pytest.mark.filterwarnings("ignore:.*read as")
@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_the_head_may_end_inside_a_character(save, monkeypatch, encoding, shift):
    monkeypatch.setattr("es_simhash.files.source.HEAD_SIZE", 1000)
    documents = ["a" * (shift + 1), *[f"{SIMPLIFIED[0]}𠮷"] * 50]
    assert texts(save("a.txt.gz", gzip.compress(lines(documents, encoding)))) == documents


def test_what_is_not_utf8_only_after_the_head_fails_until_it_is_named(save):
    first = "Nothing but ASCII. " * (HEAD_SIZE // 16)
    name = save("a.txt", lines([first, *WESTERN, "The end"], "cp1252"))
    assert texts(name) == [first, "a.txt:2", "a.txt:3", "The end"]
    assert texts(name, encoding="cp1252") == [first, *WESTERN, "The end"]


def test_a_folder_names_each_encoding_once_and_then_counts(save):
    for name in "abc":
        save(f"docs/{name}.txt", lines(SIMPLIFIED, "gb18030"))
    with pytest.warns(SimhashWarning) as caught:
        assert texts("docs") == ["\n".join([*SIMPLIFIED, ""])] * 3
    assert [str(warning.message).partition(";")[0] for warning in caught] == [
        "docs/a.txt: read as gb18030",
        "3 files of docs: read as gb18030",
    ]


@pytest.mark.filterwarnings("error")
def test_a_charset_that_a_record_declares_does_not_count(save):
    page = f'<meta charset="gb18030"><p>{SIMPLIFIED[0]}</p>'
    assert texts(save("a.txt", page)) == [page]


@pytest.mark.parametrize(
    ("encoding", "document"),
    [
        ("big5hkscs", "市立圖書館下週起延長開放時間。大家話呢個係深水埗最好嘅圖書館。"),
        ("shift_jis", "市立図書館は来週から開館時間を延長すると発表しました。"),
        ("euc_kr", "시립 도서관은 다음 주부터 운영 시간을 연장한다고 밝혔습니다."),
        ("cp1251", "Городская библиотека со следующей недели работает дольше."),
        ("cp1250", "Biblioteka miejska będzie dłużej otwarta, również w piątek."),
    ],
)
def test_other_encodings_are_refused_until_they_are_named(save, encoding, document):
    name = save("a.txt", lines([document] * 20, encoding))
    with pytest.raises(InputError, match=r"cannot tell the encoding of a\.txt.*--encoding"):
        read(name)
    assert texts(name, encoding=encoding) == [document] * 20


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("document", ["好!", "😀😀", "├──┤", "5°C ½ ™"])
def test_odd_utf8_is_still_utf8(save, document, copies):
    assert texts(save("a.txt", document * copies)) == [document * copies]


def test_a_zero_byte_does_not_make_utf16(save):
    assert texts(save("a.txt", "The ferry\0 is back in March")) == ["The ferry\0 is back in March"]


def test_utf8_with_a_character_cut_short_is_refused_until_it_is_named(save):
    name = save("a.txt", lines(SIMPLIFIED, "utf-8") + "图书馆".encode()[:-1])
    with pytest.raises(InputError, match="utf-8 if it only has stray bytes"):
        read(name)
    assert texts(name, encoding="utf-8") == [*SIMPLIFIED, "a.txt:3"]


@pytest.mark.parametrize(
    ("neighbour", "stray"),
    [("plain", b"\x81"), ("café", b"\xff"), (SIMPLIFIED[0], b"\xff")],
)
@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.txt", b"\n", b"%s\n"),
        ("a.csv", b"id,text\n", b"1,%s\n"),
        ("a.jsonl", b"\n", b'{"text": "%s"}\n'),
        ("a.json", b"[\n", b'{"text": "%s"},\n'),
    ],
)
def test_stray_byte_in_utf8_fails_only_its_record(save, name, header, row, neighbour, stray):
    rows = [row % text for text in (neighbour.encode(), b"bad %s byte" % stray, neighbour.encode())]
    save(name, header + b"".join(rows) + b"]" * header.startswith(b"["))
    assert texts(name, encoding="utf-8") == [neighbour, f"{name}:3", neighbour]
    assert "--encoding" in read(name, encoding="utf-8")[1].error


def test_stray_byte_in_a_named_encoding_fails_only_its_record(save):
    name = save("a.txt", b"\x81\n" + lines(SIMPLIFIED, "gb18030"))
    assert texts(name, encoding="gb18030") == ["a.txt:1", *SIMPLIFIED]


@pytest.mark.filterwarnings("ignore:.*read as utf_16")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_mark_outranks_the_option(save, encoding):
    assert texts(save("a.txt", lines(SIMPLIFIED, encoding)), encoding="big5") == SIMPLIFIED


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_unknown_encoding(save, encoding):
    with pytest.raises(UsageError, match="unknown --encoding"):
        read(save("a.txt", "a"), encoding=encoding)
