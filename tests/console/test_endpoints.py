"""What the console asks of an index, on each store."""

import json

import msgspec
import pytest

from es_simhash import UsageError, compare
from es_simhash.core.jsontext import dumps
from es_simhash.inspection.page.views import changed_figures
from es_simhash.service import console  # noqa: F401 (it registers the endpoints)
from es_simhash.service.endpoints import ENDPOINTS
from tests.inspection.samples import NEWS, STORIES, drifting, fill
from tests.texts import story

DIVIDENDS = {"dividend-alder", "dividend-harbor"}


def ask(index, path, **arguments):
    (endpoint,) = (one for one in ENDPOINTS if one.path == path)
    return json.loads(dumps(endpoint.handler(index, msgspec.convert(arguments, endpoint.takes))))


def queued(index, **arguments):
    return {frozenset(row["ids"]): row["kind"] for row in ask(index, "queue", **arguments)["pairs"]}


def test_the_queue_has_both_sides_of_the_threshold_until_they_are_decided(place):
    fill(place, STORIES, match="story")
    with place.open() as index:
        waiting = {
            frozenset({"bridge", "bridge-copy"}): "copy",
            frozenset({"bridge", "bridge-cut"}): "shorter",
            frozenset({"metro", "metro-update"}): "longer",
        }
        assert queued(index) == waiting | {frozenset(DIVIDENDS): "near_miss"}
        missed = ask(index, "pair", a="dividend-alder", b="dividend-harbor", show=["source"])
        assert (missed["kind"], missed["a"]["fields"]) == ("near_miss", {"source": "Market Wire"})
        assert "it reads as" in missed["reasons"][-1]

        index.overrides.merge(*sorted(DIVIDENDS))
        index.overrides.separate("bridge-cut", "bridge")
        del waiting[frozenset({"bridge", "bridge-cut"})]
        assert queued(index) == waiting
        merged = ask(index, "pair", a="dividend-alder", b="dividend-harbor")
        assert merged["kind"] != "near_miss"
        assert merged["reasons"][-1] == "an editor put them in one story"
        assert [one["in_effect"] for one in ask(index, "decisions")["decisions"]] == [True, True]


def test_the_parts_of_the_queue_cover_the_index_and_begin_at_the_threshold(place):
    verdicts = fill(place, drifting(40), min_similarity=0.7)
    with place.open() as index:
        whole, after, in_parts, examined = ask(index, "queue"), "", set(), 0
        while after is not None:
            part = ask(index, "queue", after=after, size=25)
            in_parts |= {frozenset(row["ids"]) for row in part["pairs"]}
            after, examined = part["after"], examined + part["examined"]
        assert (in_parts, examined) == (set(queued(index)), len(verdicts))
        joined = {tuple(row["ids"]) for row in whole["pairs"] if row["kind"] == "duplicate"}
        assert joined == {(v.duplicate_of, v.id) for v in verdicts if v.duplicate_of}
        for kind, sign in (("duplicate", 1), ("near_miss", -1)):
            first = [row["ids"] for row in whole["pairs"] if row["kind"] == kind][:4]
            above = [sign * (index.compare(*ids).similarity - 0.7) for ids in first]
            assert above == sorted(above)
            assert 0 <= above[0] < 0.05


def test_words_are_found_as_the_rule_reads_them(place):
    wrapped = {"id": "north", "title": "Inquiry", "text": "They took Colonel\nNorth's files."}
    scattered = {"id": "apart", "text": "North's deputy is no colonel."}
    fill(place, [scattered, *NEWS, wrapped], match="similar")
    with place.open() as index:

        def found(words, **arguments):
            hits = ask(index, "words", words=words, show=["title"], **arguments)["hits"]
            return [(hit["id"], hit["size"], hit["snippet"][1::2]) for hit in hits]

        assert found("colonel North’s") == [
            ("north", 1, ["Colonel\nNorth's"]),
            ("apart", 1, ["North's", "colonel"]),
        ]
        assert found('"colonel north’s"') == found("colonel North’s")[:1]
        assert found("圖書館") == [("library", 1, ["图书馆"])]
        assert [size for _, size, _ in found("地鐵")] == [3]
        assert found("inquiry") == [("north", 1, ["Inquiry"])]
        assert found("bakery-corrected")[0][:2] == ("bakery-corrected", 2)
        assert found("colonel owls") == found("!") == []
        assert ask(index, "words", words="colonel", limit=1)["has_more"]


def test_any_document_has_a_story_and_can_be_compared(place):
    fill(place, NEWS, match="similar")
    with place.open() as index:
        metro = ask(index, "story", id="metro-repost")
        assert (metro["keeper"]["id"], metro["size"], len(metro["duplicates"])) == ("metro", 3, 2)
        assert ask(index, "story", id=metro["id"]) == metro
        assert ask(index, "story", id="photo")["size"] == 1
        assert ask(index, "pair", a="owls", b="photo")["reasons"] == ["there is no text to read"]
        assert ask(index, "about")["fields"] == ["id", "published", "source", "text"]
        with pytest.raises(UsageError, match="has the id 'nobody'"):
            ask(index, "story", id="nobody")


@pytest.mark.parametrize(
    ("a", "b", "figures"),
    [
        ("rose 1.5 pct", "rose 15 pct", ["1.5", "15"]),
        ("was -3 degrees", "was 4 degrees", ["-3", "4"]),
        ("新增车站八座", "新增车站十二座", ["八", "十二"]),
        ("rose", "rose. In 1986 it had sold 4,000 cars in 12 countries", []),
        (f"rose {story(4, 20)} 7 times", f"rose {story(6, 20)} 9 times", []),
    ],
)
def test_only_figures_that_stand_against_others_are_changed_figures(a, b, figures):
    passages = compare(*(f"{story(2, 20)} {one} {story(8, 20)}" for one in (a, b))).differences
    sides = [side for passage in passages for side in changed_figures(passage)]
    assert [figure for side in sides for figure in side[1::2]] == figures
    assert ["".join(side) for side in sides] == [text for p in passages for text in (p.a, p.b)]
