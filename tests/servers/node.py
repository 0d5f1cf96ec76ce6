"""One server process, with its own configuration, data and logs."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from .install import Installation

NOBODY = 65534

# Runs a command, and kills its process group when standard input closes. So no server outlives
# a test run, even one that is itself killed.
TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'


class Node:
    def __init__(
        self,
        product: str,
        installation: Installation,
        folder: Path,
        settings: dict[str, Any],
        jvm_options: list[str],
    ) -> None:
        self.folder = folder
        self.config = folder / "config"
        self._script = installation.home / "bin" / product
        self._process: subprocess.Popen[bytes] | None = None

        shutil.copytree(installation.home / "config", self.config)
        for name in ("data", "logs", "tmp"):
            (folder / name).mkdir()
        paths = {"path.data": str(folder / "data"), "path.logs": str(folder / "logs")}
        (self.config / f"{product}.yml").write_text(json.dumps(settings | paths, indent=2))
        # These options write into the installation, which is shared and may be read-only.
        shipped = (self.config / "jvm.options").read_text().splitlines()
        kept = [line for line in shipped if not re.search("-Xlog|ErrorFile|HeapDump", line)]
        (self.config / "jvm.options").write_text("\n".join([*kept, *jvm_options, ""]))

        prefix = "ES" if product == "elasticsearch" else "OPENSEARCH"
        self._environment = {
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "HOME": str(folder),
            "JAVA_HOME": str(installation.java_home),  # all that Elasticsearch 7.10 knows
            f"{prefix}_JAVA_HOME": str(installation.java_home),
            f"{prefix}_PATH_CONF": str(self.config),
            f"{prefix}_TMPDIR": str(folder / "tmp"),
        }

    def set_secret(self, key: str, value: str) -> None:
        command = [f"{self._script}-keystore", "add", "--stdin", "--force", key]
        subprocess.run(command, input=value.encode(), check=True, **self._process_options())

    def start(self) -> None:
        with (self.folder / "output.log").open("ab") as output:
            self._process = subprocess.Popen(
                ["sh", "-c", TETHER, "sh", self._script],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self._process_options(),
            )

    def stop(self, grace: float = 0) -> None:
        """Give the server `grace` seconds to shut down, then kill it and its children."""
        process, self._process = self._process, None
        if process is None:
            return
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def last_output(self) -> str:
        return (self.folder / "output.log").read_text(errors="replace")[-5000:]

    def _process_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"env": self._environment, "cwd": self.folder}
        if os.geteuid() != 0:
            return options
        # Both products refuse to run as root.
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)
        return options | {"user": NOBODY, "group": NOBODY, "extra_groups": []}
