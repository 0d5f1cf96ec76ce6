"""Runs `es-simhash` as a user would: in a process of its own."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass

COMMAND = [sys.executable, "-m", "es_simhash"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]

    @property
    def error(self):
        """The one line that a failure must come to."""
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        return line


def run(*arguments, expect=0, input=b"", **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, input=input, **options
    )
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in result.err, result.err
    assert result.status == expect, result.err
    return result


def heed_ctrl_c():
    """For `preexec_fn`: what is started from a background job would ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path
