"""A better copy takes over, and a story outlives its keeper."""

import json
from pathlib import Path

import pytest

from es_simhash import SimhashWarning, StoreError, UsageError
from es_simhash.core.groups import Plan
from tests.jobs.model import assert_groups_are_true, brief, by_id, keeper_of, records, tangle
from tests.texts import excerpt, repost, story

pytestmark = pytest.mark.slow
RULES = pytest.mark.parametrize("match", ["similar", "story"])


def copy(id, rank, edit=None):
    return {"id": id, "text": repost(2, edit) if edit else story(2), "rank": rank}


def groups(place):
    return {id: document["simhash"]["group"] for id, document in place.documents().items()}


@RULES
@pytest.mark.parametrize("policy", ["tag", "skip"])
def test_a_better_copy_takes_over_and_the_group_stays(place, match, policy):
    index = place.open(prefer="rank:desc", match=match)
    index.add(copy("first", 2))
    index.add(copy("worse", "1", edit=1))
    (group,) = set(groups(place).values())
    verdicts = index.ingest([copy("better", "10", edit=2), copy("equal", 10, edit=2)], policy)
    assert [(v.status, v.skipped) for v in verdicts] == [
        ("unique", False),
        ("duplicate", policy == "skip"),
    ]
    assert set(keeper_of(place.documents()).items()) - {("equal", "better")} == {
        ("first", "better"),
        ("worse", "better"),
        ("better", None),
    }
    before = place.versions()
    assert index.add(copy("first", 2)).duplicate_of == "better"
    index.repair()
    assert (place.versions(), set(groups(place).values())) == (before, {group})


@pytest.mark.parametrize(
    ("prefer", "keeper"), [("at", "early"), ("at:desc", "late"), ("longest", "long")]
)
def test_what_is_preferred(place, prefer, keeper):
    documents = [
        {"id": "undated", "text": story(2)},
        {"id": "late", "text": story(2), "at": "2026-03-01T09:00:00+01:00"},
        {"id": "long", "text": repost(2)},
        {"id": "early", "text": story(2), "at": "2026-03-01T10:00:00+08:00"},
    ]
    verdicts = brief(place.open(prefer=prefer).ingest(documents))
    assert [id for id, status, _ in verdicts if status == "unique"] == [keeper]
    assert set(keeper_of(place.documents()).values()) == {None, keeper}


@pytest.mark.parametrize("prefer", ["rank", "rank:desc"])
def test_a_blank_or_a_word_never_beats_a_number(place, prefer):
    list(place.open(prefer=prefer).ingest([copy("a", "9"), copy("b", " "), copy("c", "n/a")]))
    assert keeper_of(place.documents()) == {"a": None, "b": "a", "c": "a"}


def test_a_preferred_field_that_nothing_has_is_pointed_out(place):
    with pytest.warns(SimhashWarning, match="'rnak'.*--prefer"):
        list(place.open(prefer="rnak").ingest([copy("a", 1), copy("b", 2)]))


def notices():
    """Two companies' dividend notices from one template."""
    examples = Path(__file__).parents[2] / "examples/stories.jsonl"
    found = map(json.loads, examples.read_text(encoding="utf-8").splitlines())
    return [record["text"] for record in found if "dividend" in record["text"].lower()]


@pytest.mark.parametrize("batch_size", [1, 100])
def test_another_report_from_a_template_joins_no_story_through_its_duplicates(place, batch_size):
    one, other = notices()
    index = place.open(match="story", prefer="longest")
    list(index.ingest(records(a=one, twin=one, x=story(4)), batch_size=batch_size))
    assert keeper_of(place.documents()) == {"a": None, "twin": "a", "x": None}
    index.overrides.merge("x", "a")
    assert index.add({"id": "other", "text": other}).status == "unique"
    assert len(set(groups(place).values())) == 2


def test_a_cut_copy_of_a_merged_document_follows_it(place):
    index = place.open(match="story")
    list(index.ingest(records(a=story(4), b=story(2, words=400))))
    index.overrides.merge("a", "b")
    assert index.add({"id": "cut", "text": story(2, words=70)}).duplicate_of == "a"


@pytest.mark.parametrize(
    ("match", "edit"),
    [("story", lambda text: text[: len(text) * 2 // 3]), ("similar", "7 {}".format)],
)
def test_prune_reads_the_keeper_of_a_large_story_as_it_is_now(place, monkeypatch, match, edit):
    monkeypatch.setattr("es_simhash.core.groups.RELINKED_UP_TO", 1)
    index, text = place.open(match=match, prefer="longest"), story(2, words=150)
    list(index.ingest(records(k=text, a=text, b=text)))
    monkeypatch.setattr("es_simhash.pipeline.reconcile.plan", lambda *_: Plan())  # as if cut off
    index.add({"id": "k", "text": edit(text)})
    assert keeper_of(place.documents()) == {"k": None, "a": "k", "b": "k"}
    summary = index.prune()
    assert (summary.deleted, summary.near_copies) == (1, 1)


def test_updating_a_keepers_other_fields_writes_only_the_keeper(place):
    index = place.open(prefer="rank:desc")
    list(index.ingest([copy("a", 2), copy("b", 1, edit=1)]))
    before = place.versions()
    index.add(copy("a", 3))
    assert place.versions()["b"] == before["b"]


def test_members_that_do_not_match_the_new_keeper_are_judged_again(place):
    index = place.open(prefer="rank:desc", match="similar")
    list(index.ingest(records(middle=excerpt(1, 7), left=excerpt(1, 0))))
    group = groups(place)["middle"]
    index.add({"id": "right", "text": excerpt(1, 14), "rank": 1})
    assert keeper_of(place.documents()) == {"right": None, "middle": "right", "left": None}
    assert groups(place)["right"] == group != groups(place)["left"]
    assert_groups_are_true(place.documents())


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_groups_stay_true_through_many_takeovers(place, batch_size):
    documents = tangle(batch_size, count=14 if batch_size == 1 else 40)
    list(place.open(prefer="n:desc", match="similar").ingest(documents, batch_size=batch_size))
    assert_groups_are_true(place.documents())


@RULES
def test_a_takeover_in_a_large_story_writes_two_documents(place, monkeypatch, tmp_path, match):
    monkeypatch.setattr("es_simhash.core.groups.RELINKED_UP_TO", 3)
    index = place.open(prefer="rank:desc", match=match)
    list(index.ingest(copy(f"c{n}", 1) for n in range(8)))
    before = place.versions()
    index.add(copy("best", 2))
    assert {id for id, now in place.versions().items() if before.get(id) != now} == {"c0", "best"}
    assert index.status().orphans == 0
    assert index.prune(confirm=True, backup=tmp_path / "backup").deleted == 8
    assert set(place.documents()) == {"best"}


def test_backfill_and_repair_prefer_too_and_an_old_index_can_adopt_it(place):
    list(place.open().ingest([copy("a", 1), copy("b", 2, edit=1)]))
    before = groups(place)
    with pytest.raises(UsageError, match="--change-settings"):
        place.open(prefer="rank:desc").backfill()
    place.open(prefer="rank:desc").backfill(change_settings=True)
    assert (keeper_of(place.documents()), groups(place)) == ({"a": "b", "b": None}, before)

    place.put(by_id([copy("c", 3, edit=2)]))
    place.open().backfill()
    assert keeper_of(place.documents()) == {"a": "c", "b": "c", "c": None}
    place.edit("a", rank=4)
    place.open().repair()
    assert keeper_of(place.documents()) == {"a": None, "b": "a", "c": "a"}
    assert set(groups(place).values()) == set(before.values())


def test_a_keeper_that_was_written_again_without_marks_keeps_the_group(place):
    index = place.open(prefer="rank:desc")
    list(index.ingest([copy("a", 1), copy("b", 2, edit=1)]))
    before = groups(place)
    place.put(by_id([copy("b", 2, edit=1)]))
    index.backfill()
    assert (keeper_of(place.documents()), groups(place)) == ({"a": "b", "b": None}, before)


@pytest.mark.faults
@pytest.mark.parametrize("bulks_done", [1, 2])
def test_a_takeover_that_is_cut_off_leaves_a_keeper(created, proxy, proxied, bulks_done):
    list(created.open(prefer="rank:desc").ingest([copy("a", 1), copy("b", 1, edit=1)]))
    proxy.on("_bulk", nth=bulks_done + 1, times=None).fail(403)
    with pytest.raises(StoreError):
        proxied().add(copy("c", 2, edit=2))
    assert keeper_of(created.documents())["a"] is None
    created.open().repair()
    assert keeper_of(created.documents()) == {"a": "c", "b": "c", "c": None}
    assert len(set(groups(created).values())) == 1


def test_changing_only_the_order_judges_all_anew(place):
    list(place.open().ingest([copy("a", 1), copy("b", 2, edit=1)]))
    assert place.open().backfill(change_settings=True, order_by="rank:desc").total == 2
    assert keeper_of(place.documents()) == {"a": "b", "b": None}


def test_repair_carries_a_group_on(place):
    index = place.open()
    list(index.ingest([copy("a", 1), copy("b", 1, edit=1), copy("c", 1, edit=2)]))
    group = groups(place)["a"]
    place.delete("a")
    index.repair()
    assert groups(place) == {"b": group, "c": group}


def aged(place, match="similar"):
    """Three indices behind an alias: a keeper in the first, and its copies in the second."""
    place.create_rolling()
    index = place.open(match=match)
    index.add(copy("keeper", 1))
    second = place.roll_over()
    list(index.ingest([copy("b", 1, edit=1), copy("c", 1, edit=2)]))
    place.roll_over()
    return second, groups(place)["keeper"]


@RULES
@pytest.mark.parametrize("edit", [None, 3])
def test_after_retention_the_next_copy_joins_the_survivors(server_place, match, edit):
    _, group = aged(server_place, match)
    server_place.server.request("DELETE", f"{server_place.name}-000001")
    assert server_place.open().add(copy("next", 1, edit)).duplicate_of == "b"
    assert keeper_of(server_place.documents()) == {"b": None, "c": "b", "next": "b"}
    assert set(groups(server_place).values()) == {group}


def test_among_read_only_survivors_the_next_copy_keeps_their_story(server_place):
    second, group = aged(server_place)
    server_place.server.request("DELETE", f"{server_place.name}-000001")
    server_place.server.request("PUT", f"{second}/_settings", {"index.blocks.write": True})
    assert server_place.open().add(copy("next", 1, edit=3)).status == "unique"
    assert set(groups(server_place).values()) == {group}
    assert server_place.open().status().orphans == 0


def test_repair_leaves_a_read_only_index_alone_and_its_keepers_stand(server_place):
    aged(server_place)
    first = f"{server_place.name}-000001"
    server_place.server.request("PUT", f"{first}/_settings", {"index.blocks.write": True})
    rival = server_place.documents()["keeper"] | {"id": "rival", "rank": 0}
    server_place.put({"rival": rival})
    assert server_place.open().repair(order_by="rank").rival_keepers == 1
    assert set(keeper_of(server_place.documents()).values()) == {None, "keeper"}
