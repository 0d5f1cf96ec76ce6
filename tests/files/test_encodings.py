import pytest

from es_simhash.errors import UsageError
from es_simhash.files.source import CHUNK_SIZE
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
        ("big5hkscs", [*TRADITIONAL, "大家話呢個係深水埗最好嘅圖書館。"]),
        ("utf-16-le", SIMPLIFIED),
        ("cp1252", WESTERN),
        ("cp1252", ["One naïve word"]),
    ],
)
def test_encoding_is_detected(save, encoding, documents, copies):
    assert texts(save("a.txt", lines(documents * copies, encoding))) == documents * copies


@pytest.mark.parametrize("tail", [[], ["The end. " * 60_000]], ids=["last", "not last"])
@pytest.mark.parametrize("lead", [1_000_000, CHUNK_SIZE - 1])
@pytest.mark.parametrize(
    ("encoding", "late"),
    [("utf-8", ["été"]), ("gb18030", SIMPLIFIED), ("big5", TRADITIONAL), ("cp1252", WESTERN)],
)
def test_detection_waits_for_the_first_byte_that_tells(save, encoding, late, lead, tail):
    documents = [("Nothing but ASCII. " * 60_000)[: lead - 2], *late, *tail]
    assert texts(save("a.txt", lines(documents, encoding))) == documents


@pytest.mark.parametrize(
    ("encoding", "document"),
    [
        ("shift_jis", "市立図書館は来週から開館時間を延長すると発表しました。"),
        ("euc_kr", "시립 도서관은 다음 주부터 운영 시간을 연장한다고 밝혔습니다."),
        ("cp1251", "Городская библиотека со следующей недели работает дольше."),
        ("cp1250", "Biblioteka miejska będzie dłużej otwarta, również w piątek."),
    ],
)
def test_other_encodings_fail_until_they_are_named(save, encoding, document):
    name = save("a.txt", lines([document] * 20, encoding))
    assert ["--encoding" in record.error for record in read(name)] == [True] * 20
    assert texts(name, encoding=encoding) == [document] * 20


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("document", ["好!", "😀😀", "├──┤", "a\x97b", "ÉÉ", "5°C ½ ™"])
def test_odd_utf8_is_still_utf8(save, document, copies):
    assert texts(save("a.txt", document * copies)) == [document * copies]


def test_a_zero_byte_does_not_make_utf16(save):
    assert texts(save("a.txt", "a\0b cd")) == ["a\0b cd"]


def test_stray_byte_does_not_turn_english_into_another_encoding(save):
    documents = [f"It’s day {n} of the ferry strike, and the port is quiet." for n in range(3)]
    name = save("a.txt", lines(documents, "utf-8") + b"bad \xe9 byte")
    assert texts(name) == [*documents, "a.txt:4"]


def test_a_character_cut_short_is_one_stray(save):
    name = save("a.txt", lines(["The café is open"], "utf-8") + "It is shut…".encode()[:-1])
    assert texts(name) == ["The café is open", "a.txt:2"]


@pytest.mark.parametrize(
    # Among plain ASCII, any byte that Windows-1252 has would be a letter of it.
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
def test_stray_byte_fails_only_its_record(save, name, header, row, neighbour, stray):
    rows = [row % text for text in (neighbour.encode(), b"bad %s byte" % stray, neighbour.encode())]
    save(name, header + b"".join(rows) + b"]" * header.startswith(b"["))
    assert texts(name) == [neighbour, f"{name}:3", neighbour]
    assert "--encoding" in read(name)[1].error


def test_stray_byte_in_a_named_encoding_fails_only_its_record(save):
    name = save("a.txt", b"\x81\n" + lines(SIMPLIFIED, "gb18030"))
    assert texts(name, encoding="gb18030") == ["a.txt:1", *SIMPLIFIED]


def test_byte_order_mark_outranks_the_option(save):
    assert texts(save("a.txt", lines(SIMPLIFIED, "utf-8-sig")), encoding="big5") == SIMPLIFIED


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_unknown_encoding(save, encoding):
    with pytest.raises(UsageError, match="unknown --encoding"):
        read(save("a.txt", "a"), encoding=encoding)
