"""A Dask cluster of real processes on loopback, started with the manual's two commands."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .local import LOOPBACK, free_ports


@dataclass
class DaskCluster:
    address: str
    client: Any
    log: Path
    """All that the scheduler and the workers print."""

    def worker_ids(self) -> list[int]:
        return list(self.client.run(os.getpid).values())

    def scheduler_id(self) -> int:
        return int(self.client.run_on_scheduler(os.getpid))


@contextmanager
def dask_cluster(workers: int, environment: Mapping[str, str] = {}) -> Iterator[DaskCluster]:
    from distributed import Client

    port = free_ports(1)[0]
    address = f"tcp://{LOOPBACK}:{port}"
    local = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    commands = (
        ["scheduler", "--port", str(port), *local],
        ["worker", address, "--nworkers", str(workers), "--nthreads", "1", *local],
    )
    with tempfile.TemporaryDirectory() as scratch, (Path(scratch) / "log").open("w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *command],
                stdout=log,
                stderr=log,
                env={**os.environ, "DASK_TEMPORARY_DIRECTORY": scratch, **environment},
                start_new_session=True,
            )
            for command in commands
        ]
        try:
            with Client(address, timeout=120, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=120)
                yield DaskCluster(address, client, Path(log.name))
        finally:
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
