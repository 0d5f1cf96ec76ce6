"""Prune, restore and uninstall."""

import errno
import json
import os
from functools import partial

import pytest

from es_simhash import Index, InputError, StoreError, UnsuitableIndexError, UsageError
from es_simhash.jobs import scanning
from tests.command import run
from tests.jobs.model import by_id, pairs, records, unmarked
from tests.texts import repost, story


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.jsonl"


def test_prune_counts_then_deletes_and_restore_undoes_it(place, backup):
    index = place.open()
    list(index.ingest(pairs(3)[0]))
    before = place.documents()
    assert index.prune(backup=backup).deleted == 3
    assert (place.documents(), backup.exists()) == (before, False)

    assert index.prune(confirm=True, backup=backup, query={"range": {"n": {"lt": 4}}}).deleted == 2
    assert set(before) - set(place.documents()) == {"r0", "r1"}
    assert vars(index.restore(backup)) == {"restored": 2, "present": 0}
    assert place.documents() == before

    place.edit("r0", n=9)
    assert vars(index.restore(backup)) == {"restored": 0, "present": 2}
    assert place.documents()["r0"]["n"] == 9


def test_prune_spares_what_it_cannot_vouch_for(place, backup):
    index = place.open()
    list(index.ingest(pairs(5)[0] + records(figures=f"{story(4)} 1984")))
    place.edit("r0", text=story(10))
    place.edit("s1", text=story(11))
    place.delete("s2")
    place.put(by_id(records(s3=story(12))))
    before = set(place.documents())

    summary = index.prune(confirm=True, backup=backup)
    assert (summary.edited, summary.orphans, summary.near_copies) == (1, 3, 1)
    assert before - set(place.documents()) == {"r4"}
    index.prune(confirm=True, backup=f"{backup}.2", remove="all")
    assert before - set(place.documents()) == {"r4", "figures"}


def test_nothing_is_deleted_without_a_new_backup_on_disk(place, backup, monkeypatch):
    index = place.open()
    list(index.ingest(pairs(1)[0]))
    with pytest.raises(UsageError, match="needs a backup"):
        index.prune(confirm=True)
    with pytest.raises(StoreError, match="cannot write the backup"):
        index.prune(confirm=True, backup=backup / "nowhere")

    def fsync(descriptor):
        if backup.stat().st_size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StoreError, match="No space"):
        index.prune(confirm=True, backup=backup)
    with pytest.raises(UsageError, match="earlier backup"):
        index.prune(confirm=True, backup=backup)
    assert len(place.documents()) == 2


def test_an_edit_after_the_backup_survives_even_a_second_pass(
    created, proxy, proxied, backup, monkeypatch
):
    monkeypatch.setattr(scanning, "batched", partial(scanning.batched, size=1))
    list(created.open().ingest(pairs(2)[0]))
    created.server.request("PUT", f"{created.name}/_settings", {"max_result_window": 1})
    edited = []

    def edit(request):
        edited.append(json.loads(backup.read_text())["_id"])
        created.edit(edited[0], n=9)

    proxy.on("_bulk").run(edit)
    proxy.on("_search/scroll", "POST", where=lambda _: bool(edited)).expire_scroll()
    summary = proxied().prune(confirm=True, backup=backup)
    created.server.request("PUT", f"{created.name}/_settings", {"max_result_window": None})
    assert (summary.deleted, summary.edited) == (1, 1)
    assert created.documents()[edited[0]]["n"] == 9


def test_restore_takes_a_backup_cut_off_by_a_crash_but_not_a_damaged_one(place, backup):
    index = place.open()
    list(index.ingest(pairs(2)[0]))
    index.prune(confirm=True, backup=backup)
    first, second = backup.read_bytes().splitlines(keepends=True)
    backup.write_bytes(first + b"{}\n")
    with pytest.raises(InputError, match=r"backup\.jsonl:2"):
        index.restore(backup)
    assert len(place.documents()) == 2
    backup.write_bytes(first + second[:50])
    assert index.restore(backup).restored == 1


def test_restore_asks_before_it_writes_whether_the_role_may(place, backup, monkeypatch):
    index = place.open()
    list(index.ingest(pairs(1)[0]))
    index.prune(confirm=True, backup=backup)

    def refuse(where):
        raise UnsuitableIndexError("field-level security")

    monkeypatch.setattr(index._store, "require_updatable", refuse)
    with pytest.raises(UnsuitableIndexError, match="field-level"):
        index.restore(backup)
    assert set(place.documents()) == {"s0"}


def test_restore_fills_an_index_that_takes_no_updates(server_place, tmp_path, backup):
    with Index.embedded(tmp_path / "index.db") as file:
        list(file.ingest(pairs(1)[0]))
        file.prune(confirm=True, backup=backup)
    server_place.create(mappings={"_source": {"excludes": ["secret"]}})
    server_place.put({"a": {"text": story(2)}})
    assert server_place.open().restore(backup).restored == 1


def test_restore_puts_the_documents_of_a_deleted_day_into_write_to(server, index_name, backup):
    pattern, gone, chosen = (f"{index_name}-{part}" for part in ("*", "2", "0"))
    with Index(server.url, pattern, write_to=f"{index_name}-1") as index:
        index.add({"id": "a", "text": story(2)})
        index.add({"id": "b", "text": story(2), "_index": gone})
        assert index.prune(confirm=True, backup=backup).deleted == 1
    server.request("DELETE", gone)
    run("restore", backup, "--url", server.url, "--index", pattern, "--write-to", chosen)
    assert server.request("GET", f"{chosen}/_doc/b")["found"]


def test_restore_passes_a_sealed_index_behind_an_alias(server_place, backup):
    place = server_place
    place.create_rolling()
    place.put({"a": {"text": story(2)}})
    place.roll_over()
    index = place.open()
    index.backfill()
    list(index.ingest(pairs(1)[0]))
    index.prune(confirm=True, backup=backup)
    place.server.request("PUT", f"{place.name}-000001/_settings", {"blocks.write": True})
    assert index.restore(backup).restored == 1


def test_uninstall_leaves_every_source_as_it_was(place):
    odd = {"z": None, "a.b": [1, 1.0, [], {}], "big": 2**63 - 1, "text": story(1), "空": ""}
    documents = {"odd": odd, "copy": {"text": repost(1)}, "blank": {}}
    if place.is_server:
        place.server.request("PUT", f"{place.name}/_mapping", {"dynamic": False})
    place.put(documents)
    index = place.open()
    index.backfill()
    assert index.uninstall() == 3
    found = place.documents()
    assert {id: json.dumps(found[id]) for id in found} == {
        id: json.dumps(document) for id, document in documents.items()
    }
    assert index.uninstall() == 0
    assert place.open(recipe="classic").backfill().total == 3


def test_restore_after_uninstall_brings_back_no_marks(place, backup):
    index, documents = place.open(), pairs(1)[0]
    list(index.ingest(documents))
    index.prune(confirm=True, backup=backup)
    index.uninstall()
    index.restore(backup)
    assert place.documents() == by_id(documents)


def test_uninstall_keeps_a_concurrent_edit(created, proxy, proxied):
    list(created.open().ingest(records(a=story(1))))
    proxy.on("_bulk").run(lambda _: created.edit("a", views=2))
    assert proxied().uninstall() == 1
    assert created.documents() == {"a": {"id": "a", "text": story(1), "views": 2}}


def test_vectors_survive_every_job(server_place, backup):
    place, vector = server_place, [0.5, 0.25]
    if place.server.is_opensearch:
        place.create(mappings={"properties": {"v": {"type": "float"}}})
    else:  # from 9.2, `_source` leaves these out unless asked
        place.create(mappings={"properties": {"v": {"type": "dense_vector", "dims": 2}}})
    documents = [document | {"v": vector} for document in pairs(1)[0]]
    place.put(by_id(documents))
    index = place.open()
    index.backfill(order_by="n")
    versions = place.versions()
    list(index.ingest(documents))
    assert place.versions() == versions
    index.prune(confirm=True, backup=backup)
    assert unmarked({"r0": json.loads(backup.read_text())["_source"]}) == by_id(documents[1:])
    index.restore(backup)
    index.uninstall()
    place.server.request("POST", f"{place.name}/_refresh")
    search = {"query": {"exists": {"field": "v"}}}
    assert place.server.request("POST", f"{place.name}/_count", search)["count"] == 2


@pytest.mark.parametrize("kind", ["default_pipeline", "final_pipeline"])
def test_the_users_pipeline_does_not_run_again(server_place, kind):
    place, pipeline = server_place, f"_ingest/pipeline/{server_place.name}"
    stamp = {"append": {"field": "runs", "value": ["once"]}}
    if "error" in place.server.request("PUT", pipeline, {"processors": [stamp]}, ok=(400,)):
        pytest.skip("this build has no ingest processors")
    place.create(**{kind: place.name})
    place.put({"a": {"text": story(1)}})
    place.open().backfill()
    place.open().uninstall()
    leftover = {"simhash": None} if kind == "final_pipeline" else {}
    assert place.documents() == {"a": {"text": story(1), "runs": ["once"], **leftover}}
    place.server.request("DELETE", place.name)
    place.server.request("DELETE", pipeline)
