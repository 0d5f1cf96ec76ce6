"""What the release stored, this version opens and continues. `.ci/run upgrade` runs this file.

The release writes two indices alike. It goes on with one and this version with the other, and the
two must agree. `ES_SIMHASH_TEST_RELEASE` is the path of the release's `es-simhash` command.
"""

import json
import os
import subprocess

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
            *tangle(2, count=40, ids=90),
            *({"id": f"g{n}", "text": f"{repost(8)} {n % 3}"} for n in range(4)),
        ]
    )
]
EARLIER, LATER = RECORDS[:64], RECORDS[64:]


def release(place, *arguments):
    command = [os.environ["ES_SIMHASH_TEST_RELEASE"], *arguments, *place.arguments, "--json"]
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
    "settings",
    [
        "",
        "--same-figures --scope site --time-field day --within 3d",
        "--recipe classic --max-distance 3",
    ],
)
def test_an_ingest_goes_on(twins, settings, tmp_path):
    old, new = twins
    earlier = write_lines(tmp_path / "earlier.jsonl", EARLIER)
    later = write_lines(tmp_path / "later.jsonl", LATER)
    for place in twins:
        release(place, "ingest", earlier, *settings.split())

    expected = release(old, "ingest", later)
    assert {"unique", "duplicate"} <= {verdict["status"] for verdict in expected}
    assert as_released(present(new, "ingest", later), expected) == expected
    assert_same_documents(old, new)

    expected = [(match["id"], match["distance"]) for match in release(old, "find", story(2))]
    assert len(expected) > 1
    # The release too, since writers are upgraded one at a time.
    for version in (present, release):
        assert [(m["id"], m["distance"]) for m in version(new, "find", story(2))] == expected


def test_a_backfill_goes_on_and_a_prune_is_undone(twins, tmp_path):
    old, new = twins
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
