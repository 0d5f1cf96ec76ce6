"""The story rule in every job that writes or looks up, on each store."""

import json

import pytest
from elasticsearch import Elasticsearch, helpers

from es_simhash import (
    IncompleteSearchError,
    Index,
    Settings,
    UsageError,
    dedup,
    fingerprint,
    index_fields,
)
from tests.command import run
from tests.stores import FilePlace
from tests.story.articles import FERRY, FERRY_UPDATE, OTHERS, feed

pytestmark = pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")

LIMITS = {"scope": "site", "time_field": "day", "within": "2d"}
TEXTS = {
    "whole": " ".join(FERRY),
    "cut": " ".join(FERRY[:3]),
    "update": " ".join([*FERRY, FERRY_UPDATE]),
    "same": " ".join(FERRY).upper(),
    "other": OTHERS[0],
}
RECORDS = [{"id": id, "text": text, "n": n} for n, (id, text) in enumerate(TEXTS.items())]
LINKS = {
    "whole": (None, None),
    "cut": ("whole", "shorter"),
    "update": ("whole", "longer"),
    "same": ("whole", "copy"),
    "other": (None, None),
}


def stored_links(place):
    marks = {id: source["simhash"] for id, source in place.documents().items()}
    return {id: (m.get("duplicate_of"), m.get("relation")) for id, m in marks.items()}


def ids(matches):
    return sorted(match.id for match in matches)


@pytest.mark.parametrize(
    ("limits", "batch_size"), [({}, 25), (LIMITS, 1000)], ids=["all", "limits"]
)
def test_ingest_gives_the_verdicts_of_dedup(place, limits, batch_size):
    records, verdicts = feed(120, seed=1), []  # seed 0 is that of the next test
    for half in (records[:60], records[60:]):  # the second finds the first only in the store
        with place.open(match="story", **limits) as index:
            verdicts += index.ingest(half, batch_size=batch_size)
    assert verdicts == list(dedup(records, match="story", **limits))
    with place.open() as index:
        versions = place.versions()
        assert list(index.ingest(records)) == verdicts
        assert index.repair().judged.total == 0
        assert place.versions() == versions


def test_a_second_look_joins_copies_that_made_their_own_text_look_common(tmp_path):
    with Index.embedded(tmp_path / "index.db") as index:
        first = {verdict.id: verdict for verdict in index.ingest(feed(120))}
        later = []
        index.repair(on_verdict=later.append)
        assert {v.id: v.duplicate_of for v in later} == {"r089": "r027", "r106": "r063"}
        assert {first[verdict.id].status for verdict in later} == {"unique"}
        assert index.repair().judged.total == 0


def without_takeovers(records, place):
    """Leaves out any that replaces a keeper with copies, which are mended when its batch ends."""
    with place.open(match="story") as index:
        index.setup()
        for record in records:
            named = {d["simhash"].get("duplicate_of") for d in place.documents().values()}
            if record["id"] not in named:
                index.add(record, "skip")
                yield record


def test_rewritten_documents_get_the_same_marks_in_any_batches(tmp_path):
    records = [record | {"id": f"r{n * 7 % 45}"} for n, record in enumerate(feed(120))]
    records = [record for record in records if record["text"] != "?!"]  # its group is random
    records = list(without_takeovers(records, FilePlace(tmp_path / "trial.db")))
    assert len({record["id"] for record in records}) < len(records) - 20
    results = []
    for size in (1, 13, 1000):
        place = FilePlace(tmp_path / f"{size}.db")
        with place.open(match="story") as index:
            results.append(
                (list(index.ingest(records, "skip", batch_size=size)), place.documents())
            )
    assert results[0] == results[1] == results[2]


def test_skip_keeps_what_is_longer(place):
    with place.open(match="story") as index:
        verdicts = [index.add(record, "skip") for record in RECORDS]
    assert [verdict.id for verdict in verdicts if verdict.skipped] == ["cut", "same"]
    assert stored_links(place) == {id: LINKS[id] for id in ("whole", "update", "other")}


def test_the_command_writes_what_is_longer(tmp_path):
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    result = run("dedup", source, "--match", "story", "-o", output, "--json")
    assert {v["id"]: (v["duplicate_of"], v["relation"]) for v in result.lines} == LINKS
    kept = [json.loads(line)["id"] for line in output.read_text().splitlines()]
    assert kept == ["whole", "update", "other"]
    assert "left out 2 duplicates" in result.err


def test_an_index_moves_to_the_rule_and_back(place):
    with place.open(match="similar") as index:
        list(index.ingest(RECORDS))
    before = place.documents()
    with place.open(match="story") as index:
        with pytest.raises(UsageError, match='match "similar", but you gave match "story"'):
            index.find("anything")
        assert (
            index.backfill(change_settings=True, order_by="n", dry_run=True, batch_size=2).duplicate
            == 3
        )
        index.backfill(change_settings=True, order_by="n", batch_size=2)
        assert stored_links(place) == LINKS
        assert ids(index.find(TEXTS["cut"])) == ["cut", "same", "update", "whole"]
    with place.open(match="similar") as index:
        index.backfill(change_settings=True, order_by="n")
    for id, source in place.documents().items():
        assert {k: v for k, v in source["simhash"].items() if v is not None} == before[id][
            "simhash"
        ]


def test_find_gives_the_whole_story(place):
    with place.open(match="story") as index:
        list(index.ingest(RECORDS))
        new_cut = " ".join(FERRY[:4])
        found = {match.id: match.relation for match in index.find(new_cut)}
        assert found == {"whole": "shorter", "cut": None, "update": None, "same": None}
        assert ids(index.find(id="update")) == ["cut", "same", "whole"]
        assert ids(index.find(new_cut, filter={"term": {"n": 2}})) == ["update"]
        many = index.find_many([OTHERS[1], "?", OTHERS[0].lower(), None])
        assert list(map(ids, many)) == [[], [], ["other"], []]
        assert ids(index.find(fingerprint(TEXTS["whole"]), 0)) == ["same", "whole"]
        assert ids(index.find(TEXTS["whole"], min_similarity=0.99)) == ["same", "whole"]


def test_a_story_in_many_scopes_is_not_taken_for_common_text(place):
    copies = [{"id": str(n), "text": TEXTS["whole"], "site": n // 2} for n in range(24)]
    records = [copy | {"day": f"2026-03-{1 + n % 2 * 20:02}"} for n, copy in enumerate(copies)]
    with place.open(match="story", **LIMITS) as index:
        assert {verdict.status for verdict in index.ingest(records)} == {"unique"}
        assert len(index.find(TEXTS["cut"])) == 24
        assert index.find(id="3") == []


def test_find_refuses_while_documents_lack_their_keys(place):
    with place.open(match="story") as index:
        index.setup()
        marks = index_fields(TEXTS["whole"])["simhash"] | {"settings": Settings().stamp}
        place.put({"whole": {"text": TEXTS["whole"], "simhash": marks}})
        with pytest.raises(IncompleteSearchError, match="no verdict under the story rule"):
            index.find(TEXTS["cut"])
        index.backfill()
        assert ids(index.find(TEXTS["cut"])) == ["whole"]


def test_repair_joins_rival_keepers_and_finds_orphans_a_keeper(place):
    with place.open(match="story") as index:
        list(index.ingest([RECORDS[2]]))
        rival = place.documents()
        place.delete("update")
    with place.open() as index:
        list(index.ingest(RECORDS[:2] + RECORDS[3:]))
        place.put(rival)
        assert index.repair(order_by="n").rival_keepers == 1
        assert stored_links(place) == LINKS
        place.delete("whole")
        assert index.repair(order_by="n").orphans == 3
    assert stored_links(place)["update"] == ("cut", "longer")


def test_a_keeper_whose_text_cannot_be_read_is_an_error(place):
    with place.open(match="story") as index:
        list(index.ingest(RECORDS[:1]))
    place.edit("whole", text="")
    with place.open() as index:
        with pytest.raises(IncompleteSearchError, match="run `repair`"):
            list(index.ingest(RECORDS[1:2]))
        index.repair()
        assert index.add(RECORDS[1]).status == "unique"


def test_annotate_reads_keepers_that_are_not_written_yet(client_url, index_name):
    client = Elasticsearch(client_url)
    with Index(client, index_name, match="story") as index:
        actions = list(index.annotate(({"_id": r["id"], **r} for r in RECORDS), batch_size=1))
        marks = {action["_id"]: action["_source"]["simhash"] for action in actions}
        assert {id: (m.get("duplicate_of"), m.get("relation")) for id, m in marks.items()} == LINKS
        helpers.bulk(client, actions, refresh=True)
        assert index.add({"id": "new", "text": " ".join(FERRY[:4])}).duplicate_of == "whole"
