"""The official Elasticsearch image, where a Docker engine runs."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

import docker
from docker.errors import DockerException
from docker.models.containers import Container

from .install import RELEASES, Unavailable
from .local import LOOPBACK, free_ports
from .server import Server

IMAGE = "docker.elastic.co/elasticsearch/elasticsearch"


class ContainerServer(Server):
    can_restart = True
    container: Container

    def start(self) -> None:
        self.container.start()
        if not self.wait_until_ready(self._is_running):
            output = self.container.logs(tail=50).decode(errors="replace")
            raise RuntimeError(f"{self.name} did not start in Docker:\n{output}")

    def stop(self) -> None:
        self.container.stop(timeout=60)
        self.http.clear()

    def _is_running(self) -> bool:
        self.container.reload()
        return self.container.status == "running"


@contextmanager
def container_server(name: str) -> Iterator[ContainerServer]:
    release = RELEASES[name]
    if release.product != "elasticsearch":
        raise Unavailable("only Elasticsearch is run in Docker")
    if os.environ.get("ES_SIMHASH_TEST_DOCKER") == "0":
        raise Unavailable("ES_SIMHASH_TEST_DOCKER is 0")
    image = f"{IMAGE}:{release.version}"
    try:
        engine = docker.from_env()
        if not engine.images.list(image):
            engine.images.pull(image)
    except DockerException as error:
        raise Unavailable(f"no Docker engine with {image}: {error}") from error

    # A fixed port, because one that Docker picks changes with each restart.
    (port,) = free_ports(1)
    server = ContainerServer(name, f"http://{LOOPBACK}:{port}")
    with closing(engine):
        server.container = engine.containers.create(
            image,
            ports={"9200/tcp": (LOOPBACK, port)},
            environment={
                "discovery.type": "single-node",
                "xpack.security.enabled": "false",
                "cluster.routing.allocation.disk.threshold_enabled": "false",
                "ES_JAVA_OPTS": "-Xms1g -Xmx1g",
            },
        )
        try:
            server.start()
            yield server
        finally:
            server.container.remove(force=True, v=True)
