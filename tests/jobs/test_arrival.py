"""A write counts as stored only if its document is there afterwards."""

import pytest

from es_simhash import StoreError
from tests.jobs.model import brief, keeper_of, records
from tests.texts import repost, story

SPAM, COPY, OTHER = records(spam=story(1), copy=repost(1), other=story(2))


@pytest.fixture
def pipe(server_place):
    """Runs a processor on the record `spam`, as the index's default or final pipeline."""
    server, name = server_place.server, server_place.name

    def set_pipeline(processor, options, kind="default"):
        body = {"processors": [{processor: options | {"if": "ctx.id == 'spam'"}}]}
        if "error" in server.request("PUT", f"_ingest/pipeline/{name}", body, ok=(400,)):
            pytest.skip("this server has no ingest processors")
        server.request("PUT", f"{name}/_settings", {f"{kind}_pipeline": name})

    yield set_pipeline
    server.delete_everything_named(name)  # a pipeline that is in use cannot be deleted
    server.request("DELETE", f"_ingest/pipeline/{name}", ok=(404,))


def assert_the_copy_is_kept(index, place, cause, batch_size=10):
    verdicts = list(index.ingest([SPAM, COPY, OTHER], "skip", batch_size=batch_size))
    assert [verdict.status for verdict in verdicts] == ["failed", "unique", "unique"]
    assert cause in verdicts[0].error
    assert {id for id, found in place.documents().items() if found.get("simhash")} == {
        "copy",
        "other",
    }


@pytest.mark.parametrize("batch_size", [1, 10])
@pytest.mark.parametrize(
    ("processor", "options", "cause"),
    [
        ("drop", {}, "dropped it"),
        ("set", {"field": "_index", "value": "{{_index}}-elsewhere"}, "-elsewhere'"),
        ("set", {"field": "_id", "value": "renamed"}, "changed its id to 'renamed'"),
        ("remove", {"field": "simhash"}, "removed our fields"),
        ("remove", {"field": "simhash.passages"}, "removed our fields"),
    ],
)
def test_a_record_that_a_pipeline_loses_is_nobodys_keeper(
    created, pipe, processor, options, cause, batch_size
):
    pipe(processor, options)
    assert_the_copy_is_kept(created.open(), created, cause, batch_size)


@pytest.mark.filterwarnings("ignore:1 stored documents")
def test_a_replay_under_a_changed_id_is_not_taken_for_a_conflict(created, pipe):
    pipe("set", {"field": "_id", "value": "renamed"})
    for _ in range(2):
        (verdict,) = created.open().ingest([SPAM])
        assert "changed its id" in verdict.error


def test_a_pipeline_may_add_fields(created, pipe):
    pipe("set", {"field": "seen", "value": True})
    verdicts = created.open().ingest([SPAM, COPY])
    assert brief(verdicts) == [("spam", "unique", None), ("copy", "duplicate", "spam")]
    assert created.documents()["spam"]["seen"] is True


def test_restore_does_not_count_what_a_final_pipeline_drops(created, pipe, tmp_path):
    index = created.open()
    list(index.ingest([COPY, SPAM]))
    assert index.prune(confirm=True, backup=tmp_path / "backup").deleted == 1
    pipe("drop", {}, "final")
    with pytest.raises(StoreError, match=r"'spam'.*dropped it"):
        index.restore(tmp_path / "backup")
    assert keeper_of(created.documents()) == {"copy": None}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"result": "noop", "_version": -3, "status": 200}, "dropped it"),
        ({"failure_store": "used", "_index": ".fs-news", "status": 201}, "store '.fs-news'"),
    ],
)
def test_a_success_that_stored_nothing(created, proxy, proxied, answer, cause):
    """Elastic's documented replies, since its test builds have neither feature."""
    fault = proxy.on("_bulk").reject_items(0)
    reject = fault.effect

    def effect(request, forward):
        reply = reject(request, forward)
        body = reply.json | {"errors": False}
        (item,) = body["items"][0].values()
        del item["error"]
        item.update(answer)
        return reply.with_json(body)

    fault.effect = effect
    assert_the_copy_is_kept(proxied(), created, cause)
