"""Real processes that are killed, or that work on one index at once."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.command import COMMAND, heed_ctrl_c, run, write_lines
from tests.jobs.model import (
    assert_groups_are_true,
    by_id,
    keeper_of,
    keepers_in,
    pairs,
    tangle,
    unmarked,
)
from tests.stores import FilePlace

DOCUMENTS, VERDICTS = pairs(20)


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*COMMAND, *map(str, arguments), "--json"]
    return subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes)


def test_backfill_after_kill_9_does_only_what_is_left(place):
    place.put(by_id(DOCUMENTS))
    command = ("backfill", *place.arguments, "--order-by", "n")
    with start(*command, "--rate", 3) as process:
        process.stdout.readline()
        process.kill()
    rest = {line["id"] for line in run(*command, "--json").lines}
    assert "r19" in rest
    assert rest.isdisjoint({"s0", "r0", "s1"})
    assert keeper_of(place.documents()) == keepers_in(VERDICTS)


def test_ingest_after_kill_9_sees_what_was_written(place, tmp_path):
    documents, verdicts = pairs(200)
    file = write_lines(tmp_path / "in.jsonl", documents)
    with start("ingest", file, *place.arguments, "--batch-size", 3) as process:
        assert json.loads(process.stdout.readline())["id"] == "s0"
        process.kill()
    assert process.returncode == -signal.SIGKILL
    lines = run("ingest", file, *place.arguments, "--json").lines
    assert [(line["id"], line["status"], line["duplicate_of"]) for line in lines] == verdicts
    assert keeper_of(place.documents()) == keepers_in(verdicts)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follow_ends_cleanly(tmp_path, stop):
    place = FilePlace(tmp_path / "index.db")
    place.create()
    place.put(by_id(DOCUMENTS[:1]))
    with start("backfill", *place.arguments, "--follow", "--interval", 0.05) as process:
        process.stdout.readline()
        place.put(by_id(DOCUMENTS[1:2]))
        assert json.loads(process.stdout.readline())["duplicate_of"] == "s0"
        process.send_signal(stop)
        try:
            assert b"2 documents" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0


def test_an_interrupt_that_lands_in_a_finaliser_is_not_lost():
    program = """if True:
        import signal, time, weakref
        from es_simhash.cli import cli, main

        @cli.command()
        def linger():
            weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
            for _ in range(1000):
                time.sleep(0.01)

        main()
    """
    done = subprocess.run([sys.executable, "-c", program, "linger"], capture_output=True)
    assert done.stderr == b"error: interrupted; it is safe to run the command again\n"


def test_ctrl_c_ends_the_workers_in_the_midst_of_their_tasks(created, proxy):
    created.put(by_id(DOCUMENTS))
    is_writing, may_go_on = threading.Event(), threading.Event()
    proxy.on("_bulk", times=None).run(lambda _: (is_writing.set(), may_go_on.wait()))
    with start("backfill", "--url", proxy.url, "--index", created.name, "--workers", 2) as process:
        try:
            assert is_writing.wait(60)
            process.send_signal(signal.SIGINT)
            error = process.communicate(timeout=60)[1]
        finally:
            may_go_on.set()
    assert error.endswith(b"error: interrupted; it is safe to run the command again\n")
    assert b"Traceback" not in error


def test_sigterm_keeps_the_turn_until_the_write_in_flight_is_done(created, proxy, tmp_path):
    file, other = write_lines(tmp_path / "in.jsonl", DOCUMENTS[:1]), created.open(exclusive=True)
    arguments = ("--url", proxy.url, "--index", created.name, "--exclusive")
    waiting = []

    def stop_in_mid_write(_):
        process.send_signal(signal.SIGTERM)
        waiting.append(thread.submit(other.add, DOCUMENTS[1]))
        wait(waiting, timeout=1)

    proxy.on("_bulk").run(stop_in_mid_write)
    with ThreadPoolExecutor(1) as thread, start("ingest", file, *arguments) as process:
        assert b"interrupted" in process.communicate(timeout=60)[1]
    assert waiting[0].result().duplicate_of == "s0"


def test_processes_that_share_a_new_file_need_no_repair(tmp_path):
    place, documents = FilePlace(tmp_path / "index.db"), tangle(5, count=150)
    files = [write_lines(tmp_path / f"{n}.jsonl", documents[n::3]) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda file: run(
                    "ingest", file, *place.arguments, "--batch-size", 1, "--match=similar"
                ),
                files,
            )
        )
    assert unmarked(place.documents()) == by_id(documents)
    assert_groups_are_true(place.documents())
