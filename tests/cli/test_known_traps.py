"""Inputs on which near-duplicate detectors commonly go wrong, each with the right verdicts."""

import pytest

from tests.command import run, write_lines

ORCHARD = (
    "Growers in the upper valley expect a smaller pear harvest this autumn, after a late frost "
    "caught the trees in blossom. The packing shed will run one shift where it used to run two, "
    "and the cooperative has asked the cannery to wait for its usual share of the crop."
)
CHOIR = (
    "The town choir is looking for tenors before its winter concert. Rehearsals are held on "
    "Thursday evenings in the school hall, nobody has to read music, and newcomers may sit at the "
    "back and listen for as long as they like before they decide to join."
)
MUSEUM = (
    "县博物馆的陶瓷展厅经过半年整修，本周重新对观众开放。新展厅按年代陈列，并增设了动手体验区，"
    "孩子们可以在老师的带领下学习拉坯。馆长说，周末将延长开馆时间，团体参观请提前电话预约。"
)
MUSEUM_TRADITIONAL = (
    "縣博物館的陶瓷展廳經過半年整修，本週重新對觀眾開放。新展廳按年代陳列，並增設了動手體驗區，"
    "孩子們可以在老師的帶領下學習拉坯。館長說，週末將延長開館時間，團體參觀請提前電話預約。"
)
CRANES = (
    "入冬以来，已有上千只灰鹤飞抵湖区湿地越冬。保护站的巡护员每天清晨沿着堤岸记录数量，"
    "并劝阻游客靠近拍照。附近的村民特意留下一片没有收割的稻田，供候鸟觅食。"
)
HEADLINE = "沿海多地启动防台风应急响应渔船全部回港避风景区暂时关闭"
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def page(text):
    style = "".join(f".column-{n} {{ padding: {n}px; color: gray }}" for n in range(30))
    script = "".join(f"window.counter{n} = report('visit', {n});" for n in range(30))
    return f"<html><style>{style}</style><script>{script}</script><p class='x'>{text}</p></html>"


def report(figure):
    return f"{ORCHARD} Prices moved by {figure} over the year."


# Each row: a text or the fields of a record, and its status or the position of its keeper.
TRAPS = {
    "no text": (
        [],
        [(blank, "no_text") for blank in ("", " \t", "?!", "……", None, {})] + [(CHOIR, "unique")],
    ),
    "shorter than a shingle": (
        [],
        [("停电", "unique"), ("涨价", "unique"), ("停电", 0), ("hi", "unique"), ("up", "unique")],
    ),
    "one word added to a headline": (
        [],
        [(HEADLINE, "unique"), (f"{HEADLINE}（组图）", 0), ("山区小学迎来首批支教老师", "unique")],
    ),
    "a feature repeated past 16 bits": (
        ["--recipe", "classic", "--max-distance", 3],
        [("z" * 70_000, "unique"), ("la " * 300, "unique"), (ORCHARD, "unique")],
    ),
    "padding": (
        [],
        [(text + "点击" * 400, "unique") for text in (MUSEUM, CRANES)]
        + [(text + "&nbsp; more " * 400, "unique") for text in (ORCHARD, CHOIR)],
    ),
    "letter case": ([], [(ORCHARD, "unique"), (ORCHARD.upper(), 0), (CHOIR, "unique")]),
    "traditional script": ([], [(MUSEUM, "unique"), (MUSEUM_TRADITIONAL, 0), (CRANES, "unique")]),
    "full-width and invisible characters": (
        [],
        [(CHOIR, "unique"), (CHOIR.translate(FULL_WIDTH), 0), ("\u200b".join(CHOIR), 0)],
    ),
    "markup": (
        [],
        [(MUSEUM, "unique"), (page(MUSEUM), 0), (page(CRANES), "unique"), (page(""), "no_text")],
    ),
    "a repost with a byline": (
        [],
        [(MUSEUM, "unique"), (f"【县讯】{MUSEUM}（来源：文化频道）", 0), (CRANES, "unique")],
    ),
    "other figures": (
        ["--same-figures"],
        [(report("14%"), "unique"), (report("41%"), "unique"), (f"{report('14%')} Ends", 0)],
    ),
    "signs and decimal points": (
        ["--same-figures"],
        [(report(figure), "unique") for figure in ("-2.5%", "2.5%", "25%")],
    ),
    "several fields": (
        ["--field", "page.body", "--field", "labels"],
        [
            ({"page": {"body": ORCHARD}, "labels": ["local", "news"]}, "unique"),
            ({"page": {"body": CHOIR}, "labels": ["local", "news"]}, "unique"),
            ({"page.body": ORCHARD, "labels": ["local", "news"]}, 0),
        ],
    ),
}


@pytest.mark.parametrize(("arguments", "rows"), TRAPS.values(), ids=TRAPS)
def test_verdicts(tmp_path, arguments, rows):
    records = [
        {"id": id} | (given if isinstance(given, dict) else {"text": given})
        for id, (given, _) in enumerate(rows)
    ]
    path = write_lines(tmp_path / "in.jsonl", records)
    lines = run("dedup", path, "--json", *arguments).lines
    assert [v["duplicate_of"] or v["status"] for v in lines] == [str(right) for _, right in rows]
