import random
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash.core.covering import covers

FIRST = "The ferry company will add a late sailing on Fridays from May."
SECOND = "Fares stay at $4,200 a year, but bicycles cost 2.5% more."
THIRD = "Dr. Weaver of the U.S. office said that it won't rise again."
ARTICLE = f"{FIRST} {SECOND} {THIRD}"
CHINESE = "渡轮公司将从五月起增开夜班船。票价仍为每年4,200元，自行车另加2.5%。公司表示不会再涨价。"
LINK = "https://ferry.example/Times"


def full_width(text):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        (ARTICLE, ARTICLE.upper() + "!!"),
        (ARTICLE, full_width(ARTICLE)),
        (ARTICLE, textwrap.fill(ARTICLE, 23).replace("\n", "  \r\n")),
        (ARTICLE, ARTICLE.replace("'", "’").replace(", but", " – but").replace("4,200", "4200")),
        (ARTICLE, f"<h1>{FIRST}</h1><p class='x'><b>F</b>{SECOND[1:]}<br>{THIRD}&nbsp;</p>"),
        (ARTICLE, f"<p>{ARTICLE}</p><script>count(7)</script><!-- cached -->"),
        (ARTICLE, f"# {FIRST}\n\n---\n\n> **{SECOND}**\n\n* _{THIRD}_"),
        (ARTICLE, ARTICLE.replace("ferry", "fer\u00adry\u200b")),
        (CHINESE, CHINESE.replace("轮", "輪").replace("价", "價").replace("，", ", ")),
        (CHINESE, " ".join(CHINESE[:15]) + "\n\u3000" + CHINESE[15:].replace("。", "！")),
        ("Solve 3x + 4 > 19.", "solve 3x+4>19"),
        ("Café au lait, 5 ml", "CAFE\u0301 AU LAIT: 5ML"),
        (f"See {LINK}#late.", f"See {LINK}?utm_source=mail&fbclid=7#late"),
        (f'<p>See <a href="{LINK}">times</a></p>', f"See [times]({LINK})"),
        ('<p>A gull <img alt="Boat" src="a.png"></p>', "A gull ![Boat](a.png)"),
        ("An area of 9 m²", "<p>An area of 9 m<sup>2</sup></p>"),
    ],
)
def test_form_does_not_count(text, same):
    assert covers(text, same)
    assert covers(same, text)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *zip(
            ["5 ml", "$40", "5%", "5 mW", "8 Mb"],
            ["5 mg", "€40", "5‰", "5 MW", "8 MB"],
            strict=True,
        ),
        *(("5", other) for other in ("-5", "−5", ".5", "+5", "(5)", "5'", "5°", "$5")),
        *(("15", other) for other in ("1.5", "1,5", "1 5", "1:5", "1-5", "1/5", "1⁵", "①5")),
        *zip(["a = b", "a > b", "a × b"], ["a ≠ b", "a ≥ b", "a ÷ b"], strict=True),
        *zip(["a != b", "x - y", "(a+b)*c"], ["a = b", "x y", "a+(b*c)"], strict=True),
        *zip(["C++", "C#", "rm -rf", "AB-"], ["C", "C++", "rm rf", "AB"], strict=True),
        *zip(["👍", "👍🏿", ":)", "[x]", "✓"], ["👎", "👍", ":(", "[ ]", "✗"], strict=True),
        *zip(["now here", "año", "40万"], ["nowhere", "ano", "40亿"], strict=True),
        (LINK, LINK.lower()),
        (f"{LINK}?day=1", f"{LINK}?day=2"),
        ("[this](a.md)", "[this](b.md)"),
        ('<a href="/a">this</a>', '<a href="/b">this</a>'),
        ('<img src="a.png">', '<img src="b.png">'),
        ('<input type="checkbox" checked>', '<input type="checkbox">'),
        ("<b>sell</b> <XON>", "<b>sell</b> <IBM>"),
        ("<del>not</del>", "<b>not</b>"),
        ("`<b>x</b>`", "`<i>x</i>`"),
    ],
)
@pytest.mark.parametrize("frame", ["It gave {} that day. Then it ended.", "The answer is {}"])
def test_what_is_said_counts(one, other, frame):
    assert not covers(frame.format(one), frame.format(other))
    assert not covers(frame.format(other), frame.format(one)) or frame.endswith("{}")


@pytest.mark.parametrize(
    "part",
    [
        f"{FIRST} {SECOND}",
        f"{SECOND} {THIRD}",
        f"{FIRST}\n{THIRD}",
        f"{FIRST} Fares stay",
        f"{FIRST} Fares sta",
        f"{FIRST} Fares stay […]",
    ],
)
def test_whole_sentences_may_be_missing_and_the_last_cut_short(part):
    assert covers(ARTICLE, part)
    assert not covers(part, ARTICLE)


@pytest.mark.parametrize(
    "other",
    [
        f"RETRACTED. {ARTICLE}",
        f"No, please wait.\n> {ARTICLE}",
        f"{ARTICLE} {LINK}",
        f"{SECOND} {FIRST}",
        f"{FIRST} {FIRST}",
        f"{FIRST} Fares stay.",
        f"{FIRST} Fares stay at $4",
        f"{FIRST} Fares stay\n{THIRD}",
        f"{FIRST} Bicycles cost 2.5% more.",
        ARTICLE.replace("Dr. ", ""),
        "?!",
    ],
)
def test_nothing_may_be_added_moved_or_broken(other):
    assert not covers(ARTICLE, other)


def test_a_last_word_that_is_shorter_was_changed_and_not_cut():
    assert not covers("They say that we cannot", "They say that we can")


WORDS = [
    "ferry",
    "not",
    "The",
    "Mr.",
    "U.S.",
    "Inc.",
    "never",
    "May",
    "said",
    "it",
    "7",
    "1,200",
    "3.5",
    "-4",
    "$",
    "%",
    "+",
    "<",
    "😀",
]
HAN = ["渡轮", "不", "已经", "公司", "表示", "三", "5", "2.5", "万", "%", "＋", "😀"]
LINKS = [LINK, f"{LINK}/2", "www.pier.example/a"]


@pytest.mark.parametrize("seed", range(10))
def test_one_change_inside_a_sentence_is_never_covered(seed):
    rng = random.Random(seed)
    for _ in range(300):
        parts, gap, stop = rng.choice([(WORDS, " ", "."), (HAN, "", "。")])
        parts = [*parts, *(f" {link} " for link in LINKS)]
        sentences = [rng.choices(parts, k=rng.randint(3, 12)) for _ in range(rng.randint(1, 5))]
        width, between = rng.choice([20, 60, 1000]), rng.choice([" ", "\n", "\n\n"])

        def written(sentences=sentences, gap=gap, stop=stop, width=width, between=between):
            texts = [f"So {gap.join(words)} ends{stop}" for words in sentences]
            wrap = {"break_long_words": False, "break_on_hyphens": False}
            return between.join(textwrap.fill(text, width, **wrap) for text in texts)

        text, words = written(), rng.choice(sentences)
        at = rng.randrange(len(words))
        new = rng.choice([part for part in parts if part != words[at]])
        words[at : at + 1] = rng.choice([[new], [new, words[at]], []])
        assert not covers(text, written())
        assert covers(text, re.sub(" +", "  ", text))


@given(st.text(), st.text())
def test_any_text_covers_itself_and_no_new_word(text, other):
    assert covers(text, text)
    assert not covers(text, f"Zyzzyva.\n\n{other}")
