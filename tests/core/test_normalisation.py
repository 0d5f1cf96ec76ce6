import html
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash import fingerprint
from es_simhash.core.text.characters import fold, spaced_letters
from es_simhash.core.text.markup import visible_text

# What Unicode 3.2 had decomposes alike in every Python.
old_texts = st.text(
    st.characters(max_codepoint=0xFFFF).filter(
        lambda c: unicodedata.ucd_3_2_0.category(c)[0] in "LNZP"
    )
    | st.sampled_from("aeiou\u0301\u0302\u0323\u0327")
)


def words(text):
    return " ".join(spaced_letters(fold([visible_text(text)]))[0].split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ＡＢＣ　１２３ ﬁne Ⅷ ㎞", "abc 123 fine viii km"),
        ("STRASSE Straße ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
        (
            "soft\u00adware zero\u200bwidth \ufeffmark\u2060 葛\U000e0100",
            "software zerowidth mark 葛",
        ),
        ("臺灣後來發現裡面很乾燥，瞭解頭髮", "台湾后来发现里面很干燥 了解头发"),
        ("٣ ३ ３", "3 3 3"),
        ("ｶﾞｲﾄﾞ", unicodedata.normalize("NFD", "ガイド")),
        ("a\x00b", "a b"),
        ("caf&eacute; &#x41;&#66; a&nbspb &amp;", "cafe\u0301 ab a b"),
        ("a &#" + "9" * 5000 + "; b", "a b"),
    ],
)
def test_forms_that_read_alike_fold_alike(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("a", "b"), [("काम", "कम"), ("má", "mà"), ("ไม่", "ไม้"), ("밥", "법"), ("か", "が")]
)
def test_marks_count_in_every_script(a, b):
    assert None is not fingerprint(a) != fingerprint(b) is not None


@given(old_texts, st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_unicode_forms_do_not_matter(text, form):
    assert fingerprint(unicodedata.normalize(form, text)) == fingerprint(text)


@given(st.text(st.characters()))
def test_folding_twice_changes_nothing(text):
    (once,) = spaced_letters(fold([text]))
    assert spaced_letters(fold([once]))[0].split() == once.split()


@given(st.text("abc 央行<>&;\"'=/!-"))
def test_text_in_a_page_equals_the_text(text):
    assert visible_text(f"<p class='a'>{html.escape(text)}</p>").strip() == text.strip()


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<!DOCTYPE html><title>a</title><style>p{b:c}</style><SCRIPT>d<e</SCRIPT>f", "a f"),
        ("<p>one</p><p>t<b>w</b>o<br>three", "one two three"),
        ('<a href="x" title="1 > 0">link</a>', "link"),
        ("<div>a<!-- <b>hidden</b> -->b</div>", "a b"),
        ("<img alt=it's src=x>a <o:p></o:p><my-tag>b</my-tag>", "a b"),
        ("<p>if a < b and c > d</p>", "if a b and c d"),
        ("Does <script> go in a <div>? Or <!-- here", "does go in a or here"),
        ('<script src="x"/>kept<br/>', "kept"),
    ],
)
def test_markup_goes(page, expected):
    assert words(page) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a<b and c>d",
        "Exxon <XON> and <BR> rose",
        "<me@example.org>",
        "List<String> x",
        "1 <3 u",
        "<红楼梦>",
    ],
)
def test_plain_text_with_angle_brackets_stays(text):
    assert visible_text(text) == text


@pytest.mark.parametrize(
    "filler", ["<div>", "<a b='", '<i "x"', "<p ", "<", "<!--", "<script>", "&#", "&a"]
)
def test_a_megabyte_of_broken_markup_is_no_trouble(filler):
    assert words("<p>start</p>" + filler * (1_000_000 // len(filler))).startswith("start")
