"""Help, completion, progress, and text that must not drive the terminal."""

import os
import pty
import re
import subprocess
from contextlib import suppress
from functools import partial
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from es_simhash import Index
from es_simhash.cli import cli
from tests.command import COMMAND, run, write_lines
from tests.texts import story

CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b31m\r\x08\u202e"


def on_a_terminal(*arguments):
    """What the command shows. Through a pipe, Click would strip some escapes by itself."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux reports the end
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_version():
    assert run("--version").out == f"es-simhash {version('es-simhash')}\n"


def test_help_lists_every_command_once_under_its_job():
    sections = re.findall(r"^(\S.*):\n((?:  .*\n)+)", run("--help").out, re.MULTILINE)
    jobs = {job: re.findall(r"^  (\w+)  +\w", rows, re.MULTILINE) for job, rows in sections}
    assert sorted(name for names in jobs.values() for name in names) == sorted(cli.commands)
    assert jobs["Search"] == ["find", "search"]
    assert jobs["Remove"] == ["prune", "restore", "uninstall"]


@pytest.mark.parametrize("command", ["status", "groups", "repair", "prune", "uninstall"])
def test_stored_settings_are_not_listed_but_still_checked(command, tmp_path):
    name = str(tmp_path / "index.db")
    with Index.embedded(name, scope="source") as index:
        index.setup()
    invoke = partial(CliRunner().invoke, cli.commands[command])
    assert "--scope" not in invoke(["--help"]).output
    assert "scope" in str(invoke(["--index", name, "--scope", "desk"]).exception)
    assert invoke(["--index", name, "--scope", "source"]).exit_code == 0


@pytest.mark.parametrize(
    ("typed", "offered"), [("ded", "dedup"), ("find --pl", "--plan"), ("dedup --keep l", "longest")]
)
def test_shell_completion(typed, offered):
    request = {
        "_ES_SIMHASH_COMPLETE": "bash_complete",
        "COMP_WORDS": f"es-simhash {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert run(env=os.environ | request).out == f"plain,{offered}\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], {"numpy"}), (["compare", "one text", "two"], set())]
)
def test_quick_commands_load_nothing_heavy(arguments, unwanted):
    profile = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err
    loaded = {line.rpartition("|")[2].strip() for line in profile.splitlines()}
    assert "click" in loaded
    assert not loaded & {"jieba", "elasticsearch", "elastic_transport", "rich", *unwanted}


def test_progress_is_shown_on_a_terminal_only(tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"text": story(2)}])
    assert "Ingesting" in on_a_terminal("ingest", path, "--index", "news.db")
    assert "Ingesting" not in run("ingest", path, "--index", "news.db").err


def test_control_characters_are_spelt_out(tmp_path):
    records = [{"id": f"{CONTROLS}{n}", "text": CONTROLS + story(2)} for n in (1, 2)]
    path = write_lines(tmp_path / "in.jsonl", records)
    run("ingest", path, "--index", "news.db")
    for arguments in (
        ["dedup", path],
        ["dedup", path, "--json"],
        ["dedup", path, "--field", CONTROLS],
        ["find", story(2), "--index", "news.db"],
        ["compare", f"a {CONTROLS} b", "c"],
    ):
        shown = on_a_terminal(*arguments)
        assert "title" in shown, arguments
        assert [raw for raw in ("\x1b]0", "\x1b[2J", *"\x07\x9b\x08\u202e") if raw in shown] == []
    assert run("dedup", path, "--json").lines[0]["id"] == records[0]["id"]


def test_a_terminal_without_chinese(tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"id": "新闻", "text": story(3)}] * 2)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert run("dedup", path, "--json", env=environment).lines[0]["id"] == "新闻"
    done = subprocess.run([*COMMAND, "dedup", path], env=environment, capture_output=True)
    assert done.stdout.startswith(rb"\u65b0\u95fb")
