"""Making groups true again, and searching by group."""

import pytest

from es_simhash import UnsuitableIndexError, index_fields
from tests.jobs.model import assert_groups_are_true, by_id, keeper_of, pairs, records, tangle
from tests.stores import FilePlace
from tests.texts import excerpt, repost, story


def counts(summary):
    return summary.edited, summary.rival_keepers, summary.orphans


def test_true_groups_are_left_alone(place):
    index = place.open(match="similar")
    list(index.ingest(tangle(1, count=30)))
    before = place.versions()
    assert counts(index.repair()) == (0, 0, 0)
    assert place.versions() == before


def test_after_two_writers_raced(place, tmp_path):
    documents = tangle(2, count=40)
    unseen = FilePlace(tmp_path / "unseen.db")
    list(unseen.open(match="similar").ingest(documents[1::2]))
    list(place.open(match="similar").ingest(documents[::2]))
    place.put(unseen.documents())
    assert place.open(match="similar").repair(order_by="n").rival_keepers > 0
    assert_groups_are_true(place.documents())


def test_of_two_rival_keepers_the_first_stands(place, tmp_path):
    late = {"id": "late", "text": story(1), "n": 2}
    unseen = FilePlace(tmp_path / "unseen.db")
    list(unseen.open().ingest([{"id": "other", "text": repost(1), "n": 1}]))
    list(place.open().ingest([late, late | {"id": "copy"}]))
    place.put(unseen.documents())
    assert counts(place.open().repair(order_by="n")) == (0, 1, 1)
    assert keeper_of(place.documents()) == {"other": None, "late": "other", "copy": "other"}


@pytest.mark.parametrize(("damage", "found"), [("delete", (0, 0, 2)), ("edit", (1, 0, 2))])
def test_after_a_keeper_was_deleted_or_edited(place, damage, found):
    index = place.open()
    list(index.ingest(records(a=story(1), b=repost(1), c=repost(1, 2))))
    place.delete("a") if damage == "delete" else place.edit("a", text=story(2))
    assert counts(index.repair(order_by="id")) == found
    assert keeper_of(place.documents()).items() >= {"b": None, "c": "b"}.items()
    assert_groups_are_true(place.documents())


def test_a_keeper_that_was_written_again_without_marks_keeps_its_duplicates(place):
    index = place.open()
    list(index.ingest(records(a=story(1), b=repost(1))))
    place.put(by_id(records(a=story(1))))
    assert index.repair().judged.total == 1
    assert keeper_of(place.documents()) == {"a": None, "b": "a"}


def test_no_chain_is_left_when_a_keeper_from_index_fields_proves_a_duplicate(place):
    index, middle = place.open(match="similar"), excerpt(1, 7)
    list(index.ingest(records(a=excerpt(1, 0))))
    place.put({"b": {"text": middle, **index_fields(middle)}})
    assert [verdict.duplicate_of for verdict in index.ingest(records(c=excerpt(1, 14)))] == ["b"]
    index.repair()
    assert keeper_of(place.documents()) == {"a": None, "b": "a", "c": None}


def test_collapse_gives_one_hit_a_story_once_every_document_has_a_group(created):
    index = created.open()
    list(index.ingest(pairs(2)[0]))
    created.put({"x": {"text": ""}, "y": {"text": ""}})
    with pytest.raises(UnsuitableIndexError, match="2 documents have no group"):
        index.collapse()

    def stories(**options):
        reply = created.server.request("POST", f"{created.name}/_search", index.collapse(**options))
        groups = (hit["inner_hits"]["copies"]["hits"]["hits"] for hit in reply["hits"]["hits"])
        return sorted(sorted(copy["_id"] for copy in group) for group in groups)

    assert stories(allow_ungrouped=True) == [["r0", "s0"], ["r1", "s1"], ["x", "y"]]
    index.backfill()
    assert stories() == [["r0", "s0"], ["r1", "s1"], ["x"], ["y"]]
