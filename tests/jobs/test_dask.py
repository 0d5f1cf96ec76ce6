"""A real Dask cluster, against a server of two nodes and four shards."""

import os
import signal
import subprocess
from functools import partial
from threading import Event

import pytest

from es_simhash import Index, SimhashWarning, StoreError, connect
from es_simhash.jobs import waves
from tests.command import COMMAND, run
from tests.jobs.model import brief, by_id, keeper_of, keepers_in, one_at_a_time, pairs, tangle
from tests.servers.dask_cluster import dask_cluster
from tests.stores import ServerPlace

pytestmark = pytest.mark.faults
DOCUMENTS = [*tangle(7, count=60), *(d | {"n": 60 + d["n"]} for d in pairs(44)[0][8:])]
EXPECTED = one_at_a_time(DOCUMENTS)[0]


@pytest.fixture(scope="module")
def cluster():
    with dask_cluster(2) as running:
        yield running


@pytest.fixture
def filled(two_nodes, index_name, monkeypatch):
    monkeypatch.setattr(waves, "SHARE", 6)
    place = ServerPlace(two_nodes, index_name)
    place.create(shards=4)
    place.put(by_id(DOCUMENTS))
    place.open(match="similar").setup()
    return place


def test_the_commands_backfill_and_repair(filled, cluster):
    options = *filled.arguments, "--order-by", "n", "--dask", cluster.address
    lines = run("backfill", *options, "--json").lines
    assert [(line["id"], line["status"], line["duplicate_of"]) for line in lines] == EXPECTED

    filled.delete("s9")
    assert "1 orphan" in run("repair", *options).err
    assert keeper_of(filled.documents())["r9"] is None


def test_no_text_passes_through_the_coordinator(filled, cluster, proxy_for):
    proxy, executor = proxy_for(filled.server), cluster.client.get_executor()
    direct = partial(connect, filled.server.url)
    Index(proxy.url, filled.name).backfill(
        order_by="n", executor=executor, connection_factory=direct
    )
    assert keeper_of(filled.documents()) == keepers_in(EXPECTED)
    assert not proxy.sent("_bulk") + proxy.sent("_mget")
    scans = [request.json for request in proxy.sent("_search") if "scroll" in request.params]
    assert [scan["_source"] for scan in scans] == [False]


def test_a_warning_on_the_workers_reaches_the_caller_once(filled, cluster):
    filled.edit("d0", rank=1)
    index = filled.open(target="ranked", prefer="rank:desc")
    few = {"range": {"n": {"gte": 130}}}
    index.setup()
    with pytest.warns(SimhashWarning) as caught:
        index.backfill(query=few, executor=cluster.client.get_executor())
    assert sum("lacks the field 'rank'" in str(one.message) for one in caught) == 1


def test_a_worker_that_is_killed_in_a_write_loses_nothing(filled, cluster, proxy_for):
    proxy, verdicts, victims = proxy_for(filled.server), [], cluster.worker_ids()
    proxy.on("_bulk", nth=5).run(lambda _: [os.kill(id, signal.SIGKILL) for id in victims])
    Index(proxy.url, filled.name).backfill(
        order_by="n", executor=cluster.client.get_executor(), on_verdict=verdicts.append
    )
    assert brief(verdicts) == EXPECTED
    assert keeper_of(filled.documents()) == keepers_in(EXPECTED)


def test_after_the_coordinator_is_killed_the_same_command_does_what_is_left(filled, cluster):
    arguments = ["backfill", *filled.arguments, "--order-by", "n", "--dask", cluster.address]
    with subprocess.Popen([*COMMAND, *arguments, "--rate", "10"]) as coordinator:
        while not (done := [id for id, d in filled.documents().items() if "simhash" in d]):
            with pytest.raises(subprocess.TimeoutExpired):
                coordinator.wait(0.2)
        coordinator.kill()
    before = filled.versions()
    rest = {line["id"] for line in run(*arguments, "--json").lines}
    assert rest
    assert rest.isdisjoint(done)
    assert keeper_of(filled.documents()) == keepers_in(EXPECTED)
    assert all(filled.versions()[id] == before[id] for id in done)


def test_workers_use_their_own_credentials_and_never_get_ours(secured_server, index_name, cluster):
    place, server = ServerPlace(secured_server, index_name), secured_server
    place.create()
    place.put(by_id(DOCUMENTS[:9]))
    login = {"basic_auth": (server.username, server.password), "ca_certs": server.ca_certs}
    index, client = Index(connect(server.url, **login), place.name), cluster.client
    with pytest.raises(StoreError, match=r"a worker on .*ES_SIMHASH_API_KEY.*of every worker"):
        index.backfill(executor=client.get_executor())
    assert place.documents() == by_id(DOCUMENTS[:9])

    factory = partial(connect, server.url, **login)
    assert index.backfill(executor=client.get_executor(), connection_factory=factory).total == 9
    wrong = partial(factory, basic_auth=("nobody", server.password))
    with pytest.raises(StoreError, match="401"):  # a failed task is what Dask logs in full
        index.repair(executor=client.get_executor(), connection_factory=wrong)

    history = client.run_on_scheduler(lambda dask_scheduler: repr(dask_scheduler.transition_log))
    shown = f"{cluster.log.read_text()} {client.get_events()} {history}"
    assert "run_task" in shown
    assert server.password not in shown

    variables = {"ES_SIMHASH_USER": server.username, "ES_SIMHASH_PASSWORD": server.password}
    client.run(lambda: os.environ.update(variables))
    try:
        assert index.repair(executor=client.get_executor()).orphans == 0
    finally:
        client.run(lambda: [os.environ.pop(name) for name in variables] and None)


def test_an_address_where_no_scheduler_listens_is_an_error(filled):
    failed = run("backfill", *filled.arguments, "--dask", "nonsense://127.0.0.1:1", expect=1)
    assert "start one with `dask scheduler`" in failed.error


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.filterwarnings("ignore:waiting for the workers")
def test_no_worker_writes_once_the_job_has_raised(filled, cluster, proxy_for, error):
    proxy, is_writing, has_raised, late = proxy_for(filled.server), Event(), Event(), []

    def hold(request):
        is_writing.set()
        has_raised.wait(1)  # a job that did not wait would end meanwhile

    def fail(done, total):
        if done:
            assert is_writing.wait(60)
            raise error

    proxy.on("_bulk", nth=2).run(hold)
    proxy.on("_bulk", times=None).run(lambda _: late.append(has_raised.is_set()))
    with pytest.raises(error):
        Index(proxy.url, filled.name).backfill(
            executor=cluster.client.get_executor(), on_progress=fail
        )
    has_raised.set()
    # Each worker has one thread, so these run only when it is free.
    for worker in cluster.client.nthreads():
        cluster.client.submit(int, workers=[worker], pure=False).result()
    assert late
    assert not any(late)
