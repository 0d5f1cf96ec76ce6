"""A search follows the settings stored with the index, or says why it cannot."""

import json
import sqlite3
from contextlib import closing

import pytest

from es_simhash import (
    Fingerprint,
    IncompleteSearchError,
    SimhashWarning,
    UnsuitableIndexError,
    UsageError,
    index_fields,
)
from tests.texts import repost, story


def overwrite_settings(place, **changes):
    if place.is_server:
        path = f"{place.name}/_mapping"
        meta = place.server.request("GET", path)[place.name]["mappings"]["_meta"]
        meta["es_simhash"]["simhash"] |= changes
        place.server.request("PUT", path, {"_meta": meta})
    else:
        with closing(sqlite3.connect(place.name)) as database, database:
            statement = "UPDATE settings SET json = json_patch(json, ?)"
            database.execute(statement, [json.dumps(changes)])


def test_they_apply_without_being_repeated(place):
    texts = {"same": story(2), "repost": repost(2), "figures": f"{story(2)} 7"}
    with place.open(fields="body", recipe="words", min_similarity=0.8, same_figures=True) as index:
        list(index.ingest({"id": id, "body": text} for id, text in texts.items()))
    with place.open() as index:
        assert [match.id for match in index.find(id="same")] == ["repost"]
        assert len(index.find(story(2), same_figures=False)) == 3
        assert [match.id for match in index.find(story(2), min_similarity=1)] == ["same"]


def test_a_stored_distance_applies_to_a_bare_fingerprint(place):
    with place.open(max_distance=2) as index:
        index.setup()
        place.put({"two": index_fields(Fingerprint(3)), "three": index_fields(Fingerprint(7))})
        assert [match.id for match in index.find(Fingerprint(0))] == ["two"]


def test_a_conflict_names_both_values(stocked, place):
    for settings, message in [
        ({"recipe": "words"}, 'recipe "shingles-1", but you gave recipe "words-1"'),
        ({"fields": ["body"]}, r'fields \["text"\], but you gave fields \["body"\]'),
        ({"max_distance": 3}, "min_similarity 0.7, but you gave max_distance 3"),
    ]:
        with place.open(**settings) as index, pytest.raises(UsageError, match=message):
            index.find("text")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"probe": "0" * 16}, "has drifted.* but 0000000000000000 "),
        ({"format": 99}, r"format 99, and this release reads formats 1 to \d; upgrade"),
    ],
    ids=["drift", "newer format"],
)
def test_an_index_that_this_installation_would_misread(stocked, place, changes, message):
    overwrite_settings(place, **changes)
    with place.open() as index:
        for job in (lambda: index.find("text"), lambda: list(index.ingest(["text"])), index.setup):
            with pytest.raises(UnsuitableIndexError, match=message):
                job()


def test_documents_of_another_recipe_are_not_silently_missed(stocked, place):
    place.put({"classic": index_fields(story(3), recipe="classic")})
    with pytest.raises(IncompleteSearchError, match=r"recipe classic-1.*--allow-partial"):
        stocked.find(story(3))
    assert {m.id for m in stocked.find(story(3), allow_partial=True)} == {"zh", "zh-repost"}
    place.delete("classic")
    assert len(stocked.find(story(3))) == 2


def test_documents_without_a_fingerprint_get_a_warning(stocked, place):
    place.put({"new": {"text": story(3)}})
    with pytest.warns(SimhashWarning, match="no fingerprint yet.*backfill"):
        assert {match.id for match in stocked.find(id="new")} == {"zh", "zh-repost"}


def test_an_index_without_our_fields_is_not_taken_for_empty(place):
    place.put({"a": {"text": story(3)}})
    with place.open() as index, pytest.raises(UnsuitableIndexError, match="run `backfill`"):
        index.find(story(3))
