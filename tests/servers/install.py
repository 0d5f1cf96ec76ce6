"""The server releases that the suite knows, installed once into a cache by Maven or micromamba."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class Unavailable(Exception):
    """This machine cannot get the server; the message says why."""


@dataclass(frozen=True)
class Release:
    product: str
    version: str
    java: range
    plugins: tuple[str, ...] = ()


RELEASES = {
    "elasticsearch-7": Release("elasticsearch", "7.17.28", java=range(11, 22)),
    "elasticsearch-7.10": Release("elasticsearch", "7.10.2", java=range(11, 18)),
    "elasticsearch-8": Release("elasticsearch", "8.19.21", java=range(17, 26)),
    "elasticsearch-8.6": Release("elasticsearch", "8.6.2", java=range(17, 22)),
    "elasticsearch-9": Release("elasticsearch", "9.5.3", java=range(21, 26)),
    "opensearch-2": Release("opensearch", "2.19.1", java=range(21, 22)),
    "opensearch-2-neural": Release(
        "opensearch", "2.19.1", java=range(21, 22), plugins=("opensearch-knn", "neural-search")
    ),
    "opensearch-3": Release("opensearch", "3.5.0", java=range(21, 22)),
}


@dataclass(frozen=True)
class Installation:
    home: Path
    java_home: Path


def install(release: Release) -> Installation:
    name = "-".join((release.product, release.version, *release.plugins))
    if release.product == "opensearch":
        prefix = _cached(name, lambda into: _install_opensearch(release, into))
        return Installation(prefix / "libexec/opensearch", prefix / "lib/jvm")
    build = _assemble_elasticsearch if release.version.startswith("9.") else _unpack_elasticsearch
    home = _cached(name, lambda into: build(release, into))
    return Installation(home, _find_java(release.java))


def install_program(name: str) -> Path:
    """A program from the conda-forge package of the same name."""
    return _cached(name, lambda into: _conda_create(into, name)) / "bin" / name


def _cache_folder() -> Path:
    if chosen := os.environ.get("ES_SIMHASH_TEST_CACHE"):
        return Path(chosen).resolve()
    # Root's servers run as `nobody`, who cannot read root's home.
    base = Path("/var/cache") if os.geteuid() == 0 else Path.home() / ".cache"
    return base / "es-simhash" / "servers"


def _cached(name: str, build: Callable[[Path], None]) -> Path:
    """Build a folder once. The marker comes last, so an interrupted build starts afresh."""
    folder = _cache_folder() / name
    marker = folder / ".complete"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            marker.touch()
    return folder


def _run(program: str | Path, *arguments: str | Path, cwd: Path | None = None) -> None:
    if not shutil.which(program):
        raise Unavailable(f"{program} is not on PATH")
    done = subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"{program} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def _conda_create(prefix: Path, *packages: str) -> None:
    _run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages)


def _find_java(versions: range) -> Path:
    homes = [Path(os.environ["JAVA_HOME"])] if "JAVA_HOME" in os.environ else []
    if java := shutil.which("java"):
        homes.append(Path(java).resolve().parents[1])
    homes += sorted(Path("/usr/lib/jvm").glob("*"))
    for home in homes:
        if (home / "release").is_file() and (home / "bin/javac").is_file():
            found = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            if found and int(found[1]) in versions:
                return home
    newest = versions[-1]
    prefix = _cached(f"openjdk-{newest}", lambda into: _conda_create(into, f"openjdk={newest}"))
    return prefix / "lib/jvm"


def _install_opensearch(release: Release, prefix: Path) -> None:
    _conda_create(prefix, f"opensearch={release.version}", f"openjdk={release.java[-1]}")
    # Conda packages hold no empty folders, and start-up needs this one.
    (prefix / "libexec/opensearch/plugins").mkdir(exist_ok=True)
    for plugin in release.plugins:
        artifact = f"org.opensearch.plugin:{plugin}:{release.version}.0:zip"
        _unzip_artifact(artifact, prefix / "libexec/opensearch/plugins" / plugin)


def _unzip_artifact(artifact: str, into: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        goal = ("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={scratch}")
        _run("mvn", "-B", "-q", *goal, cwd=Path(scratch))
        with zipfile.ZipFile(next(Path(scratch).glob("*.zip"))) as archive:
            archive.extractall(into)


def _unpack_elasticsearch(release: Release, home: Path) -> None:
    """Unpack the minimal server that Elastic publishes for testing plugins."""
    version = release.version
    artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}:zip"
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        _unzip_artifact(artifact, Path(scratch))
        Path(scratch, f"elasticsearch-{version}").rename(home)
    for script in (home / "bin").iterdir():
        script.chmod(0o755)
    if version.startswith("8."):
        _add_analysis_plugin(release, home)


def _add_analysis_plugin(release: Release, home: Path) -> None:
    plugin = home / "plugins/security-index-analysis"
    plugin.mkdir(parents=True)
    tools = _find_java(release.java) / "bin"
    source = Path(__file__).with_name("SecurityIndexAnalysis.java")
    with tempfile.TemporaryDirectory() as classes:
        options = ("--release", "17", "-proc:none", "-cp", home / "lib/*", "-d", classes)
        _run(tools / "javac", *options, source)
        _run(tools / "jar", "cf", plugin / "plugin.jar", "-C", classes, ".")
    (plugin / "plugin-descriptor.properties").write_text(
        f"name={plugin.name}\nclassname={source.stem}\ndescription=For tests\nversion=1\n"
        f"java.version=17\nelasticsearch.version={release.version}\n"
    )


def _assemble_elasticsearch(release: Release, home: Path) -> None:
    """Put a server together from Elastic's jars, for releases whose zip cannot be had."""
    version = release.version
    netty = home / "modules/transport-netty4"
    _copy_jars(f"org.elasticsearch:elasticsearch:{version}", home / "lib")
    _copy_jars(f"org.elasticsearch.plugin:transport-netty4:{version}", netty)
    bridge = f"org.elasticsearch:elasticsearch-entitlement-bridge:{version}"
    _copy_jars(bridge, home / "lib/entitlement-bridge")
    for jar in (home / "lib").glob("*.jar"):
        (netty / jar.name).unlink(missing_ok=True)
    with zipfile.ZipFile(netty / f"transport-netty4-{version}.jar") as archive:
        for name in ("plugin-descriptor.properties", "entitlement-policy.yaml"):
            (netty / name).write_bytes(archive.read(f"META-INF/es-plugins/transport-netty4/{name}"))

    # These parts are published only inside the zip; those of version 8 serve.
    donor = install(RELEASES["elasticsearch-8"]).home
    for part in ("config", "lib/entitlement-agent", "lib/platform", "lib/tools/ansi-console"):
        shutil.copytree(donor / part, home / part)
    shutil.copytree(Path(__file__).parent / "launcher", home / "bin")
    (home / "plugins").mkdir()


def _copy_jars(artifact: str, into: Path) -> None:
    """Fetch a Maven artifact and what it needs at run time."""
    group, name, version = artifact.split(":")
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId>"
            "<artifactId>server</artifactId><version>1</version><dependencies><dependency>"
            f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
            "</dependency></dependencies></project>"
        )
        options = (f"-DoutputDirectory={into}", "-DincludeScope=runtime")
        _run("mvn", "-B", "-q", "dependency:copy-dependencies", *options, cwd=Path(scratch))
