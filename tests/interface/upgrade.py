"""What a release stored, this version opens and continues. `.ci/run upgrade` runs this file.

The release writes two indices alike. It goes on with one and this version with the other, and the
two must agree. `ES_SIMHASH_TEST_FORMAT_1` and `ES_SIMHASH_TEST_FORMAT_2` are the paths of the
`es-simhash` commands of the releases that brought those formats.
"""

import json
import os
import subprocess
from functools import partial

import pytest

from tests.command import run, write_lines
from tests.jobs.model import tangle
from tests.servers import server_names
from tests.stores import FilePlace, ServerPlace
from tests.texts import repost, story

RECORDS = [
    record | {"site": "ab"[n % 3 == 0], "day": f"2026-03-{1 + n // 8:02}"}
    for n, record in enumerate(
        [
            *tangle(1, count=60),
            *({"id": f"f{n}", "text": f"{story(8)} {n % 2}"} for n in range(4)),
            *(record | {"id": f"e{record['n']}"} for record in tangle(2, count=40)),
            *({"id": f"g{n}", "text": f"{repost(8)} {n % 3}"} for n in range(4)),
        ]
    )
]
EARLIER, LATER = RECORDS[:64], RECORDS[64:]


def released(format, place, *arguments):
    program = os.environ[f"ES_SIMHASH_TEST_FORMAT_{format}"]
    command = [program, *arguments, *place.arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def present(place, *arguments):
    return run(*arguments, *place.arguments, "--json").lines


def as_released(new, old):
    """`new` without the keys that `old` lacks, since a later version may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_released(new[key], old[key]) for key in new.keys() & old.keys()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_released, new, old))
    return new


def assert_same_documents(old, new):
    expected, found = old.documents(), new.documents()
    assert found.keys() == expected.keys()
    for id, document in expected.items():
        if not document["text"]:
            del document["simhash"]["group"]  # it is made from the index's name
        assert as_released(found[id], document) == document


@pytest.fixture(params=["embedded", *server_names()])
def twins(request, tmp_path, server_named, index_name):
    if request.param == "embedded":
        return FilePlace(tmp_path / "old.db"), FilePlace(tmp_path / "new.db")
    server = server_named(request.param)
    return ServerPlace(server, f"{index_name}-old"), ServerPlace(server, f"{index_name}-new")


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        (1, ""),
        (1, "--same-figures --scope site --time-field day --within 3d"),
        (1, "--recipe classic --max-distance 3"),
        (2, ""),
    ],
)
def test_an_ingest_goes_on(twins, format, settings, tmp_path):
    (old, new), release = twins, partial(released, format)
    earlier = write_lines(tmp_path / "earlier.jsonl", EARLIER)
    for place in twins:
        stored = release(place, "ingest", earlier, *settings.split())

    # Only duplicates are replaced here, since a release leaves a replaced keeper's copies hidden.
    copies = [verdict["id"] for verdict in stored if verdict["duplicate_of"]]
    edits = [record | {"id": id} for record, id in zip(LATER[:10], copies, strict=False)]
    later = write_lines(tmp_path / "later.jsonl", [*EARLIER[:10], *edits, *LATER[10:]])
    expected = release(old, "ingest", later)
    assert {"unique", "duplicate"} <= {verdict["status"] for verdict in expected}
    assert as_released(present(new, "ingest", later), expected) == expected
    assert_same_documents(old, new)

    expected = [(match["id"], match["distance"]) for match in release(old, "find", story(2))]
    assert len(expected) > 1
    # The release too, since writers are upgraded one at a time.
    for version in (present, release):
        assert [(m["id"], m["distance"]) for m in version(new, "find", story(2))] == expected


@pytest.mark.parametrize("format", [1, 2])
def test_a_copy_takes_over_from_a_replaced_keeper(twins, format, tmp_path):
    place = twins[1]
    earlier = write_lines(tmp_path / "earlier.jsonl", [copy_of(500, rank) for rank in (1, 2, 3)])
    released(format, place, "ingest", earlier)
    group = standing(place)["500-1"]["simhash"]["group"]

    another = write_lines(tmp_path / "later.jsonl", [copy_of(501, 1) | {"id": "500-1"}])
    present(place, "ingest", another)
    marks = {id: document["simhash"] for id, document in standing(place).items()}
    assert {id: its["duplicate_of"] for id, its in marks.items() if its["group"] == group} == {
        "500-2": None,
        "500-3": "500-2",
    }


@pytest.mark.parametrize("format", [1, 2])
def test_a_backfill_goes_on_and_a_prune_is_undone(twins, format, tmp_path):
    (old, new), release = twins, partial(released, format)
    first = write_lines(tmp_path / "first.jsonl", RECORDS[:1])
    half = json.dumps({"range": {"n": {"lt": 30}}})
    for place in twins:
        release(place, "ingest", first)
        place.put({record["id"]: record for record in RECORDS[1:60]})
        release(place, "backfill", "--order-by", "n", "--query", half)

    expected = release(old, "backfill", "--order-by", "n")
    assert len(expected) == 30
    assert as_released(present(new, "backfill", "--order-by", "n"), expected) == expected
    assert_same_documents(old, new)

    backup = tmp_path / "backup.jsonl"
    (pruned,) = release(new, "prune", "--confirm", "--backup", backup)
    assert len(new.documents()) == 60 - pruned["deleted"] < 60
    present(new, "restore", backup)
    assert_same_documents(old, new)
    assert present(new, "repair") == []


def copy_of(seed, rank):
    return {"id": f"{seed}-{rank}", "text": story(seed), "rank": rank}


def standing(place):
    """The verdicts and the user's fields. A later story rule may store other keys beside them."""
    verdict = ("group", "duplicate", "duplicate_of", "merged")
    return {
        id: document | {"simhash": {mark: document["simhash"].get(mark) for mark in verdict}}
        for id, document in place.documents().items()
        if document["text"]
    }


def keepers(verdicts):
    return {verdict["id"]: verdict.get("duplicate_of") for verdict in verdicts}


def test_the_verdicts_of_the_story_rule_stand(twins, tmp_path):
    """A later rule may judge near copies differently, so only plain copies are new here."""
    place = twins[1]
    earlier = write_lines(tmp_path / "earlier.jsonl", [*EARLIER, copy_of(500, 1), copy_of(501, 1)])
    released(2, place, "ingest", earlier, "--match", "story")
    before = standing(place)
    assert sum(document["simhash"]["duplicate"] for document in before.values()) > 10

    later = write_lines(tmp_path / "later.jsonl", [copy_of(seed, 2) for seed in (500, 501, 502)])
    verdicts = present(place, "ingest", later)
    assert keepers(verdicts) == {"500-2": "500-1", "501-2": "501-1", "502-2": None}
    assert {match["id"] for match in present(place, "find", story(501))} == {"501-1", "501-2"}
    after = standing(place)
    assert {id: after[id] for id in before} == before

    # The release has other weights, so it must no longer write beside this version.
    newer = write_lines(tmp_path / "newer.jsonl", [copy_of(502, 3)])
    with pytest.raises(AssertionError, match=r"in format 3.*upgrade es-simhash"):
        released(2, place, "ingest", newer)
    assert standing(place) == after


@pytest.mark.parametrize("rule", ["", "--match story"])
def test_a_preference_overrides_and_a_backup_go_on(twins, rule, tmp_path):
    (old, new), release = twins, partial(released, 2)
    apart = {"id": "apart", "text": repost(500), "rank": 0}
    records = [*(copy_of(seed, rank) for seed in range(500, 505) for rank in (1, 3, 2)), apart]
    earlier = write_lines(tmp_path / "earlier.jsonl", records)
    decisions = [
        {"action": "separate", "ids": ["500-3", "apart"]},
        {"action": "merge", "ids": ["501-3", "502-3"]},
        {"action": "promote", "ids": ["503-1"], "note": "the original"},
    ]
    for place in twins:
        release(place, "ingest", earlier, "--prefer", "rank:desc", *rule.split())
        release(place, "overrides", "apply", write_lines(tmp_path / "edits.jsonl", decisions))
    listed = release(new, "overrides", "list")
    backup = tmp_path / "backup.jsonl"
    release(new, "prune", "--confirm", "--backup", backup)
    assert len(new.documents()) < len(records)

    present(new, "restore", backup)
    assert standing(new) == standing(old)
    assert len(listed) == len(decisions)
    assert as_released(present(new, "overrides", "list"), listed) == listed

    arrivals = [apart | {"rank": 9}, copy_of(502, 0), copy_of(503, 9), copy_of(504, 9)]
    later = write_lines(tmp_path / "later.jsonl", arrivals)
    expected = {"apart": None, "502-0": "501-3", "503-9": "503-1", "504-9": None}
    assert keepers(present(new, "ingest", later)) == keepers(release(old, "ingest", later))
    assert {id: standing(new)[id]["simhash"]["duplicate_of"] for id in expected} == expected
    assert standing(new) == standing(old)

    (merge,) = [decision["id"] for decision in listed if decision["action"] == "merge"]
    release(old, "overrides", "undo", merge)
    present(new, "overrides", "undo", merge)
    present(new, "repair")
    assert standing(new) == standing(old)
