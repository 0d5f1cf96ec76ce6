"""Every later release must open these samples of the story rule whole. Never redo one."""

import json
import shutil
from pathlib import Path

import pytest

from es_simhash import UnsuitableIndexError
from es_simhash.core.settings import Settings
from tests.stores import FilePlace
from tests.story.articles import FERRY

HERE = Path(__file__).parent
SAMPLE = json.loads((HERE / "format-2-story.json").read_text(encoding="utf-8"))


def check_opens_whole(place):
    stored = SAMPLE["documents"]
    records = [{k: v for k, v in source.items() if k != "simhash"} for source in stored.values()]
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


def test_a_file(tmp_path):
    check_opens_whole(FilePlace(shutil.copy(HERE / "format-2-story.db", tmp_path)))


@pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")
def test_an_index(server_place):
    server_place.server.request("PUT", server_place.name, {"mappings": SAMPLE["mappings"]})
    server_place.put(SAMPLE["documents"])
    check_opens_whole(server_place)


@pytest.mark.parametrize("change", [{"match": "story-2"}, {"match_probe": "0" * 16}])
def test_another_version_of_the_rule_is_refused(change):
    stored = SAMPLE["mappings"]["_meta"]["es_simhash"]["simhash"]
    assert Settings.from_stored(stored).to_stored() == stored
    with pytest.raises(UnsuitableIndexError, match="a version of the rule"):
        Settings.from_stored(stored | change)
