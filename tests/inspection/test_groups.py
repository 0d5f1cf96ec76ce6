import pytest

from es_simhash import UnsuitableIndexError, UsageError
from tests.command import run
from tests.inspection.samples import NEWS, STORIES, fill, stories
from tests.stores import FilePlace
from tests.texts import story


def groups_of(place, **options):
    with place.open() as index:
        return list(index.groups(**options))


def test_groups_hold_exactly_the_verdicts(place, monkeypatch):
    # Small enough that tallies split, and that groups both share a request and overflow one.
    monkeypatch.setattr("es_simhash.inspection.groups._GROUPS_A_TALLY", 10)
    monkeypatch.setattr("es_simhash.inspection.groups._DOCUMENTS_A_FETCH", 8)
    verdicts = fill(place, stories([20, *[1, 0, 3, 2] * 10]))
    groups = groups_of(place)
    assert sorted(
        (member.id, group.keeper.id, member.distance, member.similarity)
        for group in groups
        for member in group.duplicates
    ) == sorted(
        (v.id, v.duplicate_of, v.distance, v.similarity) for v in verdicts if v.duplicate_of
    )
    assert [group.size for group in groups] == [21, *[4] * 10, *[3] * 10, *[2] * 10]

    largest, second = groups_of(place, limit=2, members=2)
    farthest = sorted((v.distance for v in verdicts if v.duplicate_of == "0-0"), reverse=True)
    assert [member.distance for member in largest.duplicates] == farthest[:2]
    assert (largest.size, largest.unlisted, second.size, second.unlisted) == (21, 18, 4, 1)


def test_the_command_prints_a_group_a_line(place):
    fill(place, NEWS, match="similar")
    metro, *others = run("groups", *place.arguments, "--json").lines
    assert metro["keeper"]["text"].startswith("滨江市地铁")
    assert [member["id"] for member in metro["duplicates"]] == ["metro-repost", "metro-traditional"]
    assert {group["keeper"]["id"] for group in others} == {"bridge", "bakery-results"}


def test_relations_and_the_fields_asked_for(place):
    fill(place, STORIES, match="story")
    bridge, _ = run("groups", *place.arguments, "--show", "source", "--json").lines
    assert bridge["keeper"]["fields"] == {"source": "Valley Post"}
    assert {member["fields"]["source"]: member["relation"] for member in bridge["duplicates"]} == {
        "County Wire": "copy",
        "Morning Brief": "shorter",
    }
    result = run("groups", *place.arguments, "--show", "title", "--show", "titel")
    assert "= metro-update  longer (has text of its own), distance " in result.out
    assert "\n    title: Bridge shuts on Monday\n" in result.out
    assert "has anything in titel; check --show" in result.err


def test_documents_cannot_drive_the_terminal(tmp_path):
    place = FilePlace(tmp_path / "index.db")
    text = f"\x1b[2J\u202e{story(0)}"
    fill(place, [{"id": f"\x1b]0;{number}\x07", "text": text} for number in range(2)])
    for command in (["groups", "--show", "text"], ["status"], ["tune"]):
        out = run(*command, *place.arguments).out
        assert r"\x1b]0;0\x07" in out
        assert not set(out) & set("\x1b\x07\u202e")


def test_half_a_surrogate_pair_is_still_json(tmp_path):
    place = FilePlace(tmp_path / "index.db")
    fill(place, [f"\ud83d {story(0)}"] * 2)
    (group,) = run("groups", *place.arguments, "--json").lines
    assert group["keeper"]["text"].startswith("\ud83d ")


def test_what_cannot_be_listed(place):
    with pytest.raises(UnsuitableIndexError, match="run `backfill`"):
        groups_of(place)
    fill(place, NEWS)
    with pytest.raises(UsageError, match="limit is 1 or more"):
        groups_of(place, limit=0)
