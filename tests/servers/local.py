"""A cluster of installed server processes on loopback."""

import random
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import trustme

from .install import RELEASES, install
from .node import Node
from .server import Server

LOOPBACK = "127.0.0.1"

# The optimising compiler competes with start-up for the cores. Benchmarks must keep it.
QUICK_START = ["-XX:TieredStopAtLevel=1"]


class LocalServer(Server):
    can_restart = True
    nodes: list[Node]

    def start(self) -> None:
        for node in self.nodes:
            node.start()
        if not self.wait_until_ready(self.is_running, len(self.nodes)):
            raise RuntimeError(f"{self.name} did not start:\n{self.last_output()}")

    def stop(self) -> None:
        for node in self.nodes:
            node.stop(grace=60)
        self.http.clear()

    def is_running(self) -> bool:
        return all(node.is_running() for node in self.nodes)

    def last_output(self) -> str:
        return "\n".join(node.last_output() for node in self.nodes)


@contextmanager
def local_server(
    name: str,
    *,
    port: int | None = None,
    heap: str = "512m",
    nodes: int = 1,
    secured: bool = False,
    quick_start: bool = False,
) -> Iterator[LocalServer]:
    """Run a release, installing it if need be; its data goes when the block ends.

    `secured` (Elasticsearch only) turns on TLS and passwords. `quick_start` gives up the JVM's
    optimising compiler, which suits tests and spoils measurements.
    """
    release = RELEASES[name]
    if secured and release.product != "elasticsearch":
        raise ValueError(f"only Elasticsearch can be secured: {name} lacks its security plugin")
    if port is not None and not _is_free(port):
        raise ValueError(f"port {port} is in use")
    installation = install(release)
    ports = free_ports(2 * nodes)
    http_ports, transport_ports = [port or ports[0], *ports[1:nodes]], ports[nodes:]
    jvm_options = [f"-Xms{heap}", f"-Xmx{heap}", *(QUICK_START if quick_start else [])]

    with tempfile.TemporaryDirectory(prefix="es-simhash-server-") as scratch:
        folder = Path(scratch)
        folder.chmod(0o711)
        shared = _cluster_settings(folder.name, transport_ports)
        if (installation.home / "modules/x-pack-security").exists():
            shared |= _security_settings(secured)
        members = []
        for number, (http, transport) in enumerate(zip(http_ports, transport_ports, strict=True)):
            own = {"node.name": f"node-{number}", "http.port": http, "transport.port": transport}
            home = folder / f"node-{number}"
            members.append(Node(release.product, installation, home, shared | own, jvm_options))

        address = f"{LOOPBACK}:{http_ports[0]}"
        if secured:
            password, ca_certs = secrets.token_hex(12), folder / "ca.pem"
            _secure(members, password, ca_certs)
            server = LocalServer(name, f"https://{address}", password, str(ca_certs))
        else:
            server = LocalServer(name, f"http://{address}")
        server.nodes = members
        try:
            server.start()
            yield server
        finally:
            for node in members:
                node.stop()
            server.http.clear()


def _cluster_settings(cluster_name: str, transport_ports: list[int]) -> dict[str, Any]:
    settings = {
        "cluster.name": cluster_name,
        "network.host": LOOPBACK,
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    if len(transport_ports) == 1:
        return settings | {"discovery.type": "single-node"}
    return settings | {
        "discovery.seed_hosts": [f"{LOOPBACK}:{port}" for port in transport_ports],
        "cluster.initial_master_nodes": ["node-0"],
    }


def _security_settings(secured: bool) -> dict[str, Any]:
    if not secured:
        return {"xpack.security.enabled": False}
    return {
        "xpack.security.enabled": True,
        "xpack.security.http.ssl.enabled": True,
        "xpack.security.http.ssl.key": "http.key",
        "xpack.security.http.ssl.certificate": "http.crt",
    }


def _secure(nodes: list[Node], password: str, ca_certs: Path) -> None:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_certs)
    certificate = authority.issue_cert(LOOPBACK, "localhost")
    for node in nodes:
        certificate.private_key_pem.write_to_path(node.config / "http.key")
        certificate.cert_chain_pems[0].write_to_path(node.config / "http.crt")
        node.set_secret("bootstrap.password", password)


def free_ports(count: int) -> list[int]:
    # Below the ephemeral range, so that no outgoing connection takes one during a restart.
    candidates = random.SystemRandom().sample(range(20000, 32000), count + 50)
    return [port for port in candidates if _is_free(port)][:count]


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
