"""Timing, and the tables that it is printed in."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

ES_SIMHASH = [sys.executable, "-m", "es_simhash"]

# A child's peak memory starts from its parent's, so a bare interpreter stands in between.
_WITH_PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "usage = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime)"
)
# Installed programs start from compiled bytecode.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


@dataclass
class Usage:
    seconds: float
    megabytes: float
    cpu_seconds: float


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(contestants, rounds):
    """The median of what each returns. They take turns, so that a slow spell hits them all."""
    results = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            results[name].append(contestant())
    return {name: statistics.median(values) for name, values in results.items()}


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, env=_ENVIRONMENT)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr.decode()}")
    return done.stdout


def process_seconds(*command):
    return timed(lambda: output_of(*command))


def process_usage(*command):
    start = time.perf_counter()
    kilobytes, cpu = map(float, output_of(sys.executable, "-c", _WITH_PEAK, *command).split())
    return Usage(time.perf_counter() - start, kilobytes / 1024, cpu)


def header(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def growth_row(job, usages):
    """The usage for a small and a large input, and how many times as long the large one took."""
    cells = (f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB" for usage in usages)
    row(job, *cells, f"{usages[1].seconds / usages[0].seconds:.1f}x")
