"""Stories mend themselves under default settings. No test here runs `repair`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest

from es_simhash.jobs import follow
from es_simhash.pipeline import races
from tests.jobs.model import assert_groups_are_true, by_id, keeper_of, records, tangle
from tests.jobs.test_overrides import stories
from tests.stores import FilePlace
from tests.texts import repost, story

pytestmark = pytest.mark.slow
RULES = pytest.mark.parametrize("match", ["similar", "story"])


def groups(place):
    return {id: document["simhash"]["group"] for id, document in place.documents().items()}


def keepers(place):
    return {id for id, keeper in keeper_of(place.documents()).items() if keeper is None}


def with_a_word_fixed(text):
    first, _, *rest = text.split()
    return " ".join([first, "mended", *rest])


@RULES
def test_four_writers_of_the_same_stories_leave_one_keeper_each(place, monkeypatch, match):
    monkeypatch.setattr(races, "_ALWAYS_CHECKED", 0)
    place.open(match=match).setup()
    all_have_written = threading.Barrier(4, timeout=60)

    def write(writer):
        documents = [{"id": f"{writer}-{n}", "text": repost(n, writer % 3)} for n in range(10)]
        with place.open() as index:
            verdicts = index.ingest(documents)
            next(verdicts)
            all_have_written.wait()
            list(verdicts)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    assert stories(place) == [[f"{writer}-{n}" for writer in range(4)] for n in range(10)]
    named = keeper_of(place.documents())
    assert len(keepers(place)) == 10
    assert set(named.values()) == {None, *keepers(place)}


def test_a_race_is_mended_at_close_with_the_copies_of_both(created):
    with created.open() as one, created.open() as other:
        for index, name in ((one, "a"), (other, "b")):
            index.add({"id": f"{name}0", "text": story(ord(name))})
        for index, name in ((one, "a"), (other, "b")):
            assert index.add({"id": name, "text": repost(2, ord(name))}).status == "unique"
            index.add({"id": f"{name}-copy", "text": story(2)})
    assert stories(created) == [["a", "a-copy", "b", "b-copy"], ["a0"], ["b0"]]
    assert_groups_are_true(created.documents())


def test_a_writer_that_has_gone_quiet_mends_its_race_too(created, proxy, proxied, monkeypatch):
    monkeypatch.setattr(races, "CHECK_SECONDS", 0.05)
    is_mending = threading.Event()
    proxy.on("_bulk").run(lambda _: list(created.open().ingest(records(a=story(2)))))
    proxy.on("_bulk", nth=2).run(lambda _: is_mending.set())
    with proxied() as index:
        assert index.add({"id": "b", "text": repost(2)}).status == "unique"
        assert is_mending.wait(60)
    assert keeper_of(created.documents()) == {"a": None, "b": "a"}


def test_a_writer_that_is_alone_only_counts(created, proxy, proxied, monkeypatch):
    monkeypatch.setattr(races, "_ALWAYS_CHECKED", 0)
    list(created.open().ingest(records(a=story(1), b=repost(1), c=story(2))))
    list(proxied().ingest(records(a=story(1), b=repost(1), d=story(4), e=repost(4))))
    last_write = max(at for at, request in enumerate(proxy.requests) if request.is_to("_bulk"))
    searches = [r.json for r in proxy.requests[last_write:] if r.is_to("_search")]
    assert [search["size"] == 0 for search in searches] == [True, True]


@RULES
@pytest.mark.parametrize("copies", [0, 2])
def test_a_keeper_with_a_word_fixed_keeps_its_story(place, match, copies):
    with place.open(match=match) as index:
        list(index.ingest(records(a=story(2), b=repost(2), c=story(2))[: copies + 1]))
        before = groups(place)
        assert index.add({"id": "a", "text": with_a_word_fixed(story(2))}).status == "unique"
    assert (groups(place), keepers(place)) == (before, {"a"})
    if copies:
        assert place.documents()["c"]["simhash"]["similarity"] < 1


@RULES
@pytest.mark.parametrize("text", [story(4), repost(6), ""], ids=["new", "a copy", "empty"])
def test_a_copy_takes_over_from_a_keeper_that_is_given_another_text(place, match, text):
    with place.open(match=match) as index:
        for record in records(a=story(2), b=repost(2), c=story(2), x=story(6)):
            index.add(record)
        index.add({"id": "a", "text": text})
        assert index.add({"id": "d", "text": repost(2, 2)}).duplicate_of == "c"
    found = groups(place)
    assert found["b"] == found["c"] == place.documents()["c"]["simhash"]["digest"] != found["a"]
    assert keeper_of(place.documents())["b"] == "c"


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_groups_stay_true_while_records_overwrite_each_other(place, batch_size):
    documents = tangle(batch_size, count=25 if batch_size == 1 else 70, ids=12)
    list(place.open(match="similar").ingest(documents, batch_size=batch_size))
    assert_groups_are_true(place.documents())


def test_no_document_is_updated_where_that_would_lose_a_field(server_place):
    server_place.create(mappings={"_source": {"excludes": ["secret"]}})
    index = server_place.open()
    list(index.ingest(record | {"secret": "kept"} for record in records(a=story(2), b=repost(2))))
    before = server_place.versions()["b"]
    list(index.ingest(records(a=story(4))))
    assert server_place.versions()["b"] == before


def follow_a_sweep(index, monkeypatch, **listeners):
    """Follows on a clock that gains three seconds with each round."""
    rounds, clock = count(), SimpleNamespace(now=0)
    monkeypatch.setattr(follow, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def wait(_):
        clock.now += 3
        return next(rounds) == 4

    return index.backfill(follow=3, stop=SimpleNamespace(wait=wait), **listeners)


@RULES
def test_the_follower_mends_what_other_programs_do(place, monkeypatch, match):
    index = place.open(match=match)
    texts = {f"{n}{copy}": repost(n, ord(copy)) for n in (0, 2, 4, 6, 8) for copy in "ab"}
    list(index.ingest(records(**texts)))
    before = groups(place)
    place.delete("0a")
    place.edit("2b", text=story(10))
    place.edit("4a", text=story(12))
    place.edit("6a", text=with_a_word_fixed(texts["6a"]))
    place.put(by_id(records(**{"8a": with_a_word_fixed(texts["8a"])})))
    follow_a_sweep(index, monkeypatch)
    assert keepers(place) == {"0b", "2a", "2b", "4a", "4b", "6a", "8a"}
    assert {id for id, group in groups(place).items() if group != before[id]} == {"2b", "4a"}
    assert index.status().problems == ()


def test_the_follower_tells_that_it_is_alive(tmp_path, monkeypatch):
    monkeypatch.setattr(follow, "_NOTE_SECONDS", 12)
    place, notes = FilePlace(tmp_path / "index.db"), []
    list(place.open().ingest(records(a=story(2), b=repost(2))))
    place.delete("a")
    place.put(by_id(records(c=story(4))))
    follow_a_sweep(place.open(), monkeypatch, on_note=notes.append)
    assert notes == [
        f"following {place.name}: looking for documents every 3 s",
        "1 judged, 0 failed, 1 mended, 0 waiting; lag 0 s; a sweep takes 10 s",
    ]
    assert place.open().status().sweep_seconds == 10
    assert follow.sweep_seconds(1_000_000) == 2000


B = f"{story(2)} {story(20, words=6)}"
TWO_SIDES = records(a=story(2), a2=story(2), a3=repost(2), b1=B, b2=B, b3=B, b4=f"{B} too")
APART = [["a", "a2", "a3"], ["b1", "b2", "b3", "b4"]]


@RULES
@pytest.mark.parametrize("pair", [("a", "b1"), ("b1", "a"), ("b2", "a2")])
def test_members_go_with_the_side_that_they_are_closer_to(place, match, pair):
    with place.open(match=match) as index:
        list(index.ingest(TWO_SIDES))
        index.overrides.separate(*pair)
        assert stories(place) == APART
        index.overrides.separate("a", "b3")
        assert stories(place) == APART
        index.add({"id": "b5", "text": B})
    assert stories(place) == [APART[0], [*APART[1], "b5"]]


@RULES
@pytest.mark.parametrize("deleted", [["b1"], ["a", "b1"]])
def test_a_separation_outlives_its_documents(place, monkeypatch, match, deleted):
    index = place.open(match=match)
    list(index.ingest(TWO_SIDES))
    decision, before = index.overrides.separate("a", "b1"), groups(place)
    for id in deleted:
        place.delete(id)
        del before[id]
    follow_a_sweep(index, monkeypatch)
    assert (groups(place), len(keepers(place))) == (before, 2)
    assert index.status().problems == ()
    index.overrides.undo(decision)
    assert len(stories(place)) == 1


@RULES
def test_the_next_twin_joins_the_separated_story_that_lost_its_keeper(place, match):
    index = place.open(match=match)
    list(index.ingest(TWO_SIDES))
    index.overrides.separate("a", "b1")
    place.delete("b1")
    assert index.add({"id": "b5", "text": B}).duplicate_of == "b2"
    assert stories(place) == [APART[0], ["b2", "b3", "b4", "b5"]]


@RULES
def test_a_separated_keeper_with_a_word_fixed_keeps_its_story(place, match):
    with place.open(match=match) as index:
        list(index.ingest(TWO_SIDES))
        index.overrides.separate("a", "b1")
        before = groups(place)
        index.add({"id": "b1", "text": with_a_word_fixed(B)})
    assert (groups(place), len(keepers(place))) == (before, 2)


@pytest.mark.parametrize("deleted", [["a"], ["x"], ["a", "x"], ["a", "b"]])
def test_a_merge_outlives_its_documents(place, monkeypatch, deleted):
    index = place.open()
    list(index.ingest(records(a=story(2), b=repost(2), x=story(4), y=repost(4))))
    index.overrides.merge("a", "x")
    group = groups(place)["a"]
    for id in deleted:
        place.delete(id)
    follow_a_sweep(index, monkeypatch)
    index.add({"id": "z", "text": repost(4, 2)})
    assert (set(groups(place).values()), len(keepers(place))) == ({group}, 1)
