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


RELEASES = {
    "elasticsearch-8": Release("elasticsearch", "8.19.21", java=range(17, 26)),
    "elasticsearch-8.6": Release("elasticsearch", "8.6.2", java=range(17, 22)),
    "opensearch-2": Release("opensearch", "2.19.1", java=range(21, 22)),
    "opensearch-3": Release("opensearch", "3.5.0", java=range(21, 22)),
}


@dataclass(frozen=True)
class Installation:
    home: Path
    java_home: Path


def install(release: Release) -> Installation:
    name = f"{release.product}-{release.version}"
    if release.product == "opensearch":
        prefix = _cached(name, lambda into: _install_opensearch(release, into))
        return Installation(prefix / "libexec/opensearch", prefix / "lib/jvm")
    home = _cached(name, lambda into: _install_elasticsearch(release.version, into))
    return Installation(home, _find_java(release.java))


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


def _run(program: str, *arguments: str | Path, cwd: Path | None = None) -> None:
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


def _install_elasticsearch(version: str, home: Path) -> None:
    """Unpack the minimal server that Elastic publishes for testing plugins."""
    artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}:zip"
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        folder = Path(scratch)
        goal = ("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")
        _run("mvn", "-B", "-q", *goal, cwd=folder)
        with zipfile.ZipFile(folder / f"elasticsearch-{version}.zip") as archive:
            archive.extractall(folder)
        (folder / f"elasticsearch-{version}").rename(home)
    for script in (home / "bin").iterdir():
        script.chmod(0o755)
    (home / "plugins").mkdir(exist_ok=True)
