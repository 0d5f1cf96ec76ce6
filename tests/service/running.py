"""`es-simhash serve` in a process of its own, which a test can use as it uses a server."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress

from tests.command import COMMAND, heed_ctrl_c
from tests.servers import Server
from tests.servers.local import free_ports


class Service(Server):
    def __init__(self, *arguments, environment=None, ca_certs=None, port=None):
        self.port = port or free_ports(1)[0]
        scheme = "https" if ca_certs else "http"
        super().__init__("service", f"{scheme}://127.0.0.1:{self.port}", ca_certs=ca_certs)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, "serve", "--port", str(self.port), *map(str, arguments)],
            stderr=self._log,
            env=os.environ | (environment or {}),
            preexec_fn=heed_ctrl_c,
        )

    def __enter__(self):
        eventually(self._is_listening)
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            assert self.stop() == 0, self.log
        self._log.close()

    def stop(self):
        self.http.clear()  # an idle TLS connection would hold up the drain
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def send(self, method, path, body=None, **headers):
        return send(self, method, path, body, **headers)

    def metrics(self):
        return self.send("GET", "/_simhash/metrics").data.decode()

    def _is_listening(self):
        assert self.process.poll() is None, self.log
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


def send(server, method, path, body=None, **headers):
    """The whole reply, whatever its status. A list goes as NDJSON, and bytes as they are."""
    if isinstance(body, list):
        body = ndjson(body)
    elif isinstance(body, dict):
        body = json.dumps(body)
    given = {name.replace("_", "-"): value for name, value in headers.items()}
    typed = {} if body is None else {"content-type": "application/json"}
    return server.http.request(method, server.url + path, body=body, headers=typed | given)


def ndjson(lines):
    encoded = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
    return b"".join(line + b"\n" for line in encoded)


def indexing(documents, verb="index"):
    """The bulk lines for texts by id."""
    return [
        line for id, text in documents.items() for line in ({verb: {"_id": id}}, {"text": text})
    ]


def items_of(reply):
    return [answer for item in reply.json()["items"] for answer in item.values()]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
