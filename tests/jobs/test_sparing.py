"""What `prune` must not take, though it is marked as a duplicate."""

import base64
import json
import random
import shlex

import pytest

from es_simhash import InputError, StoreError
from es_simhash.core.documents import Address, Change
from es_simhash.jobs.backup import Backup
from tests.command import run
from tests.jobs.model import by_id, pairs, records
from tests.stores import QUIET
from tests.texts import story


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.jsonl"


@pytest.mark.parametrize("moment", ["before its delete", "before its second look"])
def test_two_prunes_that_take_each_others_keepers_leave_every_story(
    created, proxy, proxied, backup, moment
):
    created.put(by_id(one | {"text": story(one["n"] // 2)} for one in pairs(3)[0]))
    created.open().backfill(order_by="n")
    rival = created.open(target="other")
    rival.backfill(order_by="n:desc")
    before, rivals = created.documents(), []

    def prune_too(_):
        rivals.append(rival.prune(confirm=True, backup=f"{backup}.rival"))

    if moment == "before its delete":
        proxy.on("_bulk").run(prune_too)
    else:
        proxy.on("_mget", where=lambda _: bool(proxy.sent("_bulk"))).run(prune_too)
    summary = proxied().prune(confirm=True, backup=backup)

    counts = (summary.deleted, summary.put_back, rivals[0].deleted)
    assert counts == ((0, 3, 3) if moment == "before its delete" else (3, 0, 0))
    left = "r" if moment == "before its delete" else "s"
    assert created.documents() == {id: before[id] for id in before if id.startswith(left)}


@pytest.mark.parametrize("loss", ["delete", "put"])
def test_a_duplicate_is_put_back_if_its_keeper_goes_in_that_moment(
    place, backup, monkeypatch, loss
):
    index, add = place.open(), Backup.add
    list(index.ingest(pairs(2)[0]))
    before, keeper = place.documents(), Address("s0", place.name)
    version = index._store.get([keeper])[0].version

    def add_and_lose_a_keeper(self, documents):
        add(self, documents)
        edited = {"text": story(9)}, before["s0"]["simhash"], version
        index._store.write([Change(loss, keeper, *edited)])

    monkeypatch.setattr(Backup, "add", add_and_lose_a_keeper)
    summary = index.prune(confirm=True, backup=backup)
    assert (summary.deleted, summary.put_back, summary.edited) == (1, 1, 0)
    found = place.documents()
    assert (found["r0"], "r1" in found) == (before["r0"], False)


def test_a_duplicate_is_put_back_into_a_data_stream(server_place, proxy, proxied, backup):
    server, name = server_place.server, server_place.name
    template = {"index_patterns": [name], "data_stream": {}, "template": {"settings": QUIET}}
    server.request("PUT", f"_index_template/{name}", template)
    for document in pairs(1)[0]:
        dated = document | {"@timestamp": "2026-03-01"}
        home = server.request("PUT", f"{name}/_create/{document['id']}", dated)["_index"]
    server_place.open().backfill(order_by="n")
    proxy.on("_bulk").run(lambda _: server.request("DELETE", f"{home}/_doc/s0"))
    assert proxied().prune(confirm=True, backup=backup).put_back == 1
    assert set(server_place.documents()) == {"r0"}


def test_ctrl_c_just_after_the_delete_loses_no_story(place, backup, monkeypatch):
    index = place.open()
    list(index.ingest(pairs(1)[0]))
    write = index._store.write

    def write_and_stop(changes):
        monkeypatch.undo()
        write([Change("delete", Address("s0", place.name)), *changes])
        raise KeyboardInterrupt

    monkeypatch.setattr(index._store, "write", write_and_stop)
    with pytest.raises(KeyboardInterrupt):
        index.prune(confirm=True, backup=backup)
    assert set(place.documents()) == ({"r0"} if place.is_server else {"r0", "s0"})


def test_without_a_second_look_it_says_to_restore(created, proxy, proxied, backup):
    list(created.open().ingest(pairs(1)[0]))
    proxy.on("_bulk").run(lambda _: created.delete("s0"))
    proxy.on("_mget", times=None, where=lambda _: bool(proxy.sent("_bulk"))).fail(503)
    with pytest.raises(StoreError, match="`restore` the backup"):
        proxied(retry_for=0).prune(confirm=True, backup=backup)
    created.open().restore(backup)
    assert set(created.documents()) == {"r0"}


def test_a_join_parent_is_spared_and_a_child_is_not(server_place, backup):
    place = server_place
    mappings = {"properties": {"kind": {"type": "join", "relations": {"story": "comment"}}}}
    if "error" in place.server.request("PUT", place.name, {"mappings": mappings}, ok=(400,)):
        pytest.skip("this build has no join field")
    child = {"text": story(2), "kind": {"name": "comment", "parent": "b"}, "_routing": "b"}
    documents = [
        *({"id": id, "text": story(1), "kind": "story"} for id in "ab"),
        *({"id": id, **child} for id in "cd"),
    ]
    list(place.open().ingest(documents))
    pruned = run("prune", *place.arguments, "--confirm", "--backup", backup)
    assert "spared 1 that can have children" in pruned.err
    assert set(place.documents()) == set("abc")


LOGO = base64.b64encode(random.Random(1).randbytes(6000)).decode()
DISCLAIMER = (
    "This e-mail and any attachments are confidential and may be legally privileged. They are "
    "intended solely for the use of the addressee. If you are not the intended recipient, you must "
    "not read, copy, use or disclose this message, and should notify the sender immediately and "
    "delete it from your system. Any views expressed are those of the author and do not "
    "necessarily represent those of the company. Although we check all messages for viruses, we "
    "accept no liability for any loss or damage caused by this e-mail or its attachments."
)
UNRELATED = {
    "logo": [f"![logo](data:image/png;base64,{LOGO})\n\n{story(seed)}" for seed in (2, 4)],
    "disclaimer": [f"{own}\n\n{DISCLAIMER}" for own in ("Lunch is at noon.", "The deal is off.")],
    "dna": ["".join(random.Random(seed).choices("ACGT", k=20_000)) for seed in (1, 2)],
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_a_match_that_rests_on_no_prose_of_their_own_is_spared(place, backup, kind):
    one, other = UNRELATED[kind]
    index = place.open(match="similar")
    verdicts = index.ingest(records(one=one, other=other, copy=one))
    assert [verdict.duplicate_of for verdict in verdicts] == [None, "one", "one"]
    for confirm in (False, True):
        summary = index.prune(confirm=confirm, backup=backup)
        assert (summary.deleted, summary.near_copies) == (1, 1)
    assert set(place.documents()) == {"one", "other"}


def test_the_story_rule_gives_up_a_cut_copy_and_keeps_an_update(place, backup):
    index, words = place.open(match="story"), story(2, words=300).split()
    texts = {"first": words[:200], "cut": words[:100], "update": words}
    verdicts = index.ingest(records(**{id: " ".join(text) for id, text in texts.items()}))
    assert [verdict.relation for verdict in verdicts] == [None, "shorter", "longer"]
    summary = index.prune(confirm=True, backup=backup)
    assert (summary.deleted, summary.near_copies) == (1, 1)
    assert set(place.documents()) == {"first", "update"}


def test_the_printed_command_undoes_a_prune_of_another_target(created, tmp_path):
    list(created.open(target="other").ingest(pairs(1)[0]))
    before, options = created.documents(), ["--target", "other", "--confirm", "--backup=-x.jsonl"]
    pruned = run("prune", *created.arguments, *options, cwd=tmp_path)
    assert json.loads((tmp_path / "-x.jsonl").read_text())["_id"] == "r0"
    with pytest.raises(InputError, match="give the --target"):
        created.open().restore(tmp_path / "-x.jsonl")
    _, *undo = shlex.split(pruned.err.split("`")[1])
    run(*undo, "--url", created.server.url, cwd=tmp_path)
    assert created.documents() == before
