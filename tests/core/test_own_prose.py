import base64
import random
import textwrap
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash import compare
from es_simhash.core.matching.own_prose import share_own_prose
from tests.jobs.model import TEXTS
from tests.texts import repost, story

PICTURE = base64.b64encode(random.Random(1).randbytes(4000)).decode()
ARTICLE = (
    "The ferry company will add a late sailing on Fridays from May, after islanders complained "
    "that they could not get home from the theatre. The boat will leave at eleven and call at both "
    "piers. Fares stay as they are, but bicycles must be booked a day ahead. The company says that "
    "it needs forty passengers a night to cover its costs, and will decide in the autumn whether "
    "the service goes on. Crews have agreed to the longer day in return for a free weekend a month."
)
CARD = "Ann Weaver\nOffice Manager, Quayside Partners Ltd.\n4 Rope Walk\nTel: +44 20 7946 0000\n"
HEADERS = "From: Ann Weaver <ann@quay.example>\nTo: everyone@quay.example\nSubject: Office news\n"
DISCLAIMER = (
    "This e-mail is confidential and is meant for the addressee alone. Should it have come to you "
    "in error, kindly notify the sender and destroy it. Copying it or passing it on is prohibited. "
    "Any opinions in it are the writer's, and need not be those of the firm. We scan our mail for "
    "viruses, but accept no liability for damage that one may cause. Nothing here forms a binding "
    "contract unless a partner confirms it in writing. Our offices are closed on public holidays."
)
CHINESE_DISCLAIMER = (
    "本邮件及其附件含有码头合伙公司的保密信息，仅供指定收件人阅读。如果您误收了它，请立即告知发件人并将其删除。"
    "未经书面许可，任何人不得复制、转发或者以其他方式使用其中的内容。文中观点属于作者个人，不代表公司立场。"
    "公司已经尽力检查病毒，但对由此造成的损失不承担责任。为了节约纸张，请在确有需要的时候再打印。"
)
NOTES = ("The boiler will be serviced on Tuesday.", "Your visitor has left an umbrella here.")
CHINESE_NOTES = ("周二上午检修锅炉。", "访客把雨伞落在前台了。")


def assert_rests_on_nothing(one, other):
    assert compare(one, other).duplicate
    assert not share_own_prose(one, other)
    assert not share_own_prose(other, one)


def assert_rests_on_prose(one, other):
    assert compare(one, other).duplicate
    assert share_own_prose(one, other)
    assert share_own_prose(other, one)


@pytest.mark.parametrize(
    "shared",
    [
        f"![logo](data:image/png;base64,{PICTURE})",
        textwrap.fill(PICTURE, 76),
        f"https://a.example/leave?token={PICTURE}",
    ],
    ids=["logo", "attachment", "link"],
)
def test_shared_data_is_no_prose(shared):
    assert_rests_on_nothing(f"{shared}\n\n{ARTICLE}", f"{shared}\n\n{story(2)}")
    assert_rests_on_nothing(f"{shared}\n\nYes", f"{shared}\n\nNo")
    assert_rests_on_nothing(shared, f"{shared}\n\n{ARTICLE}")
    assert_rests_on_prose(f"{shared}\n\n{story(2)}", f"{shared}\n\n{repost(2)}")


def test_links_that_nearly_agree_are_different_links():
    link = "https://a.example/recordings/2026/harbour-committee/meeting-{}.mp4"
    assert_rests_on_nothing(link.format("a"), link.format("b"))


MAILS = {
    "marked": f"{{}}\n\n-- \n{CARD}{DISCLAIMER}",
    "marked, any footer": f"{{}}\n-- \n{ARTICLE}",
    "mark trimmed": f"{{}}\r\n--\r\n{ARTICLE}",
    "unmarked": f"{{}}\n\n{CARD}\n{DISCLAIMER}",
    "one line": f"{{}} {' '.join(CARD.split())} {DISCLAIMER}",
    "wrapped": f"{{}}\n\n{textwrap.fill(DISCLAIMER, 60)}",
    "notice first": f"{DISCLAIMER}\n\n{{}}",
    "signed off": f"{{}}\n\nKind regards,\nAnn\n{ARTICLE}",
    "card": f"{{}}\n\n{CARD}{ARTICLE}",
    "greeting": f"Hello,\n\n{{}}\n\n{ARTICLE}",
    "headers": f"{HEADERS}\nDear colleagues,\n{{}}\nThanks!\n{CARD}{DISCLAIMER}",
    "html": f"<div><p>{{}}</p><p>{CARD}</p><small>{DISCLAIMER}</small></div>",
    "chinese": f"{{}}\n\n王安\n行政部\n电话：010-0000 0000\n{CHINESE_DISCLAIMER}",
    "chinese, one line": f"{{}}{CHINESE_DISCLAIMER}",
    "traditional": "{}" + CHINESE_DISCLAIMER.translate(str.maketrans("邮发删责权", "郵發刪責權")),
    "both languages": f"{{}}\n{CHINESE_DISCLAIMER}\n{DISCLAIMER}",
}


@pytest.mark.parametrize("form", MAILS.values(), ids=MAILS)
def test_a_shared_signature_or_disclaimer_is_no_prose_of_their_own(form):
    one, other = NOTES if form.isascii() else CHINESE_NOTES
    assert_rests_on_nothing(form.format(one), form.format(other))


@pytest.mark.parametrize("form", MAILS.values(), ids=MAILS)
def test_one_mail_sent_twice_has_prose_of_its_own(form):
    note = " ".join(NOTES)
    assert_rests_on_prose(form.format(note), form.format(note.replace("Tuesday", "Tuesday next")))
    assert_rests_on_prose(form.format(note), " ".join(form.format(note).split()) + " ")


def test_notes_without_punctuation_are_told_apart():
    assert_rests_on_nothing(f"lunch at noon\n{DISCLAIMER}", f"running late\n{DISCLAIMER}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Late ferry from May\nBy Ann Weaver\n", "Islanders win a night boat\nBy Tom Reed\n"),
        ("By Ann Weaver | ann@quay.example\n", "By Tom Reed | tom@pier.example\n"),
        ("Reported by our harbour correspondent. ", "This first appeared in a weekly paper. "),
        ("Late ferry from May\n--\n", "Islanders win a night boat\n--\n"),
        ("Dear Ann,\n", "Dear Mr Reed,\n"),
        ("Hi Ann!\n", "Hello Tom!\n"),
        (f"Late ferry from May\n{DISCLAIMER}\n", f"Islanders win a night boat\n{DISCLAIMER}\n"),
    ],
)
@pytest.mark.parametrize("footer", ["", f"\nRegards,\n{CARD}", f"\n{DISCLAIMER}"])
def test_another_opening_leaves_the_prose_shared(one, other, footer):
    assert_rests_on_prose(one + ARTICLE + footer, other + ARTICLE + footer)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "Ferry firm adds late Friday sailing from May",
            "Ferry firm adds a late Friday sailing from May",
        ),
        (
            "潮落沙洲远，风来渔火明。孤舟眠不得，卧听打篷声。",
            "潮落沙洲遠，風來漁火明。孤舟眠不得，臥聽打篷音。",
        ),
        (DISCLAIMER, DISCLAIMER.replace("kindly", "please")),
        (ARTICLE + " la" * 5000, ARTICLE + " la" * 300),
        (ARTICLE * 20, ARTICLE),
        (f"{ARTICLE} https://a.example/one", f"<p>{ARTICLE}</p> https://b.example/two"),
    ],
    ids=["headline", "poem", "the notice itself", "refrain", "repeated", "other links"],
)
def test_near_copies_share_prose(one, other):
    assert_rests_on_prose(one, other)


def test_an_address_in_the_middle_is_no_signature():
    listing = f"{CARD}{ARTICLE}"
    assert_rests_on_prose(f"Newly listed this week.\n{listing}\nMore below", listing)


def test_reposts_and_excerpts_share_prose():
    pairs = [pair for pair in combinations(filter(None, TEXTS), 2) if compare(*pair).duplicate]
    assert len(pairs) > 10
    assert all(share_own_prose(*pair) for pair in pairs)


def test_a_loose_match_of_plain_prose_stands():
    assert share_own_prose(story(2) + story(4), story(2) + story(6))
    assert share_own_prose("red oak door, old", "old door, oak, red")


@pytest.mark.parametrize(
    ("symbols", "count"),
    [
        ("ACGT", 3000),
        ("ACGT", 60_000),
        ("01", 200),
        (["1,", "2,", "3,", "4,", "5\n"], 10_000),
        (["0,"] * 9 + ["1,"], 5000),
        (["yes,", "no,", "unknown\n"], 600),
        (["strongly agree;", "agree;", "disagree;", "strongly disagree\n"], 500),
        ("甲乙丙丁", 500),
    ],
)
def test_texts_of_few_symbols_must_share_long_runs(symbols, count):
    one, other = (random.Random(seed).choices(symbols, k=count) for seed in (1, 2))
    assert_rests_on_nothing("".join(one), "".join(other))
    edited = [other[at] if at % 100 == 50 else symbol for at, symbol in enumerate(one)]
    assert_rests_on_prose("".join(one), "".join(edited[1:]))


@given(st.text(), st.text())
def test_any_texts_get_one_answer_in_either_order(one, other):
    assert share_own_prose(one, one)
    assert share_own_prose(one, other) == share_own_prose(other, one)
