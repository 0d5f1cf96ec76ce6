from dataclasses import astuple
from datetime import datetime, timezone

import pytest

from es_simhash import InputError, SimhashWarning, UsageError
from tests.command import run
from tests.inspection.samples import STORIES, fill
from tests.stores import FilePlace
from tests.texts import repost, story

FIELDS = {"source_field": "site.name", "time_field": "at"}
OPTIONS = ["--source-field", "source", "--time-field", "published"]


def published(id, text, site, at):
    return {"id": id, "text": text, "site": {"name": site}, "at": at}


# In the order of indexing, so the keeper of story 0 is not its earliest document.
DOCUMENTS = [
    published("0-late", story(0), "echo", "2026-03-01T12:00:00Z"),
    published("0-early", story(0), "wire", "2026-03-01T17:00:00+08:00"),
    published("0-edited", repost(0), "blog", "2026-03-01T09:30:00Z"),
    published("1-first", story(1), "wire", "2026-03-02T09:00:00Z"),
    published("1-again", story(1), "wire", "2026-03-02T09:00:10Z"),
    published("1-echo", story(1), "echo", "2026-03-02T10:00:00Z"),
    published("2-keeper", story(2), "blog", "2026-03-03T00:00:00Z"),
    published("2-also", story(2), "echo", "2026-03-03T00:00:00Z"),
    published("3-alone", story(3), "echo", "2026-03-04T00:00:00Z"),
    published("4-alone", story(4), None, "2026-03-04T00:00:00Z"),
]


@pytest.fixture
def file(tmp_path):
    return FilePlace(tmp_path / "index.db")


def test_a_timeline_goes_by_time_and_not_by_keeper(place):
    fill(place, DOCUMENTS)
    with place.open() as index:
        early, edited, late = found = index.timeline("0-late", **FIELDS)
        assert index.timeline("0-edited", **FIELDS) == index.timeline(late.group, **FIELDS) == found
        assert [one.id for one in index.timeline("3-alone", time_field="at")] == ["3-alone"]
        for unknown in ("nobody", ""):
            with pytest.raises(UsageError, match="no document or group"):
                index.timeline(unknown, **FIELDS)
    assert [(one.id, one.source, one.lag, one.is_keeper) for one in found] == [
        ("0-early", "wire", 0, False),
        ("0-edited", "blog", 1800, False),
        ("0-late", "echo", 10_800, True),
    ]
    assert early.time == datetime(2026, 3, 1, 9, tzinfo=timezone.utc)
    assert (late.similarity, late.added, late.removed, late.differences) == (1, 0, 0, ())
    addition = repost(0).removeprefix(story(0)).strip()
    assert [(one.a, one.b) for one in edited.differences] == [("", addition)]
    assert (edited.added, edited.removed) == (len(addition), 0)
    assert 0.8 < edited.similarity < 1


def test_sources_lead_and_follow(place):
    fill(place, DOCUMENTS)
    place.put({"new": {"text": story(0), "site": {"name": "blog"}, "at": "2020-01-01T00:00:00Z"}})
    with place.open() as index:
        with pytest.warns(SimhashWarning, match="1 documents have no verdict"):
            found = index.sources(**FIELDS)
        with pytest.raises(UsageError, match="has no verdict yet"):
            index.timeline("new", **FIELDS)
        recent = index.sources(**FIELDS, query={"range": {"at": {"gte": "2026-03-03T00:00:00Z"}}})
    assert list(map(astuple, found)) == [
        ("wire", 3, 2, 1, 10, None, 0),
        ("blog", 3, 1, 1, 1800, "wire", 1),
        ("echo", 4, 0, 3, 3600, "wire", 2),
        (None, 1, 0, 0, None, None, 0),
    ]
    assert [(one.source, one.first) for one in recent] == [("blog", 1), ("echo", 0), (None, 0)]


def test_an_editors_decision_counts(file):
    fill(file, DOCUMENTS)
    with file.open() as index:
        index.overrides.merge("2-keeper", "3-alone")
        found = index.timeline("3-alone", **FIELDS)
    assert {one.id for one in found} == {"2-keeper", "2-also", "3-alone"}


def test_undated_documents_are_neither_first_nor_later(file):
    times = {"none": None, "junk": "n/a", "late": 1_800_000_060, "early": 1_800_000_000}
    fill(file, [published(id, story(0), id, at) for id, at in times.items()])
    with file.open() as index, pytest.warns(SimhashWarning, match="2 documents have no time"):
        found, sources = index.timeline("junk", **FIELDS), index.sources(**FIELDS)
    assert [(one.id, one.lag) for one in found] == [
        ("early", 0),
        ("late", 60),
        ("none", None),
        ("junk", None),
    ]
    counted = {one.source: (one.first, one.reposts) for one in sources}
    assert counted == {"early": (1, 0), "late": (0, 1), "none": (0, 0), "junk": (0, 0)}


def test_a_date_that_reads_two_ways_is_not_guessed(file):
    times = {"a": "01/02/2026", "b": "02/01/2026", "c": "2026-06-01"}
    fill(file, [published(id, story(0), id, at) for id, at in times.items()])
    with file.open() as index:
        with pytest.raises(InputError, match="give --date-order"):
            index.sources(**FIELDS)
        assert index.timeline("a", **FIELDS, date_order="dmy")[0].id == "b"
        assert index.timeline("a", **FIELDS, date_order="mdy")[0].id == "a"


def test_the_stored_time_field_is_the_default(file):
    fill(file, DOCUMENTS, time_field="at", within="3d")
    with file.open() as index:
        assert index.timeline("0-late")[0].id == "0-early"


def test_missing_and_mistyped_fields(file):
    fill(file, DOCUMENTS)
    with file.open() as index:
        with pytest.raises(UsageError, match="with --time-field"):
            index.timeline("0-late")
        with pytest.raises(UsageError, match="with --source-field"):
            index.sources(time_field="at")
        with pytest.raises(UsageError, match="no time was found in 'when'"):
            index.sources(source_field="site.name", time_field="when")
        with pytest.warns(SimhashWarning, match="no source was found in 'cite'"):
            index.sources(source_field="cite", time_field="at")


def test_the_commands(file):
    fill(file, STORIES, match="story")
    lines = run("timeline", "bridge-cut", *OPTIONS, *file.arguments, "--json").lines
    assert [[line[key] for key in ("id", "source", "time", "lag")] for line in lines] == [
        ["bridge", "Valley Post", "2026-03-03T09:00:00Z", 0],
        ["bridge-copy", "County Wire", "2026-03-03T09:40:00Z", 2400],
        ["bridge-cut", "Morning Brief", "2026-03-03T11:15:00Z", 8100],
    ]
    shown = run("timeline", "bridge", *OPTIONS, *file.arguments, "--show", "title").out
    assert "2026-03-03 09:40 UTC  +40 min  bridge-copy  County Wire\n    title: Ten-week" in shown
    assert "+ MILLBROOK (County Wire)" in shown

    first = run("sources", *OPTIONS, *file.arguments, "--json").lines[0]
    assert (
        first.items() >= {"source": "Valley Post", "documents": 1, "first": 1, "reposts": 0}.items()
    )
    result = run("sources", *OPTIONS, *file.arguments)
    assert "40 min  County Wire  follows Valley Post (1)" in result.out
    assert "first in this index" in result.err
