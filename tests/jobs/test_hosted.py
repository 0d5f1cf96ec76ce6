"""Played by the proxy: Serverless, Amazon, licensed features and OpenSearch's security plugin."""

import threading

import pytest

from es_simhash import Index, SimhashWarning, StoreError, UnsuitableIndexError, UsageError, connect
from tests.jobs.model import brief, by_id, pairs, records
from tests.stores import ServerPlace
from tests.texts import repost, story

pytestmark = pytest.mark.faults


def edit_descriptions(proxy, name, edit):
    """Change what `GET /name` says of each index."""

    def effect(request, forward):
        reply = forward(request)
        if reply.status != 200:
            return reply
        body = reply.json
        for about in body.values():
            edit(about)
        return reply.with_json(body)

    proxy.on(name, "GET", times=None, where=lambda r: "flat_settings" in r.params).effect = effect


def hide_settings(about):
    for name in ("uuid", "creation_date", "version.created", "provided_name"):
        del about["settings"][f"index.{name}"]


def test_serverless(server_place, proxy, proxied):
    place, index = server_place, proxied(recipe="classic")
    edit_descriptions(proxy, place.name, hide_settings)
    for part in ("/_mapping/field/", "/_template/"):
        fault = proxy.on(times=None, where=lambda request, part=part: part in request.path)
        fault.fail(410, type="api_not_available_exception", reason="not in serverless mode")
    place.create_rolling()

    def documents():
        yield from records(a=story(1))
        place.roll_over()
        yield from records(b=story(1), c=story(2))

    with pytest.warns(SimhashWarning, match="after a rollover.*serverless"):
        verdicts = brief(index.ingest(documents(), batch_size=1))
    assert verdicts == [("a", "unique", None), ("b", "duplicate", "a"), ("c", "unique", None)]
    assert sum("/_mapping/field/" in request.path for request in proxy.requests) == 1
    place.server.request("DELETE", f"{place.name}-000001")
    assert "classic" in proxied().settings.recipe
    assert index.uninstall() == 2


def test_a_deleted_index_is_noticed_without_its_uuid(server_place, proxy, proxied):
    edit_descriptions(proxy, server_place.name, hide_settings)
    proxy.on("_bulk", nth=2).run(lambda _: server_place.server.request("DELETE", server_place.name))
    with pytest.raises(UnsuitableIndexError, match="was deleted during the run"):
        list(proxied().ingest(records(a=story(1), b=story(2)), batch_size=1))


def test_only_writing_a_document_again_warns_of_inference(
    created, proxy, proxied, tmp_path, recwarn
):
    def add_semantic_text(about):
        text = {"type": "text", "fields": {"meaning": {"type": "semantic_text"}}}
        about["mappings"].setdefault("properties", {})["text"] = text

    edit_descriptions(proxy, created.name, add_semantic_text)
    created.put({"a": {"text": story(1)}})
    proxied().backfill()
    list(proxied().ingest(records(b=story(1))))
    proxied().prune(confirm=True, backup=tmp_path / "backup")
    assert not [warning for warning in recwarn if "inference" in str(warning.message)]
    for job in (
        lambda index: index.restore(tmp_path / "backup"),
        lambda index: list(index.ingest(records(a=story(2)))),
        lambda index: index.uninstall(),
    ):
        with pytest.warns(SimhashWarning, match=r"reruns inference for text\.meaning"):
            job(proxied())


@pytest.mark.parametrize("setting", [{"mode": "logsdb"}, {"mapping.source.mode": "SYNTHETIC"}])
def test_synthetic_source_without_subobjects_is_refused(created, proxy, proxied, setting):
    def flatten(about):
        about["mappings"]["subobjects"] = False
        about["settings"] |= {f"index.{name}": value for name, value in setting.items()}

    edit_descriptions(proxy, created.name, flatten)
    with pytest.raises(UnsuitableIndexError, match="synthetic `_source` and `subobjects: false`"):
        proxied().setup()
    assert created.mappings() == {}


def test_opensearch_hides_fields(created, proxy, proxied):
    list(proxied().ingest(records(a=story(1))))
    reason = "Update is not supported when FLS or DLS or Fieldmasking is activated"
    fault = proxy.on(where=lambda request: "/_update/" in request.path)
    fault.fail(500, type="security_exception", reason=reason)
    before = created.versions()
    with pytest.raises(UnsuitableIndexError, match="field- or document-level security"):
        proxied().uninstall()
    assert created.versions() == before


def test_follow_opens_no_more_scrolls_once_they_cannot_be_cleared(created, proxy, proxied):
    documents = [*by_id(pairs(2)[0]).items()]
    created.put(dict([documents.pop()]))

    class OneMore(threading.Event):
        def wait(self, timeout):
            if documents:
                created.put(dict([documents.pop()]))
                return False
            return True

    proxy.on("_search/scroll", "DELETE", times=None).fail(403)
    with pytest.warns(SimhashWarning, match="indices:data/read/scroll/clear"):
        summary = proxied().backfill(follow=0, stop=OneMore())
    assert (summary.unique, summary.duplicate) == (2, 2)
    assert sum("scroll" in request.params for request in proxy.requests) == 1


def test_a_scan_is_still_whole_when_scrolls_cannot_be_cleared(server_place, proxy, proxied):
    server_place.create(max_result_window=3)
    server_place.put(by_id(pairs(4)[0]))
    proxy.on("_search/scroll", "DELETE", times=None).fail(403)
    index = proxied()
    with pytest.warns(SimhashWarning, match="refuses to clear"):
        assert index.backfill().total == 8
    assert index.uninstall() == 8


THROTTLED = "403 Request throttled due to too many requests /_bulk"


@pytest.mark.parametrize("body", [THROTTLED, {"message": THROTTLED}])
def test_amazons_throttling_is_waited_out(created, proxy, proxied, body):
    proxy.on("_bulk", times=2).answer(403, body)
    assert proxied().add({"id": "a", "text": story(1)}).status == "unique"
    # A real 403 there would only be noted, and the job would go on unchecked.
    proxy.on(times=None, where=lambda request: "/_update/" in request.path).answer(403, body)
    with pytest.raises(StoreError, match=r"stayed busy.*Request throttled"):
        proxied(retry_for=0).backfill()


def test_amazon_serverless_is_refused_before_any_write(server_place, proxy, proxied):
    with pytest.raises(UsageError, match="Amazon OpenSearch Serverless is not supported"):
        connect("https://collection.eu-west-1.aoss.amazonaws.com")  # which sends nothing
    proxy.on("_refresh", times=None).answer(404, "")
    for job in (proxied().setup, lambda: proxied().add(story(1))):
        with pytest.raises(UsageError, match="Amazon OpenSearch Serverless is not supported"):
            job()
    assert "error" in server_place.server.request("GET", server_place.name, ok=(404,))


@pytest.mark.parametrize(
    ("setting", "kind"),
    [
        ({"index.store.type": "remote_snapshot"}, "searchable snapshot"),
        ({"index.store.type": "snapshot"}, "searchable snapshot"),
        ({"index.blocks.ultrawarm_allow_delete": "true"}, "UltraWarm"),
        ({"index.xpack.ccr.following_index": "true"}, "follower"),
    ],
)
def test_an_index_that_is_read_only_without_a_block(server_place, proxy, setting, kind):
    old, new = (ServerPlace(server_place.server, f"{server_place.name}-{day}") for day in "12")
    old.create(shards=1)
    list(old.open().ingest(records(a=story(1), b=repost(1))))
    old.delete("a")
    before = old.hits(), old.mappings()

    def seal(about):
        if about["settings"].get("index.provided_name") == old.name:
            about["settings"] |= setting

    edit_descriptions(proxy, f"{server_place.name}-*", seal)
    index = Index(proxy.url, f"{server_place.name}-*", write_to=new.name)
    assert index.add({"id": "c", "text": repost(1, 2)}).status == "unique"  # `b` cannot take over
    index.repair()
    with pytest.raises(UnsuitableIndexError, match=f"'{old.name}' is read-only.*{kind}"):
        index.uninstall()
    if "snapshot" not in setting.values():
        index.overrides.promote("c")  # which changes the settings
    assert (old.hits(), old.mappings()) == before
