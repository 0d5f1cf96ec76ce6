import base64
import html
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash import compare, dedup, fingerprint, fingerprints, index_fields
from es_simhash.core.text.characters import fold, spaced_letters
from es_simhash.core.text.prose import fold_prose, prose_text
from tests.texts import story

LEAD = "The harbour office opens again on Monday."
PICTURE = base64.b64encode(random.Random(1).randbytes(700)).decode()
PAGE = '<p>Read <a href="https://a.example/x?y=1&amp;z=2">the</a> n<b>ot</b>ice</p>'


def words(text):
    return " ".join(spaced_letters(fold_prose([text]))[0].split())


def plain_words(text):
    return " ".join(spaced_letters(fold([text]))[0].split())


def wrapped(data, width=76, gap="\n"):
    return gap.join(data[at : at + width] for at in range(0, len(data), width))


@pytest.mark.parametrize(
    "marked_up",
    [
        "Read [the notice](https://a.example/notices/2026?utm_source=feed)",
        "Read [the notice](../notices/latest.md 'Opening hours')",
        'Read [the notice](<my notices/latest.md> "Opening (new) hours")',
        "Read [the notice](https://a.example/wiki/Notice_(harbour))",
        "Read [the [notice]](#hours)",
        "Read the no[tic](/a)e",
        'Read [the notice][N 1]\n\n[n 1]: https://a.example/notice "Hours"',
        "Read [the notice][]\r\n\r\n[the notice]:\r\n  <notices/latest>\r\n",
        "Read [the notice]\n\n[The notice]: notice.html",
        "Read the notice <https://a.example/notice> <mailto:desk@a.example>",
        "![A crane](crane.jpg) Read the notice",
        "[![Build](https://a.example/badge.svg)](/builds) Read the notice",
        "[![Build][badge]][home] Read the notice\n\n[badge]: b.svg\n[home]: /",
        "# Read\n\n> **the** _notice_\n\n---",
        "| Read | the |\n|:--|--:|\n|https://a.example/x|[notice](/n)|",
        "```python\nRead the\n```\n~~~ c++ {.lines}\nnotice\n~~~",
        "1. Read\n2. the\n   1. notice",
        "- [x] Read\n- [ ] the notice",
        "Read <!-- check this --> the notice",
        html.escape(PAGE),
        html.escape(html.escape(PAGE)),
        html.escape(html.escape(html.escape(PAGE))),
        PAGE.replace("<", "&#60;").replace(">", "&#x3e;"),
        f"<![CDATA[{PAGE}]]>",
        html.escape(f"<![CDATA[{PAGE}]]>"),
        "<![CDATA[Read the notice]]>",
        "Read&amp;nbsp;the &amp;#110;otice",
    ],
)
def test_markup_counts_as_its_words(marked_up):
    assert words(f"{LEAD}\n\n{marked_up}") == words(f"{LEAD} Read the notice")


@pytest.mark.parametrize(
    "address",
    [
        "https://a.example/2026/notice.html?utm_source=mail&mc_eid=8edc#top",
        "HTTP://A.EXAMPLE:8080/X",
        "https://a.example/?a=1&copy=2&region=north&timestamp=3&ids[]=4&more=5",
        f"https://a.example/leave?token={PICTURE[:90]}&list=weekly",
        "https://a.example/wiki/Гавань_(порт)",
        "https://a.example/search?q=港口&utm_source=feed",
        "ftp://user@10.0.0.7/pub/tides.txt",
        "mmst://media.a.example/tides.wmv?id=4",
        "www.a.example",
        "WWW.A.EXAMPLE/tides",
        "pic.harbour.com/Ko7xqek8qo",
        "ex.ly/2eNTdIX",
        "data:image/svg+xml,%3Csvg%20width='9'%3E",
    ],
)
@pytest.mark.parametrize(
    "sentence", [LEAD + " See ({}), then call.", "港务处周一重新开放，详见{}了解开放时间。"]
)
def test_an_address_does_not_count(address, sentence):
    assert words(sentence.format(address)) == words(sentence.format(" "))


@pytest.mark.parametrize(
    "data",
    [
        f"![logo](data:image/png;base64,{PICTURE})",
        f"![logo](data:image/png;base64,{wrapped(PICTURE[:-4])})",
        f"![logo][l]\n\n[l]: data:image/png;base64,{PICTURE}",
        f"![logo][l]\n\n[l]: <data:image/png;base64,{PICTURE}>",
        f'<img src="data:image/png;base64,{PICTURE}">',
        "data:image/gif;base64,R0lGODlhAQABAAAAACw=",
        "data:image/bmp;name=a.bmp;base64," + "A" * 500,
        "data:image/png;base64," + PICTURE.replace("+", "%2B").replace("=", "%3D"),
        PICTURE,
        PICTURE.replace("+", "-").replace("/", "_").rstrip("="),
        wrapped(PICTURE),
        wrapped(PICTURE[:-4]),
        wrapped(PICTURE[: 76 * 4]),
        wrapped(PICTURE, 64, "\r\n"),
        wrapped(PICTURE, 72, "\n> "),
        wrapped(PICTURE, gap=" "),
        wrapped(PICTURE, gap="\\n"),
        wrapped(random.Random(2).randbytes(256).hex(), 64),
    ],
    ids=lambda data: data[:30],
)
def test_embedded_data_does_not_count(data):
    assert words(f"{LEAD}\n{data}\n\nBest\nAnn") == words(f"{LEAD} Best Ann")


@pytest.mark.parametrize(
    "text",
    [
        "Exxon <XON> and Barnes <B> rose, while a<b and c>d.",
        "As shown in [1](2005) and [2][3], grid[i][j] is 4.",
        "[组图](记者摄)港口重开",
        "[Ann]: Yes.\n[记者]:好/不好",
        "Write to desk@harbour.example about Node.js/React, 3.5/5 and U.S./Japan trade.",
        "The data: none. Awww.That is all.",
        "Profit rose in\n1987. It fell by\n12. Then it rose.",
        "ACGTTGCA" * 30,
        "ACGTacgtNN" * 30,
        "31415926" * 40,
        "-" * 70 + "Q3Results",
        "commit " + "3fa9c0de" * 8,
        "TheHarbourOfficeOpensAgainOnMonday12MarchAndClosesAgainBeforeTheStormsArrive",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert prose_text(text) == text


def test_a_word_that_runs_into_an_address_stays():
    assert words(f"{LEAD} Seehttps://a.example/x") == words(f"{LEAD} See")


def test_an_escaped_ticker_stays():
    assert prose_text("Exxon &lt;XON> and &amp;lt;IBM&amp;gt;") == "Exxon <XON> and <IBM>"


def test_punctuation_and_line_breaks_stay():
    assert prose_text(f"{LEAD}\nSee [it](/a), or www.a.example!") == f"{LEAD}\nSee it, or  !"
    assert prose_text("<p>One.</p><p>Two.<br>Three.</p>").split("\n")[1::2] == ["One.", "Two.", ""]


@pytest.mark.parametrize(
    "form",
    [
        "https://a.example/photos/2026/harbour-in-winter-{}.jpg",
        "Read more: https://a.example/articles/harbour-in-winter?id={}",
        "Photo {} https://a.example/photos/2026/harbour-in-winter.jpg",
        "详见www.a.example/{}",
        "![A crane](photos/harbour-in-winter-{}.jpg)",
        "[](photos/{}.jpg)",
        "[photo]: photos/{}.jpg",
        f"data:image/png;base64,{{}}{PICTURE}",
        f"{{}}{PICTURE}",
    ],
    ids=lambda form: form[:30],
)
def test_a_text_of_links_or_data_matches_only_the_same_ones(form):
    one, other = form.format(1), form.format(2)
    assert compare(one, f"{one}\n", "prose").similarity == 1
    assert compare(one, other, "prose").similarity < 0.3


def test_a_lone_link_is_the_same_with_other_tracking():
    link = "https://a.example/notice?id=7"
    assert words(f"{link}&utm_source=mail&fbclid=x1") == words(link) != words(f"{link}&page=2")


@pytest.mark.parametrize(
    ("marked", "bare"),
    [
        ("فَتَحَ الْمِينَاءُ أَبْوَابَهُ", "فتح الميناء ابوابه"),
        ("الـمـيـنـاء", "الميناء"),
        ("إلى آخر ٱلمدينة", "الي اخر المدينه"),
        ("کشتی یک", "كشتي يك"),
        ("خانۀ", "خانه"),
        ("ﻛﺸﺘﻲ", "کشتی"),
        ("הַנָּמֵ֣ל נִפְתַּח שׁוּב", "הנמל נפתח שוב"),
        ("Тёплый ве\u0301тер с мо\u0300ря", "ТЕПЛЫЙ ВЕТЕР С МОРЯ"),
        ("Украї\u0301на", "Україна"),
        ("Το λιμάνι άνοιξε τον Μάιο", "ΤΟ ΛΙΜΑΝΙ ΑΝΟΙΞΕ ΤΟΝ ΜΑΪΟ"),
        ("ἡ θάλασσα τῶν νήσων", "Η ΘΑΛΑΣΣΑ ΤΩΝ ΝΗΣΩΝ"),
        ("Işıklı iskele", "IŞIKLI İSKELE"),
    ],
)
def test_what_a_script_leaves_to_the_writer_folds(marked, bare):
    assert words(marked) == words(bare)
    assert plain_words(marked) != plain_words(bare)


@pytest.mark.parametrize(
    "text",
    ["má mà mả mạ", "कल काल कुल ज़रा", "мой її ў ѓ ќ", "côté schön şu ż", "ガパ", "ไม้ไม่", "سؤل"],
)
def test_marks_that_make_another_word_stay(text):
    assert words(text) == plain_words(text)


PIECES = [
    *"[]()!<>&\n \u0301\u0640\u064eеıİ央\ud800",
    "](",
    "]: ",
    "http://",
    "a.com/",
    "1. ",
    "&lt;",
]


@given(st.lists(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=6))
def test_neighbours_in_a_batch_do_not_affect_each_other(texts):
    assert fingerprints(texts, "prose") == [fingerprint(text, "prose") for text in texts]


@pytest.mark.parametrize(
    "piece",
    [
        *("[", "[a]", "[a](", "[a](b", "[a](b(c)", '[a](b "', "[a]( ", "![[a]", "[a]: ", "[a]:b/"),
        *("\n[a]: /", "\n", " ", "`", "``` a=", "> ", "1. ", "<!--", "&amp;", "<![CDATA["),
        *("a.", "a.js/", "-a.com/", "www.", "http://", "http://a/港", "://", "data:a/", ";base64,"),
        *("a" * 59 + " ", "a" * 60 + "\n", "0"),
    ],
)
def test_hostile_text_is_read_in_one_pass(piece):
    """A pattern that backtracked would take minutes over this."""
    flood = piece * (100_000 // len(piece))
    assert LEAD in prose_text(f"{LEAD} ]( ]: ``` [x] 1. \n[a](b {flood}")


def test_the_recipe_reads_plain_text_as_shingles_does():
    texts = [story(seed) for seed in range(4)]
    assert fingerprints(texts, "prose") == fingerprints(texts, "shingles")


def test_every_mark_of_the_recipe_comes_from_the_prose():
    plain, linked = (
        index_fields(text, recipe="prose")["simhash"]
        for text in (f"{LEAD} Quay 4", f"{LEAD} [Quay 4](/quays/2026/17) https://a.example/99")
    )
    assert plain["recipe"] == "prose-1"
    for mark in ("fingerprint", "sketch", "keys", "figures"):
        assert plain[mark] == linked[mark]


def test_a_shared_logo_neither_joins_nor_parts_articles():
    logo = f"![logo](data:image/png;base64,{PICTURE * 2})\n"
    one, other = textwrap.shorten(story(2), 90), textwrap.shorten(story(4), 90)
    records = [{"id": str(n), "text": t} for n, t in enumerate([logo + one, logo + other, one])]
    assert [v.duplicate_of for v in dedup(records, match="similar")] == [None, "0", None]
    assert [v.duplicate_of for v in dedup(records, recipe="prose", match="similar")] == [
        None,
        None,
        "0",
    ]
