"""`es-simhash compare`"""

from pathlib import Path

import pytest

from es_simhash import compare, distance, fingerprint
from tests.command import run
from tests.inspection.samples import STORIES
from tests.story.articles import FERRY, FERRY_UPDATE
from tests.texts import story

A, B = f"{story(2)} Profit rose 1.5% in March.", f"{story(2)} PROFIT rose 15% in March, it said."


def test_json_holds_the_evidence():
    (result,) = run("compare", A, B, "--json", "--match=similar").lines
    assert result.pop("similarity") > 0.9
    assert result == {
        "distance": distance(A, B),
        "figures_differ": True,
        "duplicate": True,
        "fingerprints": [fingerprint(A).hex, fingerprint(B).hex],
        "differences": [
            {"a": "1.5% ", "b": "15% ", "figures_differ": True},
            {"a": "", "b": "it said.", "figures_differ": False},
        ],
    }


def test_the_differences_read_as_a_sentence():
    verdict, *_, text = run("compare", A, B, "--same-figures").out.splitlines()
    assert verdict.startswith("not duplicates: ")
    assert verdict.endswith("figures differ")
    assert text.endswith(" Profit rose [-1.5%-]{+15%+} in March. {+it said.+}")
    assert " … " in text


def test_chinese_files_differ_word_by_word():
    Path("a.txt").write_text("图书馆宣布延长开放时间，欢迎读者前来借阅。", encoding="utf-16")
    Path("b.html").write_text("<p>圖書館宣布縮短開放時間，歡迎讀者前來借閱。</p>", encoding="utf-8")
    result = run("compare", "--files", "a.txt", "b.html")
    assert "图书馆宣布[-延长-]{+縮短+}开放时间，欢迎读者前来借阅。" in result.out
    (warning,) = result.err.splitlines()
    assert warning.startswith("warning: a.txt: read as utf_16;")


def test_the_story_rule_says_why():
    bridge, _, cut, _, _, alder, harbor = (document["text"] for document in STORIES)
    lines = run("compare", bridge, cut, "--match", "story").out.splitlines()
    assert lines[0].startswith("duplicates: B is shorter, ")
    assert lines[1] == "  100% of B is in A"
    (result,) = run("compare", alder, harbor, "--match", "story", "--json").lines
    assert (result["duplicate"], result["relation"]) == (False, None)
    assert "3 figures conflict" in result["reasons"]


@pytest.mark.parametrize("option", [("--match", "story"), ("--recipe", "prose")])
def test_link_targets_are_no_difference_in_prose(option):
    a, b = (f"{story(2)} [More](https://example.org/{name})" for name in ("one", "two"))
    assert run("compare", a, b, *option, "--json").lines[0]["differences"] == []


def test_what_cannot_be_compared():
    assert "second text has no letter" in run("compare", "words", "!!", expect=1).error
    assert "missing.txt" in run("compare", "--files", "missing.txt", "b", expect=1).error


def test_stored_documents(place):
    whole = " ".join(FERRY)
    texts = {"whole": whole, "update": f"{' '.join(FERRY[:4])} {FERRY_UPDATE}", "abroad": whole}
    with place.open(match="story", fields="body", scope="site") as index:
        list(index.ingest({"id": id, "body": t, "site": id == "abroad"} for id, t in texts.items()))
        assert index.compare("whole", "update").passages == compare(whole, texts["update"]).passages
    out = run("compare", *place.arguments, "whole", "update").out
    assert out.startswith("duplicates: B is longer (has text of its own), ")
    assert "  the index has them in one group\n" in out
    (apart,) = run("compare", *place.arguments, "whole", "abroad", "--json").lines
    assert not apart["duplicate"]
    assert apart["reasons"][-2:] == [
        "their scopes or times keep them apart",
        "the index has them in two groups",
    ]
    assert "has the id 'gone'" in run("compare", *place.arguments, "whole", "gone", expect=2).err
    assert "are ids" in run("compare", *place.arguments, "a", "b", "--files", expect=2).err
    assert "need --index" in run("compare", "a", "b", "--target", "marks", expect=2).err
