"""Editors have the last word."""

import json

import pytest

from es_simhash import InputError, SimhashWarning, UsageError
from tests.command import run
from tests.jobs.model import by_id, keeper_of, records
from tests.texts import repost, story

DOCUMENTS = records(
    a=story(2), b=repost(2), twin=story(2), x=story(4), y=repost(4), p=story(6), q=repost(6)
)
BY_THE_RULE = [["a", "b", "twin"], ["p", "q"], ["x", "y"]]
BY_THE_EDITOR = [["a", "b", "x", "y"], ["p", "q"], ["twin"]]


def stories(place):
    found = {}
    for id, document in sorted(place.documents().items()):
        found.setdefault(document["simhash"]["group"], []).append(id)
    return sorted(found.values())


def keepers(place):
    return {id for id, keeper in keeper_of(place.documents()).items() if keeper is None}


def edited(place, **settings):
    index = place.open(**settings)
    list(index.ingest(DOCUMENTS))
    index.overrides.separate("a", "twin", note="another town")
    index.overrides.merge("b", "y")
    index.overrides.promote("q")
    return index


def reindex(place):
    place.put(by_id(DOCUMENTS))
    place.open().backfill(order_by="id", batch_size=3)


UPHEAVALS = [
    lambda place: list(place.open().ingest(DOCUMENTS, "skip")),
    reindex,
    lambda place: place.open().repair(order_by="id:desc"),
    lambda place: place.open(recipe="prose").backfill(change_settings=True, order_by="id"),
]


@pytest.mark.slow
@pytest.mark.parametrize("match", ["similar", "story"])
def test_decisions_hold_at_once_and_outlast_everything(place, match):
    index = edited(place, match=match)
    assert (stories(place), keepers(place)) == (BY_THE_EDITOR, {"a", "twin", "q"})
    for upheaval in UPHEAVALS:
        upheaval(place)
        assert (stories(place), keepers(place)) == (BY_THE_EDITOR, {"a", "twin", "q"})
    before = place.versions()
    found = index.repair()
    assert (found.rival_keepers, found.orphans, place.versions()) == (0, 0, before)


def test_undo_gives_the_rule_its_say_again(place):
    index = edited(place)
    listed = index.overrides.list()
    assert [(one.action, one.ids, one.note) for one in listed] == [
        ("separate", ("a", "twin"), "another town"),
        ("merge", ("b", "y"), None),
        ("promote", ("q",), None),
    ]
    assert all(one.time.startswith("20") for one in listed)
    for one in listed:
        index.overrides.undo(one.id)
    assert (stories(place), index.overrides.list()) == (BY_THE_RULE, [])
    with pytest.raises(UsageError, match="no override"):
        index.overrides.undo(listed[0])


def test_a_later_decision_on_a_pair_replaces_the_earlier(place):
    index = edited(place)
    index.overrides.separate("y", "b")
    assert [one.action for one in index.overrides.list()] == ["separate", "promote", "separate"]
    assert stories(place) == [["a", "b"], ["p", "q"], ["twin"], ["x", "y"]]


def test_a_new_copy_of_a_merged_story_joins_it(place):
    assert edited(place).add({"id": "z", "text": repost(4, 2)}).duplicate_of == "a"


def test_a_promoted_document_outranks_the_preferred_and_keeps_a_merged_story(place):
    index = edited(place, prefer="rank:desc")
    assert index.add({"id": "r", "text": repost(6, 2), "rank": 9}).duplicate_of == "q"
    index.overrides.promote("y")
    assert keepers(place) == {"y", "twin", "q"}
    assert ["a", "b", "x", "y"] in stories(place)


def test_skip_and_prune_keep_what_an_editor_set_apart(place, tmp_path):
    index = edited(place)
    place.delete("twin")
    assert place.open().add(DOCUMENTS[2], "skip").status == "unique"
    marks = place.documents()["b"]["simhash"]  # as a writer that was cut off could leave it
    place.put({"twin": DOCUMENTS[1] | {"id": "twin", "simhash": marks}})
    assert index.prune(confirm=True, backup=tmp_path / "backup", remove="all").overridden == 1
    assert set(place.documents()) == {"a", "twin", "q"}


def test_uninstall_removes_them(place):
    index = edited(place)
    index.uninstall()
    index.backfill(order_by="id")
    assert (stories(place), index.overrides.list()) == (BY_THE_RULE, [])


def test_a_contradiction_is_recorded_with_a_warning_and_separate_wins(place):
    index = edited(place)
    with pytest.warns(SimhashWarning, match="not in effect: merge b twin; another override"):
        index.overrides.merge("b", "twin")
    assert ["twin"] in stories(place)


def test_a_document_can_leave_the_story_that_its_separation_began(place):
    index = place.open()
    list(index.ingest([{"id": "a", "text": story(2)}, {"id": "b", "text": repost(2)}]))
    index.overrides.separate("a", "b")
    index.add({"id": "c", "text": repost(2)})
    index.overrides.promote("c")
    index.overrides.separate("c", "b")
    assert stories(place) == [["a"], ["b"], ["c"]]


def test_a_wrong_decision_changes_nothing(place, tmp_path):
    index = place.open()
    list(index.ingest(DOCUMENTS))
    good = {"action": "separate", "ids": ["a", "b"]}
    for bad, error, message in [
        ({"action": "separate", "ids": ["a", "nobody"]}, UsageError, "the id 'nobody'"),
        ({"action": "split", "ids": ["a", "b"]}, InputError, r"file.jsonl:2: .*separate, merge"),
        ({"action": "merge", "ids": ["a", "a"]}, InputError, "two different ids"),
    ]:
        (tmp_path / "file.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(bad)}\n")
        with pytest.raises(error, match=message):
            index.overrides.apply(tmp_path / "file.jsonl")
    assert (stories(place), index.overrides.list()) == (BY_THE_RULE, [])


def test_the_commands(place, tmp_path):
    list(place.open().ingest(DOCUMENTS))
    run("overrides", "separate", "a", "twin", "--note", "\x1b[2J", *place.arguments)
    assert "separate  a  twin  \\x1b[2J" in run("overrides", "list", *place.arguments).out
    listed = run("overrides", "list", "--json", *place.arguments).out
    run("overrides", "undo", json.loads(listed)["id"], *place.arguments)
    assert stories(place) == BY_THE_RULE
    (tmp_path / "saved.jsonl").write_text(listed)
    run("overrides", "apply", tmp_path / "saved.jsonl", *place.arguments)
    assert ["twin"] in stories(place)
