"""A real message broker on loopback, for the manual's queue consumer."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from .install import install_program
from .local import LOOPBACK, free_ports


@contextmanager
def redis_server() -> Iterator[str]:
    """The URL of a Redis that keeps nothing."""
    program = shutil.which("redis-server") or install_program("redis-server")
    (port,) = free_ports(1)
    command = [program, "--bind", LOOPBACK, "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            if not any("Ready to accept connections" in line for line in process.stdout):
                raise RuntimeError("Redis did not start")
            yield f"redis://{LOOPBACK}:{port}"
        finally:
            process.kill()
