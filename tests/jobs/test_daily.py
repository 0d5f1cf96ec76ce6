"""Patterns of daily indices: where documents go, retention, and read-only days."""

import asyncio
import warnings
from datetime import datetime, timezone

import pytest

from es_simhash import AsyncIndex, Index, SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.stores.server import destinations, patterns
from es_simhash.stores.server.patterns import Pattern
from es_simhash.stores.server.store import ServerStore
from tests.command import run, write_lines
from tests.stores import ServerPlace
from tests.story.articles import FERRY, LIBRARY, dividend
from tests.texts import excerpt, repost, story

RULES = pytest.mark.parametrize("match", ["similar", "story"])


class Days(ServerPlace):
    def __init__(self, server, prefix):
        super().__init__(server, f"{prefix}-*")
        self.prefix = prefix

    def __getitem__(self, day):
        return f"{self.prefix}-{day}"

    def open(self, day=None, url=None, **settings):
        return Index(url or self.server.url, self.name, write_to=day and self[day], **settings)

    def ingest(self, day, texts, **settings):
        return list(self.open(day, **settings).ingest(records(texts)))

    def homes(self):
        self.documents()  # no id is there twice
        return {hit["_id"]: hit["_index"].removeprefix(self[""]) for hit in self.hits()}

    def mappings(self):
        reply = self.server.request("GET", f"{self.name}/_mapping")
        return {name.removeprefix(self[""]): about["mappings"] for name, about in reply.items()}

    def block(self, day, kind="write", is_on=True):
        self.server.request("PUT", f"{self[day]}/_settings", {f"index.blocks.{kind}": is_on})

    def expire(self, day):
        self.server.request("DELETE", self[day])

    def bulk(self, actions):
        lines = [
            line
            for action in actions
            for line in (
                {"index": {key: action[key] for key in ("_index", "_id")}},
                action["_source"],
            )
        ]
        assert not self.server.request("POST", "_bulk", lines, refresh=True)["errors"]


@pytest.fixture
def days(server, index_name):
    days = Days(server, index_name)
    yield days
    for day in days.mappings():
        days.block(day, "read_only", False)  # or it could not be deleted


def records(texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def keepers(verdicts):
    return [verdict.error or verdict.duplicate_of for verdict in verdicts]


def assert_ready(mappings):
    assert mappings["properties"]["simhash"]["properties"]["group"]["type"] == "keyword"
    assert "simhash" in mappings["_meta"]["es_simhash"]


@pytest.mark.parametrize(
    ("name", "members", "others"),
    [
        ("news-*", ["news-", "news-1"], ["news", "old-news-1", "news-1,x", "news-*"]),
        ("a,b*,-b2*,b22", ["a", "b1", "b22"], ["ab", "b2", "b21"]),
        ("*", ["news"], ["es-simhash-turns", "es-simhash-overrides"]),
        ("a[1]*", ["a[1]"], ["a1"]),
    ],
)
def test_what_a_pattern_covers(name, members, others):
    assert list(filter(Pattern.of(name).matches, members + others)) == members


@RULES
def test_a_story_has_one_keeper_over_the_days_and_an_id_stays_where_it_lives(days, match):
    assert keepers(days.ingest(1, {"a": story(2)}, match=match)) == [None]
    assert keepers(days.ingest(2, {"b": repost(2), "c": story(4)})) == ["a", None]
    assert keepers([days.open(3).add({"id": "d", "text": repost(4)})]) == ["c"]
    assert keepers(days.ingest(3, {"b": story(6)})) == [None]
    assert days.homes() == {"a": "1", "b": "2", "c": "2", "d": "3"}
    assert days.documents()["b"]["text"] == story(6)
    for mappings in days.mappings().values():
        assert_ready(mappings)


def test_records_name_their_own_index(days):
    given = [("a", 1, story(2)), ("b", 2, repost(2)), ("a", 3, story(2)), ("c", "X", story(4))]
    feed = [{"id": id, "_index": days[day], "text": text} for id, day, text in given]
    feed += [{"id": "d", "text": story(6), "_index": name} for name in (days.prefix, 7, None)]
    index = days.open()
    a, b, again, upper, outside, number, lacking = keepers(index.ingest(feed))
    assert (a, b, again) == (None, "a", None)
    assert "lowercase" in upper
    assert "never be compared" in outside
    assert "not the name" in number
    assert "--write-to" in lacking
    assert index.add({"id": "b", "_index": days[3], "text": repost(2, 2)}).duplicate_of == "a"
    days.open(4).add({"id": "e", "_index": days[1], "text": story(8)})
    assert days.homes() == {"a": "1", "b": "2", "e": "1"}
    assert sorted(days.mappings()) == ["1", "2"]
    assert "_index" not in days.documents()["a"]


def test_with_nowhere_to_write_nothing_is_mapped(days, tmp_path):
    days.server.request("PUT", days[1])
    file = write_lines(tmp_path / "in.jsonl", records({"a": story(2)}))
    assert "--write-to" in run("ingest", file, *days.arguments, expect=2).err
    outside = Index(days.server.url, f"{days.name},-{days[2]}", write_to=days[2])
    for index, cause in ((days.open(), "--write-to"), (outside, "never be compared")):
        with pytest.raises(UsageError, match=cause):
            index.add(story(2))
        with pytest.raises(UsageError, match=cause):
            list(index.annotate([{"text": story(2)}]))
    with pytest.raises(UsageError, match="is neither"):
        Index(days.server.url, days[1], write_to=days[2])
    with pytest.raises(UsageError, match="one file"):
        Index.embedded(tmp_path / "news.db", write_to=days[2])
    with pytest.raises(UsageError, match="not valid date math"):
        Index(days.server.url, days.name, write_to=f"<{days['{now/q}']}>").setup()
    assert days.mappings() == {"1": {}}
    run("ingest", file, *days.arguments, "--write-to", days[2])
    assert days.homes() == {"a": "2"}


def test_date_math_follows_the_day(days, proxy, monkeypatch):
    monkeypatch.setattr(destinations, "_DATE_HOLDS_SECONDS", 0)
    index = Index(proxy.url, days.name, write_to=f"<{days['{now/d}']}>")
    dates = {f"{datetime.now(timezone.utc):%Y.%m.%d}"}
    index.add({"id": "a", "text": story(2)})
    index.add({"id": "b", "text": story(4)})
    dates.add(f"{datetime.now(timezone.utc):%Y.%m.%d}")
    tomorrow = {"error": {"type": "index_not_found_exception", "index": days["next"]}}
    proxy.on("", "GET", times=None, where=lambda sent: "now" in sent.path).answer(404, tomorrow)
    assert index.add({"id": "c", "text": repost(2)}).duplicate_of == "a"
    homes = days.homes()
    assert homes.pop("c") == "next"
    assert {*homes.values()} <= dates
    assert_ready(days.mappings()["next"])


def test_a_new_day_keeps_the_users_template(days):
    theirs = {"_meta": {"owner": "desk"}, "properties": {"source": {"type": "keyword"}}}
    template = {"index_patterns": [days.name], "template": {"mappings": theirs}}
    days.server.request("PUT", f"_index_template/{days.prefix}", template)
    days.open(1).setup()
    mappings = days.mappings()["1"]
    assert_ready(mappings)
    assert mappings["_meta"]["owner"] == "desk"
    assert mappings["properties"]["source"] == {"type": "keyword"}


def test_annotate_prepares_the_days_that_actions_name(days):
    actions = [
        {"_id": "a", "_index": days[1], "text": story(2)},
        {"_id": "b", "text": repost(2)},
        {"_id": "c", "_index": "elsewhere", "text": story(2)},
    ]
    *ours, other = days.open(2).annotate(actions)
    assert other == actions[2]
    days.bulk(ours)
    assert days.homes() == {"a": "1", "b": "2"}
    assert days.documents()["b"]["simhash"]["duplicate_of"] == "a"
    for mappings in days.mappings().values():
        assert_ready(mappings)


def test_annotate_takes_dsl_documents(days):
    dsl = pytest.importorskip("elasticsearch.dsl")
    articles = [dsl.Document(meta={"id": id}, text=story(2)) for id in "ab"]
    days.bulk(days.open(1).annotate(articles))
    assert days.documents()["b"]["simhash"]["duplicate_of"] == "a"


def test_a_list_outlives_its_members_but_not_a_typing_error(days):
    days.ingest(1, {"a": story(2)})
    days.ingest(2, {"b": story(4)})
    index = Index(days.server.url, f"{days[1]},{days[3]}", write_to=days[3])
    assert keepers(index.ingest(records({"c": repost(2), "d": repost(4)}))) == ["a", None]
    days.expire(1)
    assert keepers(index.ingest(records({"e": repost(4, 2)}))) == ["d"]
    assert index.search().total == 2
    without = Index(days.server.url, f"{days.name},-{days[3]},-{days[9]}")
    assert [match.id for match in without.find(story(4))] == ["b"]
    with pytest.raises(UnsuitableIndexError, match=f"no index '{days[9]}'"):
        Index(days.server.url, f"{days[2]},{days[9]}").find(story(4))


def test_our_own_indices_are_no_members_even_where_they_cannot_be_hidden(days, monkeypatch):
    monkeypatch.setattr(patterns, "_OWN_INDICES", (days["turns"],))
    days.server.request("PUT", f"{days['turns']}/_doc/1", {"text": story(2)}, refresh=True)
    days.ingest(1, {"a": story(2)})
    assert days.open().backfill().total == 0
    assert "simhash" not in days.mappings()["turns"]["properties"]


def test_another_writers_new_day_is_mapped_before_we_write_there(days):
    index = days.open(2, min_similarity=0.8)
    index.add({"id": "a", "_index": days[1], "text": story(2)})
    for id in "bc":  # the second time, it takes the place of one that we have mapped
        days.server.request("DELETE", days[2], ok=(404,))
        ServerPlace(days.server, days[2]).put({"theirs": {"text": story(4)}})
        assert index.search(story(4)).total == 1
        assert index.add({"id": id, "text": repost(2)}).duplicate_of == "a"
        assert_ready(days.mappings()["2"])
    days.expire(1)
    assert days.open().settings.min_similarity == 0.8


@RULES
def test_a_story_outlives_its_keepers_day(days, match):
    days.ingest(1, {"a": story(2)}, match=match)
    group = days.documents()["a"]["simhash"]["group"]
    days.ingest(2, {"b": repost(2, 1), "c": repost(2, 2)})
    days.expire(1)
    (late,) = days.ingest(3, {"d": repost(2, 3)})
    marks = {id: document["simhash"] for id, document in days.documents().items()}
    assert {one["group"] for one in marks.values()} == {group}
    assert [id for id, one in marks.items() if not one["duplicate"]] == [late.duplicate_of]


WHOLE = " ".join(FERRY)


def groups(days):
    return {id: document["simhash"]["group"] for id, document in days.documents().items()}


@pytest.mark.parametrize(
    ("whole", "late", "relation"),
    [
        (WHOLE, " ".join(FERRY[:2]), "shorter"),
        (story(2, words=400), story(2, words=70), "shorter"),
        (WHOLE, WHOLE.replace("480,000", "520,000"), "copy"),
        (WHOLE, WHOLE.replace("Mairead Lyle", "Moira Lisle"), "copy"),
        ("".join(LIBRARY), "".join(LIBRARY[:2]), "shorter"),
    ],
    ids=["cut", "cut to a sixth", "another figure", "another name", "cut Chinese"],
)
def test_a_cut_or_corrected_copy_joins_the_survivors(days, whole, late, relation):
    days.ingest(1, {"a": whole}, match="story")
    days.ingest(2, {"b": whole, "c": whole})
    group = groups(days)["a"]
    days.expire(1)
    (verdict,) = days.ingest(3, {"d": late})
    assert (verdict.duplicate_of, verdict.relation) == ("b", relation)
    assert groups(days) == dict.fromkeys("bcd", group)
    assert days.open().repair().judged.total == 0


def test_the_survivor_that_has_the_copys_text_carries_the_story_on(days):
    days.ingest(1, {"a": WHOLE}, match="story")
    parts = {"b": " ".join(FERRY[:4]), "c": " ".join([FERRY[0], *FERRY[4:]])}
    assert keepers(days.ingest(2, parts)) == ["a", "a"]
    group = groups(days)["a"]
    days.expire(1)
    assert keepers(days.ingest(3, {"d": " ".join(FERRY[4:])})) == ["c"]
    assert groups(days)["d"] == group


@RULES
@pytest.mark.parametrize("batch_size", [1, 10])
def test_under_annotate_the_next_copy_carries_the_story_on(days, match, batch_size):
    days.ingest(1, {"a": story(2)}, match=match)
    days.ingest(2, {"b": repost(2)})
    group = groups(days)["a"]
    days.expire(1)
    texts = {"c": repost(2, 2), "other": story(4), "d": repost(2, 3), "e": repost(2, 3)}
    actions = [{"_id": id, "text": text} for id, text in texts.items()]
    days.bulk(days.open(3).annotate(actions, batch_size=batch_size))
    assert {id for id, its in groups(days).items() if its == group} == set("bcde")
    marks = {id: document["simhash"] for id, document in days.documents().items()}
    assert [marks[id].get("duplicate_of") for id in texts] == [None, None, "c", "c"]
    assert days.open().status().problems == ()


def test_survivors_take_in_no_other_report_from_their_template(days):
    ours = dividend("Alder Mills", 12, "May 1", "April 9")
    days.ingest(1, {"a": ours}, match="story")
    days.ingest(2, {"b": ours})
    days.expire(1)
    assert keepers(days.ingest(3, {"c": dividend("Birch Gas", 31, "June 4", "May 20")})) == [None]
    assert len(set(groups(days).values())) == 2


@RULES
def test_a_story_that_has_its_keeper_is_not_fetched_for_a_new_one(days, monkeypatch, match):
    days.ingest(1, {f"copy {n}": excerpt(1, 0, 200) for n in range(30)}, match=match)
    fetched, candidates = [], ServerStore.candidates

    def watched(*arguments, **options):
        fetched.extend(found := list(candidates(*arguments, **options)))
        return iter(found)

    monkeypatch.setattr(ServerStore, "candidates", watched)
    quoting = f"{excerpt(2, 0, 120)} {excerpt(1, 20, 100)}" if match == "story" else None
    assert keepers(days.ingest(2, {"new": quoting or excerpt(1, 45, 200)})) == [None]
    assert {stored.address.id for stored in fetched} - {"new"} == {"copy 0"}


def test_a_running_writer_keeps_the_settings_when_every_day_is_deleted(days):
    days.ingest(1, {"a": story(2)}, min_similarity=0.8)
    index = days.open(2)
    index.add({"id": "a", "text": story(2)})
    days.expire(1)
    assert keepers([index.add({"id": "a", "text": story(2)})]) == [None]
    assert days.homes() == {"a": "2"}
    assert days.open().settings.min_similarity == 0.8


@pytest.mark.parametrize("request_before", ["_mget", "_bulk"])
def test_a_day_deleted_while_its_document_is_replaced(days, proxy, request_before):
    days.ingest(1, {"a": story(2)})
    proxy.on(request_before).run(lambda _: days.expire(1))
    record = {"id": "a", "_index": days[2], "text": repost(2)}
    assert keepers(days.open(url=proxy.url).ingest([record])) == [None]
    assert days.homes() == {"a": "2"}


def test_an_index_made_again_in_mid_write_is_kept_if_it_holds_a_document(days, proxy):
    def make_again(_):
        days.expire(1)
        ServerPlace(days.server, days[1]).put({"theirs": {"text": story(4)}})

    days.ingest(1, {"a": story(2)})
    proxy.on("_bulk").run(make_again)
    with pytest.raises(UnsuitableIndexError, match="deleted during the run"):
        days.open(2, proxy.url).add({"id": "a", "text": repost(2)})
    ServerPlace(days.server, days[1]).put({"more": {"text": story(6)}})
    assert days.homes() == {"theirs": "1", "more": "1"}


@pytest.mark.parametrize("request_before", ["_mapping", "_bulk", "scroll"])
def test_a_day_deleted_during_a_backfill(days, proxy, request_before):
    for day in (1, 2):
        texts = {f"{day}-{n}": {"text": story(10 * day + n)} for n in range(3)}
        ServerPlace(days.server, days[day]).put(texts)
    method = "PUT" if request_before == "_mapping" else "POST"
    proxy.on(request_before, method).run(lambda _: days.expire(1))
    assert days.open(url=proxy.url).backfill(batch_size=2).failed == 0
    assert [document["simhash"]["duplicate"] for document in days.documents().values()] == [
        False
    ] * 3


@pytest.mark.parametrize(("block", "match"), [("write", "story"), ("read_only", "similar")])
def test_a_read_only_day_is_compared_with_and_stops_no_job(days, block, match):
    old = {"a": story(2), "b": repost(2), "c": story(4)}
    days.ingest(1, old, match=match)
    days.block(1, block)
    versions = days.versions()
    assert keepers(days.ingest(2, old)) == [None, "a", None]
    assert days.versions() == versions
    edited, copy, _ = keepers(days.ingest(2, {"c": story(8), "d": repost(2, 2), "e": story(6)}))
    assert "block" in edited
    assert copy == "a"
    ServerPlace(days.server, days[2]).put({"f": {"text": repost(4)}})
    index = days.open(2)
    assert index.backfill().duplicate == 1
    assert index.repair().orphans == 0
    index.overrides.separate("a", "d")
    index.overrides.merge("a", "e")
    assert index.add({"id": "g", "text": repost(2, 3)}).duplicate_of in ("a", "d")
    assert index.status().documents == 7
    assert index.search().total == 3
    assert index.report() is not None
    with pytest.raises(UnsuitableIndexError, match="read-only"):
        days.ingest(1, {"h": story(10)})


@RULES
@pytest.mark.parametrize("is_in_mid_run", [False, True])
def test_a_copy_carries_on_a_story_whose_survivors_are_read_only(days, match, is_in_mid_run):
    days.ingest(1, {"a": story(2)}, match=match)
    group = days.documents()["a"]["simhash"]["group"]
    days.ingest(2, {"b": repost(2)})
    days.expire(1)
    index = days.open(3)
    if is_in_mid_run:
        index.add({"id": "other", "text": story(4)})
        index.add({"id": "another", "text": story(6)})
    days.block(2)
    late = index.add({"id": "c", "text": repost(2, 2)})
    assert late.status == "unique"
    assert days.documents()["c"]["simhash"]["group"] == group


@pytest.mark.parametrize(
    ("action", "ids", "sealed"),
    [("promote", "b", "b"), ("promote", "c", "a"), ("separate", "ab", "b"), ("merge", "da", "a")],
)
def test_a_decision_names_the_read_only_day_that_it_waits_for(days, action, ids, sealed):
    days.ingest(1, {"a": story(2), "b": repost(2)})
    days.ingest(2, {"c": repost(2, 2), "d": story(4)})
    index = days.open(2)
    index.status()
    days.block(1)
    cause = f"'{sealed}' is in the read-only index '{days[1]}', so lift the block and run `repair`"
    with pytest.warns(SimhashWarning, match=cause):
        getattr(index.overrides, action)(*ids)
    days.block(1, is_on=False)
    index.repair()
    first, last = (days.documents()[id]["simhash"] for id in (ids[0], ids[-1]))
    assert not first["duplicate"]
    assert (first["group"] != last["group"]) == (action == "separate")


def test_a_decision_on_a_read_only_day_cannot_be_undone(days):
    days.ingest(1, {"a": story(2), "b": story(4)})
    days.ingest(2, {"c": story(6)})
    overrides = days.open(2).overrides
    decision = overrides.merge("a", "b")
    days.block(1)
    with pytest.raises(UnsuitableIndexError, match="'b' is in the read-only index"):
        overrides.undo(decision)
    assert overrides.list() == [decision]


@pytest.mark.filterwarnings("ignore:1 stored documents have no verdict")
def test_the_first_day_beside_a_frozen_one_that_we_never_mapped(days):
    ServerPlace(days.server, days[1]).put({"theirs": {"text": story(4)}})
    days.block(1, "read_only")
    assert keepers(days.ingest(2, {"a": story(2), "b": repost(2)}, prefer="id")) == [None, "a"]
    assert_ready(days.mappings()["2"])
    assert days.open().settings.prefer == "id"


@pytest.mark.parametrize(("write_to", "home"), [(None, "3"), (4, "4")])
def test_restore_finds_a_home_for_a_document_whose_day_is_gone(days, tmp_path, write_to, home):
    days.ingest(1, {"a": story(2), "b": repost(2)})
    days.ingest(2, {"c": repost(2, 2)})
    days.ingest(3, {"d": story(4)})
    days.open().prune(confirm=True, backup=tmp_path / "backup", remove="all")
    days.expire(2)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", SimhashWarning)
        assert days.open(write_to).restore(tmp_path / "backup").restored == 2
    assert [days[3] in str(warning.message) for warning in said] == ([] if write_to else [True])
    assert days.homes() == {"a": "1", "b": "1", "c": home, "d": "3"}
    assert days.open(write_to).restore(tmp_path / "backup").present == 2


def test_async_index_writes_to_a_day(days):
    async def add():
        async with AsyncIndex(days.server.url, days.name, write_to=days[2]) as index:
            return await index.add({"id": "b", "text": repost(2)})

    days.ingest(1, {"a": story(2)})
    assert asyncio.run(add()).duplicate_of == "a"
    assert days.homes() == {"a": "1", "b": "2"}
