"""Every later release must open these samples whole. Add one for a new format; never redo one."""

import json
import shutil
from pathlib import Path

import pytest

from tests.stores import FilePlace

HERE = Path(__file__).parent
SAMPLE = json.loads((HERE / "format-1.json").read_text(encoding="utf-8"))


def check_opens_whole(place):
    stored = SAMPLE["documents"]
    records = [{k: v for k, v in source.items() if k != "simhash"} for source in stored.values()]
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


def test_a_file_of_format_1(tmp_path):
    check_opens_whole(FilePlace(shutil.copy(HERE / "format-1.db", tmp_path)))


@pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")
def test_an_index_of_format_1(server_place):
    server_place.server.request("PUT", server_place.name, {"mappings": SAMPLE["mappings"]})
    server_place.put(SAMPLE["documents"])
    check_opens_whole(server_place)
