"""What a job refuses to do to an index, before it writes anything."""

import pytest

from es_simhash import Index, SimhashWarning, UnsuitableIndexError, UsageError, index_fields
from tests.jobs.model import brief, records
from tests.texts import repost, story

TEXT = {"text": story(1)}


@pytest.mark.parametrize(
    ("mappings", "document", "cause"),
    [
        ({"_source": {"enabled": False}}, TEXT, "`_source` disabled"),
        ({"_source": {"excludes": ["secret"]}}, TEXT, "filters `_source`"),
        ({"_source": {"includes": ["text", "simhash"]}}, TEXT, "filters `_source`"),
        ({}, TEXT | {"simhash": 7}, "taken"),
        ({}, TEXT | {"simhash": {"mine": 7}}, "taken"),
        ({"properties": {"simhash": {"type": "object", "enabled": False}}}, TEXT, "taken"),
        ({"dynamic": False}, TEXT | {"simhash": "unmapped"}, "taken"),
    ],
)
def test_backfill_refuses_where_it_would_destroy_data(server_place, mappings, document, cause):
    server_place.create(shards=1, mappings=mappings)
    server_place.put({"a": document})
    before = server_place.mappings(), server_place.versions()
    with pytest.raises(UnsuitableIndexError, match=cause):
        server_place.open().backfill()
    assert (server_place.mappings(), server_place.versions()) == before


def test_another_target_leaves_the_users_field_alone(created):
    created.put({"a": TEXT | {"simhash": 7}})
    index = created.open(target="near")
    assert index.backfill().unique == index.uninstall() == 1
    assert created.documents() == {"a": TEXT | {"simhash": 7}}


@pytest.mark.parametrize("block", ["write", "read_only", "read_only_allow_delete"])
def test_a_read_only_index_is_not_mistaken_for_a_busy_one(created, proxy, proxied, block):
    index, settings = proxied(), f"{created.name}/_settings"
    list(index.ingest(records(a=story(1))))

    # The server lifts the disk-full block by itself, so set it at the last moment too.
    def set_block(request=None):
        created.server.request("PUT", settings, {f"index.blocks.{block}": True})

    proxy.on("_bulk").run(set_block)
    try:
        with pytest.raises(UnsuitableIndexError, match="read-only"):
            list(index.ingest(records(b=story(2))))
        set_block()
        with pytest.raises(UnsuitableIndexError, match=f"read-only.*{block}"):
            index.backfill()
    finally:
        created.server.request("PUT", settings, {f"index.blocks.{block}": None})
    assert len(proxy.sent("_bulk")) == 2


def test_a_query_can_leave_out_a_read_only_index_behind_an_alias(server_place):
    place = server_place
    place.create_rolling()
    place.put({"old": TEXT})
    newest = place.roll_over()
    place.put({"new": TEXT})
    place.server.request("PUT", f"{place.name}-000001/_block/write")
    with pytest.raises(UnsuitableIndexError, match="000001' is read-only"):
        place.open().backfill()
    assert place.open().backfill(query={"term": {"_index": newest}}).total == 1


def test_a_misspelt_field_is_named_with_those_that_exist(place):
    place.put({"a": {"body": story(1)}})
    with pytest.raises(UsageError, match=r"'text'.*include body"):
        place.open().backfill()
    with pytest.raises(UsageError, match="'when'"):
        place.open(fields="body").backfill(order_by="when")
    assert place.documents() == {"a": {"body": story(1)}}


def test_no_job_but_ingest_creates_an_index(server_place, tmp_path):
    index = server_place.open()
    (tmp_path / "backup").touch()
    for job in (index.backfill, index.repair, index.prune, index.uninstall, index.collapse):
        with pytest.raises(UnsuitableIndexError, match="there is no index"):
            job()
    with pytest.raises(UnsuitableIndexError, match="there is no index"):
        index.restore(tmp_path / "backup")
    assert server_place.server.request("GET", server_place.name, ok=(404,))["status"] == 404


def test_repair_does_not_wipe_fingerprints_whose_text_it_cannot_find(place):
    with place.open(match="similar") as index:
        index.setup()
        place.put({"a": {"body": story(2), **index_fields(story(2))}})
        with pytest.raises(UsageError, match=r"no document .* has the field 'text'"):
            index.repair()
        assert [match.id for match in index.find(story(2))] == ["a"]


def test_ingest_warns_of_stored_documents_that_it_cannot_see(place):
    place.put({"old": {"text": story(2)}})
    with place.open() as index, pytest.warns(SimhashWarning, match="1 stored documents"):
        assert [verdict.status for verdict in index.ingest([story(2)])] == ["unique"]


def test_a_replay_leaves_the_verdicts_of_another_target(server_place):
    documents = [{"id": "a", "text": story(2)}]
    for target in ("simhash", "other", "simhash"):
        with server_place.open(target=target) as index:
            assert [verdict.status for verdict in index.ingest(documents)] == ["unique"]
    assert server_place.documents()["a"].keys() == {"id", "text", "simhash", "other"}


@pytest.mark.parametrize("name", ["far:{}", "*:{}*"])
def test_a_name_on_another_cluster_is_refused(server_place, name):
    index = Index(server_place.server.url, name.format(server_place.name))
    for job in (index.setup, index.backfill, lambda: index.find(story(1))):
        with pytest.raises(UnsuitableIndexError, match="another cluster"):
            job()


def test_an_index_without_subobjects_works_or_says_why_not(server_place):
    place = server_place
    body = {"mappings": {"subobjects": False}}
    if "error" in place.server.request("PUT", place.name, body, ok=(400,)):
        pytest.skip("this server has no `subobjects`")
    old = {"text": story(1), "host.name": "x"}
    place.put({"old": old})
    index = place.open()
    if place.server.name == "elasticsearch-8.6":  # which cannot flatten an object yet
        with pytest.raises(UnsuitableIndexError, match=r"cannot take our fields.*subobject"):
            index.backfill()
    else:
        assert index.backfill(order_by="host.name").unique == 1
        assert brief(index.ingest(records(new=repost(1)))) == [("new", "duplicate", "old")]
        assert {match.id for match in index.find(story(1))} == {"old", "new"}
        assert index.uninstall() == 2
    assert place.documents()["old"] == old

    template = {"index_patterns": [f"{place.name}-*"], "template": body}
    place.server.request("PUT", f"_index_template/{place.name}", template)
    new = Index(place.server.url, f"{place.name}-new")
    if place.server.name == "elasticsearch-8.6":
        with pytest.raises(UnsuitableIndexError, match="its template has `subobjects: false`"):
            new.setup()
    else:
        assert [v.duplicate_of for v in new.ingest(records(a=story(1), b=repost(1)))] == [None, "a"]


@pytest.mark.parametrize("mode", ["columnar", "logsdb_columnar"])
def test_a_columnar_index_is_refused(server_place, mode):
    place, body = server_place, {"settings": {"index.mode": mode}}
    if "error" in place.server.request("PUT", place.name, body, ok=(400,)):
        pytest.skip("this server has no columnar modes")
    before = place.mappings()
    for job in (place.open().setup, place.open().backfill):
        with pytest.raises(UnsuitableIndexError, match=r"is in .*columnar mode"):
            job()
    assert place.mappings() == before

    template = {"index_patterns": [f"{place.name}-*"], "template": body}
    place.server.request("PUT", f"_index_template/{place.name}", template)
    with pytest.raises(UnsuitableIndexError, match="cannot take our fields"):
        Index(place.server.url, f"{place.name}-new").setup()


def test_a_mapping_that_is_refused_goes_into_no_template(server_place):
    place = server_place
    place.create_rolling()
    place.server.request("PUT", f"{place.name}/_settings", {"mapping.total_fields.limit": 5})
    with pytest.raises(UnsuitableIndexError, match=r"cannot take our fields.*Limit of total"):
        place.open().setup()
    assert place.server.request("GET", f"_template/*{place.name}*", ok=(404,)) == {}
