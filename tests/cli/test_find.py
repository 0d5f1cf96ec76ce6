"""`es-simhash find`, on what `es-simhash ingest` stored."""

import os

import pytest

from es_simhash import fingerprint
from tests.command import run, write_lines
from tests.inspection.samples import STORIES, fill
from tests.texts import repost, story

RECORDS = [
    {"id": "story", "body": story(3), "site": "a"},
    {"id": "repost", "body": repost(3), "site": "b"},
    {"id": "other", "body": story(2), "site": "a"},
]


def test_ingest_then_find(place, tmp_path):
    def find(*arguments, **options):
        return run("find", *arguments, *place.arguments, "--json", **options).lines

    def ids(*arguments, **options):
        return [line["id"] for line in find(*arguments, **options)]

    arguments = [write_lines(tmp_path / "in.jsonl", RECORDS), "--field", "body", "--json"]
    assert run("ingest", *arguments, *place.arguments).out == run("dedup", *arguments).out

    (line,) = find("--fingerprint", fingerprint(story(2)).hex)
    assert line.items() >= {"id": "other", "index": place.name, "distance": 0}.items()
    assert line["similarity"] is None
    assert ids("-", input=story(3).encode("gb18030")) == ["story", "repost"]
    assert ids(story(3), "--limit", 1, "--max-distance", 11) == ["story"]
    assert ids(story(3), "--filter", '{"query": {"term": {"site": "b"}}}') == ["repost"]
    if place.is_server:
        assert ids(story(3), "--filter", "NOT site:b") == ["story"]

    shown = run("find", "--id", "repost", *place.arguments)
    assert shown.out.startswith("story  yours is a copy, distance ")
    assert f"\n  {story(3)[:30]}" in shown.out
    assert shown.err == "1 match\n"


def test_the_story_rule_and_the_fields_asked_for(place):
    fill(place, STORIES, match="story")
    arguments = ["find", STORIES[2]["text"], *place.arguments, "--show", "source"]
    assert {
        line["fields"]["source"]: line["relation"] for line in run(*arguments, "--json").lines
    } == {"Valley Post": "shorter", "County Wire": None, "Morning Brief": None}
    out = run(*arguments).out
    assert "\nbridge  yours is shorter, distance " in out
    assert "\n  source: Valley Post\n  The old stone bridge" in out
    with place.open() as index:
        (match,) = index.find(id="metro", show=["source", "rank"])
    assert match.source == {"source": "滨江日报", "rank": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "exactly one of"),
        (["text", "--id", "a"], "exactly one of"),
        (["--fingerprint", "xyz"], "16 hex digits"),
        (["text", "--filter", "{site: a}"], "not valid JSON"),
        (["text", "--user", "me"], "--user and --password go together"),
        (["text"], "--url (ES_SIMHASH_URL)"),
        ([os.fsdecode("新闻".encode("gbk"))], "terminal's encoding"),
    ],
    ids=ascii,
)
def test_wrong_usage(arguments, message):
    assert message in run("find", *arguments, "--index", "news", expect=2).err
