"""Whatever goes wrong ends as one clear line, with no traceback."""

import json
import resource
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.command import COMMAND, Result, heed_ctrl_c, run, write_lines
from tests.servers.local import free_ports
from tests.texts import story


@pytest.fixture
def many(tmp_path):
    """More than a pipe or an output buffer holds."""
    records = ({"id": n, "text": story(n, words=20)} for n in range(4000))
    return write_lines(tmp_path / "many.jsonl", records)


def start(*arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *arguments], encoding="utf-8", **pipes | streams)


def error_of(process):
    err = process.stderr.read()
    assert process.wait() == 1
    return Result(1, "", err).error


def test_an_unreachable_server(many):
    (port,) = free_ports(1)
    where = ["--index", "news", "--url", f"http://me:hush@127.0.0.1:{port}"]
    for command in (["find", "text"], ["ingest", many]):
        error = run(*command, *where, expect=1).error
        assert f"no reply from http://127.0.0.1:{port} (Connection refused)" in error


@pytest.mark.parametrize("page", ["<html>Welcome</html>", '{"status": "ok"}'], ids=["html", "json"])
def test_a_server_of_another_kind(tmp_path, page):
    Path("news").write_text(page)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        assert "check the URL" in run("find", "x", "--index", "news", "--url", url, expect=1).error


def test_a_missing_index(server_place):
    assert "there is no index" in run("find", "text", *server_place.arguments, expect=1).error


def test_a_missing_file_is_not_created():
    assert "there is no index" in run("find", "text", "--index", "news.db", expect=1).error
    assert not Path("news.db").exists()


def test_files_that_are_not_ours_are_left_alone(many):
    Path("notes.db").write_text("These are notes, and no database. " * 9)
    run("ingest", "-", "--index", "newer.db", input=b"text")
    for name, statement in (
        ("other.db", "CREATE TABLE t (x)"),
        ("newer.db", "PRAGMA user_version=9"),
    ):
        with closing(sqlite3.connect(name)) as database:
            database.execute(statement)
    causes = {"notes.db": "not an es-simhash", "other.db": "another program", "newer.db": "upgrade"}
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        assert cause in run("ingest", many, "--index", name, expect=1).error
        assert Path(name).read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output(many):
    with (
        Path("/dev/full").open("w") as full,
        start("dedup", many, "--json", stdout=full) as process,
    ):
        assert "No space left" in error_of(process)


def test_no_room_for_a_file(many):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, 100_000))
    Path("out.jsonl").write_text("earlier")
    result = run("dedup", many, "-o", "out.jsonl", expect=1, preexec_fn=limit)
    assert "name another folder in TMPDIR" in result.error
    wide = json.dumps({"text": "short", "scan": "x" * 200_000}).encode()
    result = run("dedup", "-", "-o", "out.jsonl", input=wide, expect=1, preexec_fn=limit)
    assert "cannot write out.jsonl" in result.error
    assert sorted(path.name for path in Path().iterdir()) == ["many.jsonl", "out.jsonl"]
    assert Path("out.jsonl").read_text() == "earlier"
    result = run("ingest", many, "--index", "news.db", expect=1, preexec_fn=limit)
    assert "cannot use news.db" in result.error


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, "1"), (signal.SIGTERM, "2")])
def test_an_interruption(many, number, workers):
    arguments = ["--json", "-o", "out.jsonl", "--workers", workers]
    with start("dedup", many, *arguments, preexec_fn=heed_ctrl_c) as process:
        assert json.loads(process.stdout.readline())["id"] == "0"
        process.send_signal(number)
        process.stdout.read()
        assert "interrupted" in error_of(process)
    assert list(Path().iterdir()) == [Path(many.name)]


def test_a_closed_pipe(many):
    with start("dedup", many, "--json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert "closed it" in error_of(process)
