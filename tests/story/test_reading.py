"""What the story rule makes of two texts."""

import random

import pytest

from es_simhash import compare, dedup
from es_simhash.core.story.model import released_model
from es_simhash.core.story.reading import read_pairs
from tests.story.articles import FERRY, FERRY_UPDATE, LIBRARY, OTHERS, SMALL_PRINT, dividend, feed

WHOLE, CHINESE = " ".join(FERRY), "".join(LIBRARY)
ACME = dividend("Acme Tools Inc", 20, "April 15", "March 31")
POST = "Our repair cafe is back this Saturday in the old school, so bring your broken kettles"
TICKET = (
    "Please search the open tickets first, and attach a log if you have one.\n\n"
    "What went wrong?\n{}\n\nWhich version do you use?\nThe latest\n\n"
    "We answer within two working days, and close tickets that get no reply for a month."
)
VACANCY = (
    "Fernhill Dairy has made cheese in the valley since the railway came, and is still run by the "
    "farmers who supply it.\nVacancy: {}\nWe offer a pension, a staff shop and thirty days of "
    "holiday. Write to the office by the end of the month, and tell us when you could start."
)
MANUAL = (
    "{0}\n\nThe {0} command takes the name of a service, and waits until the server has answered. "
    "If the connection is lost, {0} tries again three times. Pass a timeout to limit how long it "
    "may take, and read the guide to errors for the codes that it returns."
)
RECORD = "Item: desk lamp\nColour: green\nMaker: Holm\nShelf: upper left\nState: used\nBox: none"


def quoting(reply, mark="> "):
    return f"{reply}\n\nMairead wrote:\n" + "\n".join(mark + line for line in FERRY)


def table(seed, rows=150):
    rng = random.Random(seed)
    return "\n".join(",".join(rng.choices("12345", k=12)) for _ in range(rows))


def misread(text):
    """As a scanner would, with an error in every fifth word."""
    words = text.split()
    return " ".join(f"{w[:-1]}l" if n % 5 == 2 and w.isalpha() else w for n, w in enumerate(words))


SAME = {
    "capitals": (WHOLE, WHOLE.upper(), "copy"),
    "byline": (WHOLE, f"By Tomas Reed, Harbour Gazette\n\n{WHOLE}", "copy"),
    "two bylines": (f"By Ana Sousa\n\n{WHOLE}", f"By Tomas Reed\n\n{WHOLE}", "copy"),
    "edited": (WHOLE, WHOLE.replace("stop running", "be halted").replace("about", "some"), "copy"),
    "corrected": (WHOLE, WHOLE.replace("480,000", "490,000"), "copy"),
    "scanned": (WHOLE, misread(WHOLE), "copy"),
    "cut": (WHOLE, " ".join(FERRY[:3]), "shorter"),
    "first paragraphs": ("\n\n".join(FERRY), "\n\n".join(FERRY[:2]), "shorter"),
    "abridged": (WHOLE, " ".join([FERRY[0], *FERRY[4:]]), "shorter"),
    "a short sentence more": (WHOLE, f"{WHOLE} Nobody was hurt yesterday.", "longer"),
    "new figure and more": (WHOLE, f"{WHOLE.replace('three', 'five')} {FERRY_UPDATE}", "longer"),
    "summary": (WHOLE, f"{WHOLE[:230]} […]", "shorter"),
    "uncut": (" ".join(FERRY[:3]), WHOLE, "longer"),
    "updated": (WHOLE, f"{WHOLE} {FERRY_UPDATE}", "longer"),
    "updated on top": (WHOLE, f"{FERRY_UPDATE} {WHOLE}", "longer"),
    "cut and updated": (WHOLE, " ".join([*FERRY[:4], FERRY_UPDATE]), "longer"),
    "two sites": (
        f"Home | News | Sport\n\nWe use cookies to make this site work.\n\n{WHOLE}\n\nShare this",
        f"Gazette Online\n\nSign In\n\n{WHOLE}\n\nSubscribe today for unlimited digital access.",
        "longer",
    ),
    "chinese dateline": (CHINESE, f"本报讯（记者林岚）{CHINESE}", "copy"),
    "chinese cut": (CHINESE, "".join(LIBRARY[:3]), "shorter"),
    "chinese grown": ("".join(LIBRARY[:4]), CHINESE, "longer"),
    "headline typo": (
        "Council approves new harbour bridge",
        "Council approves nwe harbour bridge",
        "copy",
    ),
    "headline tense": (
        "Council approves new harbour bridge plan",
        "Council approved new harbour bridge plan",
        "copy",
    ),
    "headline source": (
        "Storm closes coast road for a second day",
        "Storm closes coast road for a second day - Gazette",
        "copy",
    ),
    "chinese headline": (
        "市图书馆新馆下月初向读者开放",
        "市图书馆新馆下月初正式向读者开放",
        "copy",
    ),
    "post": (POST, f"RT @hall: {POST.replace('broken', 'old')}", "copy"),
    "poem": (
        "山静云初起，溪寒月未明。归舟何处宿，隔岸有钟声。",
        "山静云初起，溪深月未明。归舟何处泊，隔岸有钟声。",
        "copy",
    ),
    "thai": (
        "ห้องสมุดแห่งใหม่ของเมืองจะเปิดให้บริการในต้นเดือนหน้า",
        "ห้องสมุดแห่งใหม่ของเมืองจะเปิดบริการในต้นเดือนหน้า",
        "copy",
    ),
    "ticket twice": (
        TICKET.format("The export stops halfway through a large file."),
        TICKET.format("The export always stops halfway through a large file."),
        "copy",
    ),
    "vacancy through an agency": (
        VACANCY.format("driver\nYou collect the milk before dawn."),
        "Via Valley Staff\n" + VACANCY.format("driver\nYou collect the milk before dawn."),
        "copy",
    ),
    "new version": (
        MANUAL.format("stop"),
        MANUAL.format("stop").replace("Pass a", "It now logs every attempt that fails. Give a"),
        "longer",
    ),
    "record with a tag": (RECORD, f"Sold {RECORD}", "copy"),
    "cut within a word": (POST, POST[:50], "shorter"),
    "forwarded": (WHOLE, f"Fwd\n\nFrom: Mairead\nSubject: ferry\n\n{WHOLE}", "copy"),
    "reply twice": (
        quoting("I will order early."),
        quoting("I will order early.") + "\nJo",
        "copy",
    ),
    "spaced operators": ("Solve 2y + 1 = 9 for y", "solve 2y+1\uff1d9 for y", "copy"),
    "repetitive": (f"{WHOLE} " * 9, f"{WHOLE} " * 9 + "Again", "copy"),
    "more rows": (table(1), table(1, rows=200), "longer"),
    "one mail twice": (
        f"{OTHERS[0]}\n\n{SMALL_PRINT}",
        f"FYI\n\n{OTHERS[0]}\n\n{SMALL_PRINT}",
        "copy",
    ),
}
DIFFERENT = {
    "strangers": (WHOLE, OTHERS[0]),
    "another company": (ACME, dividend("Birchwood Foods Corp", 35, "May 1", "April 10")),
    "only the name": (ACME, dividend("Birchwood Foods Corp", 20, "April 15", "March 31")),
    "another quarter": (ACME, dividend("Acme Tools Inc", 22, "July 15", "June 28")),
    "chinese template": (
        "青松电器股份有限公司董事会决定于5月12日召开股东大会，每10股派发现金2.5元，股权登记日为5月8日。",
        "蓝湾食品股份有限公司董事会决定于6月20日召开股东大会，每10股派发现金1.2元，股权登记日为6月15日。",
    ),
    "another headline": (
        "Shares in Acme rise 4% after results",
        "Shares in Birchwood rise 9% after results",
    ),
    "few words": ("I love this kettle", "I hate this kettle"),
    "one phrase": ("Are we still on for lunch", "Are we still allowed to park behind the school"),
    "two letters": ("ok", "no"),
    "opposite events": ("pump: valve opened by timer", "pump: valve closed by timer"),
    "a few words of a text": ("The ferry between Northquay", FERRY[0]),
    "sign after a letter": ("Sorting a list in C++", "Sorting a list in C#"),
    "operator": ("Is 7 > 5 true or false?", "Is 7 < 5 true or false?"),
    "currency": ("Tickets cost $12 at the door", "Tickets cost €12 at the door"),
    "tickets": (TICKET.format("Search finds nothing."), TICKET.format("Printing hangs.")),
    "vacancies": (
        VACANCY.format("driver\nYou collect the milk before dawn, and need a lorry licence."),
        VACANCY.format("bookkeeper\nYou pay our suppliers and prepare each quarter's accounts."),
    ),
    "sibling pages": (MANUAL.format("start"), MANUAL.format("stop")),
    "reply": (WHOLE, quoting("Then we had better order the flour this week.")),
    "reply with bars": (WHOLE, quoting("Then we had better order the flour this week.", "| ")),
    "reply above headers": (WHOLE, f"Can we get a refund?\n\nFrom: Mairead\nTo: Jo\n\n{WHOLE}"),
    "two replies": (quoting("Good news at last."), quoting("That is far too long.")),
    "tables": (table(1), table(2)),
    "footer": (f"{OTHERS[0]}\n\n{WHOLE}", f"{OTHERS[1]}\n\n{WHOLE}"),
    "small print": (
        f"Lunch is at noon.\n\n{SMALL_PRINT}",
        f"The boiler works again.\n\n{SMALL_PRINT}",
    ),
    **{f"item {n} of a digest": ("\n\n".join(OTHERS), item) for n, item in enumerate(OTHERS)},
    **{f"digest of item {n}": (item, "\n\n".join(OTHERS)) for n, item in enumerate(OTHERS)},
    "long item": (WHOLE, "\n\n".join([*OTHERS[:2], WHOLE, *OTHERS[2:]])),
    "long first item": (WHOLE, "\n\n".join([WHOLE, *OTHERS])),
}


def judged(a, b):
    _, verdict = dedup([{"id": "a", "text": a}, {"id": "b", "text": b}], match="story")
    return verdict


@pytest.mark.parametrize("name", SAME)
def test_one_story(name):
    a, b, relation = SAME[name]
    comparison, verdict = compare(a, b, match="story"), judged(a, b)
    assert (comparison.duplicate, comparison.relation) == (True, relation), comparison.reasons
    assert (verdict.duplicate_of, verdict.relation) == ("a", relation)


@pytest.mark.parametrize("name", DIFFERENT)
def test_two_stories(name):
    comparison, verdict = compare(*DIFFERENT[name], match="story"), judged(*DIFFERENT[name])
    assert (comparison.duplicate, comparison.relation) == (False, None)
    assert (verdict.status, verdict.relation) == ("unique", None)


@pytest.mark.parametrize("text", ["a", "7", "好", "no no no " * 50, "https://example.org/a", WHOLE])
def test_identical_texts_match(text):
    assert judged(text, text).relation == "copy"
    assert compare(text, text, match="story").reasons == ("100% of B is in A", "100% of A is in B")


def test_figures_keep_their_signs_and_points_but_not_their_commas():
    assert judged("1,000", "1000").status == "duplicate"
    for a, b in [("3 45", "34 5"), ("1.5", "15"), ("-5", "5")]:
        assert judged(a, b).status == "unique"


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (SAME["cut"], "100% of B is in A"),
        (SAME["cut"], "A has substantial text that B lacks"),
        (SAME["corrected"], "1 figure conflicts"),
        (DIFFERENT["another quarter"], "it reads as one template with other figures"),
        (DIFFERENT["small print"], "what is shared is a signature or small print"),
        (
            DIFFERENT["long item"],
            "the rest of the longer text is about other things, as in a digest",
        ),
        (DIFFERENT["reply"], "what is shared is quoted in a reply"),
        (DIFFERENT["sibling pages"], "each keeps naming a subject of its own"),
        (DIFFERENT["operator"], "so short a text says something else with other symbols"),
        (DIFFERENT["opposite events"], "so short a text says something else with other words"),
        (DIFFERENT["strangers"], "too little is shared word for word"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons(pair, reason):
    assert reason in compare(*pair[:2], match="story").reasons


def test_a_reading_does_not_depend_on_the_pairs_beside_it():
    texts = [record["text"] for record in feed(12)] + ["", '"', ".", "-5", "5,", "“a", "好"]
    pairs = [pair[:2] for pair in (*SAME.values(), *DIFFERENT.values())]
    pairs += zip(texts, texts[3:] + texts[:3], strict=True)
    random.Random(1).shuffle(pairs)
    model = released_model()
    assert read_pairs(pairs, model) == [read_pairs([pair], model)[0] for pair in pairs]
