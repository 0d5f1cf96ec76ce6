"""Every later release must open these samples whole. Add one for a new format; never redo one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from es_simhash import UnsuitableIndexError
from es_simhash.core.settings import Settings
from es_simhash.core.story.signatures import story_checksum
from tests.story.articles import FERRY

HERE = Path(__file__).parent

pytestmark = pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")


def read_sample(name):
    return json.loads((HERE / f"{name}.json").read_text(encoding="utf-8"))


def load(place, name):
    """Put the sample in its place as it was stored. Returns its documents and their records."""
    sample = read_sample(name)
    if place.is_server:
        request = place.server.request
        request("PUT", f"{place.name}/_mapping", sample["mappings"])
        place.put(sample["documents"])
        for id, decision in sample.get("overrides", {}).items():
            request("PUT", "es-simhash-overrides", sample["overrides_index"], ok=(400,))
            request("PUT", f"es-simhash-overrides/_doc/{id}", decision, refresh=True)
    else:
        shutil.copy(HERE / f"{name}.db", place.name)
    stored = place.documents()
    assert without_nulls(stored) == without_nulls(sample["documents"])
    sources = sample["documents"].values()
    return stored, [{k: v for k, v in source.items() if k != "simhash"} for source in sources]


def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}


def test_format_1(place):
    stored, records = load(place, "format-1")
    with place.open() as index:
        assert (index.settings.recipe, index.settings.within) == ("shingles-1", "3d")
        for plan in ("bands", "blocks"):
            matches = index.find(stored["metro"]["text"], plan=plan)
            assert [match.id for match in matches] == ["metro", "metro-traditional", "metro-repost"]
        assert len(index.find(stored["metro"]["text"], max_distance=11)) == 3
        assert index.repair().judged.total == 0
        assert sum(verdict.status == "duplicate" for verdict in index.ingest(records)) == 4
        assert place.documents() == stored

        (verdict,) = index.ingest([records[0] | {"id": "new"}])
        assert (verdict.duplicate_of, verdict.distance, verdict.similarity) == ("metro", 0, 1)
        assert verdict.figures_differ is False


def test_format_2_with_the_story_rule(place):
    stored, records = load(place, "format-2-story")
    with place.open() as index:
        assert (index.settings.match, index.settings.within) == ("story", "3d")
        found = index.find(" ".join(FERRY[:4]))
        assert {match.id for match in found} == {"ferry", "ferry-cut", "ferry-update"}
        assert index.repair().judged.total == 0
        relations = [verdict.relation for verdict in index.ingest(records)]
        assert relations == [None, "shorter", "longer", None, "copy", None, None]
        assert place.documents() == stored

        verdict = index.add(records[0] | {"id": "new", "text": " ".join(FERRY[:4])})
        assert (verdict.duplicate_of, verdict.relation) == ("ferry", "shorter")

        index.overrides.promote("acme")  # with an override, even a single index seeks survivors
        place.delete("library")
        cut = records[0] | {"id": "cut", "text": stored["library"]["text"][:100]}
        assert index.add(cut).duplicate_of == "library-again"


def stored_settings(place):
    if not place.is_server:
        with closing(sqlite3.connect(place.name)) as database:
            return json.loads(database.execute("SELECT json FROM settings").fetchone()[0])
    (index,) = place.server.request("GET", f"{place.name}/_mapping").values()
    return index["mappings"]["_meta"]["es_simhash"]["simhash"]


def test_the_first_write_moves_the_story_rule_to_format_3_and_keeps_the_verdicts(place):
    stored, records = load(place, "format-2-story")
    before = stored_settings(place)
    with place.open() as index:
        assert index.find(stored["ferry"]["text"])
        assert stored_settings(place) == before
        index.add(records[0] | {"id": "new"})
        # The releases with the old weights read formats 1 and 2, and refuse any other.
        assert stored_settings(place) == before | {"format": 3, "match_probe": story_checksum()}
        assert index.backfill().total == 0
    assert {id: place.documents()[id] for id in stored} == stored


def test_format_2_with_a_preference_and_overrides(place):
    stored, records = load(place, "format-2-keepers")
    with place.open() as index:
        assert index.settings.prefer == "rank:desc"
        decisions = index.overrides.list()
        assert [(one.action, one.ids, one.note) for one in decisions] == [
            ("separate", ("library", "library-edition"), "two editions"),
            ("merge", ("bakery", "bakery-letter"), None),
            ("promote", ("comet-campus",), "原始来源"),
        ]
        assert index.repair().judged.total == 0
        keepers = [verdict.duplicate_of for verdict in index.ingest(records)]
        assert keepers == ["ferry", None, None, None, None, "bakery", "comet-campus", None]
        assert place.documents() == stored

        better = [
            {"id": f"{id}-wire", "text": stored[id]["text"], "rank": 9} for id in ("ferry", "comet")
        ]
        assert [verdict.duplicate_of for verdict in index.ingest(better)] == [None, "comet-campus"]
        index.overrides.undo(decisions[0].id)
        marks = {id: document["simhash"] for id, document in place.documents().items()}
        assert marks["ferry-wire"]["group"] == stored["ferry"]["simhash"]["group"]
        assert marks["library-edition"]["duplicate_of"] == "library"
        index.uninstall()


@pytest.mark.parametrize("change", [{"match": "story-2"}, {"match_probe": "0" * 16}])
def test_another_version_of_the_story_rule_is_refused(change):
    stored = read_sample("format-2-story")["mappings"]["_meta"]["es_simhash"]["simhash"]
    now = Settings.from_stored(stored).to_stored()
    assert now == stored | {"format": 3, "match_probe": story_checksum()}
    with pytest.raises(UnsuitableIndexError, match="a version of the rule"):
        Settings.from_stored(now | change)
    with pytest.raises(UnsuitableIndexError, match="a version of the rule"):
        Settings.from_stored(stored | change)
