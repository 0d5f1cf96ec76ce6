from pathlib import Path

import pytest

from es_simhash.errors import InputError, UsageError
from es_simhash.files import open_writer
from tests.files.reading import fields, read, texts

CLEAN = [{"id": "007", "text": "one, two"}, {"id": "8", "text": "three"}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"one, two"\n8,three',
        'id,text\r007,"one, two"\r8,three\r',
        "id;text\r\n007;one, two\r\n8;three\r\n",
        "sep=;\nid;text\n007;one, two\n8;three\n",
        "id\ttext\n007\tone, two\n8\tthree\n",
        "id|text\n007|one, two\n8|three\n",
        ' ID ,Text \n007,"one, two"\n8,three\n',
        'id, text\n007, "one, two"\n8, three\n',
        'Export, March\n\nText\n,\nid,text\n\n007,"one, two"\n,\n8,three\n\n',
        '```csv\nid,text\n007,"one, two"\n8,three\n```\n',
        ',id,text,,\n,007,"one, two",,\n,8,three,,,\n',
        '\ufeffid,text\n007,"one, two"\n\ufeffid,text\n8,three\n',
    ],
)
def test_as_people_save_it(save, name, content):
    assert fields(save(name, content)) == CLEAN


def test_cells_with_line_breaks_nul_or_great_length(save):
    long = "word " * 100_000
    records = read(save("a.csv", f'id,text\n1,"a\r\n\r\n""b"""\n2,{long}\n3,c\0d\n'))
    assert [(r.origin, r.fields["text"]) for r in records] == [
        ("a.csv:2", 'a\r\n\r\n"b"'),
        ("a.csv:5", long),
        ("a.csv:6", "c\0d"),
    ]


def test_empty_and_absent_cells_are_null(save):
    assert fields(save("a.csv", "id,text\n,a\n2\n")) == [
        {"id": None, "text": "a"},
        {"id": "2", "text": None},
    ]


def test_unquoted_delimiter_fails_its_row(save):
    bad, good = read(save("a.csv", "id,text\n1,one, two\n2,three\n"))
    assert "has 3 cells, but the header has 2" in bad.error
    assert good.fields["text"] == "three"


def test_unclosed_quote_does_not_swallow_later_rows(save):
    name = save("a.csv", 'id,text\n1,"open\n2,b\n3,"c\nd"\n4,"open\n5,e\n')
    assert texts(name) == ["a.csv:2", "b", "c\nd", "a.csv:6", "e"]


def test_tsv_need_not_escape_its_quotes(save):
    name = save("a.tsv", 'id\ttext\n1\t"No," she said\n2\t"open\n3\tb\n')
    assert texts(name) == ['"No," she said', '"open', "b"]


def test_columns_without_a_name_of_their_own_are_kept(save):
    assert fields(save("a.csv", "text,note,note,\na,b,c,d\n")) == [
        {"text": "a", "note": "b", "note_3": "c", "column_4": "d"}
    ]


def test_two_columns_for_one_field_are_refused(save):
    with pytest.raises(InputError, match="2 columns named 'text'"):
        read(save("a.csv", "Text,TEXT\na,b\n"))


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_unknown_field_lists_the_header(save, name):
    with pytest.raises(UsageError, match="no field 'text'; its fields are 'ID', 'Body'"):
        read(save(name, 'ID;Body\n1;"a, b, c, d"\n'))


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    ("content", "names"),
    [
        (
            "id,kind,body\n1,text,Snow closes the pass\n2,text,Snow closes it",
            "'id', 'kind', 'body'",
        ),
        ("ID;Kind;Body\n1;photo;Dam\n2;Text;Quay\n", "'ID', 'Kind', 'Body'"),
        ("kind,body\ntext,hello\nphoto,cat\n", "'kind', 'body'"),
        ("kind,body\n\ntext,hello\n\nphoto,cat\n", "'kind', 'body'"),
        (",kind,body\n0,text,hello\n1,photo,cat\n", "'kind', 'body'"),
        ("lang,kind,body\nid,text,Terima kasih\nen,photo,Cat\n", "'lang', 'kind', 'body'"),
        ("类型\t内容\ntext\t你好\ntext\t再见\n", "'类型', '内容'"),
        ("Kind\tBody\nphoto\tcat\ntext\tSnow closes the mountain pass\n", "'Kind', 'Body'"),
    ],
)
def test_a_row_of_data_is_not_the_header(save, name, content, names):
    with pytest.raises(UsageError, match=f"no field 'text'; its fields are {names}\\."):
        read(save(name, content))


def test_a_row_of_data_does_not_outbid_the_header(save):
    content = "kind,lang,text\ntext,fr,Bonjour\ntext,id,Terima kasih\nphoto,en,Cat\n"
    assert texts(save("a.csv", content)) == ["Bonjour", "Terima kasih", "Cat"]


def test_a_table_of_data_alone_has_no_header(save):
    with pytest.raises(UsageError, match="has no header"):
        read(save("a.csv", "1,text,hello\n2,text,again\n"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "title", ["Export\n", "source,wire\nby,desk\n\n", "Saved,2026-03-01\n", "text\n", "Export,,\n"]
)
def test_titles_are_not_the_header(save, title):
    names = "text,id" if title == "text\n" else "text,label"
    assert texts(save("a.csv", f"{title}{names}\na,b\nc,d\n")) == ["a", "c"]


def test_a_title_that_might_be_the_header_is_refused_and_both_remedies_work(save):
    with pytest.raises(UsageError, match=r"could be row 1 or row 2.*Kind, Body.*--field"):
        read(save("a.csv", "Kind,Body\ntext,label\na,b\n"))
    assert [record["body"] for record in fields("a.csv", fields=["body"])] == ["label", "b"]
    assert texts(save("b.csv", "Kind,Body\n\ntext,label\na,b\n")) == ["a"]


@pytest.mark.parametrize(
    "content",
    [
        "编号,内容\n1,你好\n2,再见",
        "标题,正文\n停电,城东明天上午停电检修",
        "key,body\na,b",
        "id,body",
    ],
)
def test_a_table_in_a_text_file_is_not_read_as_lines(save, content):
    with pytest.raises(UsageError, match=r"no field 'text'.*--format text"):
        read(save("a.txt", content))


def test_delimiter_option(save):
    assert texts(save("a.csv", "id~text\n1~a, b\n"), delimiter="~") == ["a, b"]
    assert texts(save("b.csv", "id\ttext\n1\ta\n"), delimiter="tab") == ["a"]
    with pytest.raises(UsageError, match="--delimiter"):
        read("a.csv", delimiter="::")


def test_blank_rows_alone_are_an_empty_table_but_cannot_hide_one(save, short_head):
    assert read(save("a.csv", ",,\n" * 99)) == []
    with pytest.raises(InputError, match="no header near its top"):
        read(save("b.csv", "\n" * 99 + "text\na"))


def test_a_quote_that_may_have_swallowed_rows_of_tsv_fails_until_the_format_is_given(save):
    name = save("a.tsv", 'id\ttext\n1\t"We go on\n2\tsecond\n3\tscreen of 15"\n4\tlast')
    assert texts(name) == ["a.tsv:2", "last"]
    assert "--format tsv if they are rows" in read(name)[0].error
    assert texts(name, format="tsv") == ['"We go on', "second", 'screen of 15"', "last"]
    assert texts(name, format="csv") == ["We go on\n2\tsecond\n3\tscreen of 15", "last"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        '007,"one, two",5\n8,"three, four",\n',
        "\ufeff007;one, two;5\r\n\r\n8;three, four;\r\n",
        "007\tone, two\t5\n8\tthree, four\t\n",
        '007, "one, two", 5\n8, "three, four",\n',
        "007|one, two|5\n8|three, four|",
        "sep=;\n007;one, two;5\n8;three, four;\n",
        '```csv\n007,"one, two",5\n8,"three, four",\n```\n',
    ],
)
def test_without_a_header_columns_go_by_number(save, name, content):
    assert fields(save(name, content), fields=["column_2"], no_header=True) == [
        {"column_1": "007", "column_2": "one, two", "column_3": "5"},
        {"column_1": "8", "column_2": "three, four", "column_3": ""},
    ]
    with pytest.raises(UsageError, match="--no-header") as refusal:
        read(name, fields=["column_2"])
    assert "one, two" not in str(refusal.value)
    with pytest.raises(UsageError, match="its fields are 'column_1', 'column_2', 'column_3'"):
        read(name, no_header=True)


def test_without_a_header_a_row_that_is_wider_than_most_fails(save):
    save("a.csv", "1,a\n2,b, c\n3,d")
    first, bad, last = read("a.csv", fields=["column_2"], no_header=True)
    assert (first.fields["column_2"], last.fields["column_2"]) == ("a", "d")
    assert "quote the text" in bad.error


def test_without_a_header_one_column_is_not_cut_at_a_stray_comma(save):
    records = fields(save("a.csv", 'a\nb, c\n"d; e"'), fields=["column_1"], no_header=True)
    assert [record["column_1"] for record in records] == ["a", "b, c", "d; e"]


def test_a_table_without_a_header_is_written_back_without_one(save):
    content = b"1,,a\r\n2,x,b\r\n"
    with open_writer("out.csv", raw_cells=True) as writer:
        for record in read(save("a.csv", content), fields=["column_3"], no_header=True):
            writer.write(record)
    assert Path("out.csv").read_bytes() == content


def test_kibanas_export_loses_the_columns_that_a_server_would_refuse(save):
    [record] = read(save("a.csv", '"_id","_ignored","_type",text\nk1,"-","_doc",a\n'))
    assert record.fields == {"_id": "k1", "text": "a"}
    assert list(record.original) == ["_id", "_ignored", "_type", "text"]
