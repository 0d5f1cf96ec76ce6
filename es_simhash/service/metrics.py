"""What Prometheus is told."""

from collections.abc import Container
from types import SimpleNamespace

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from es_simhash.core.verdicts import Verdict

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

VERDICTS = Counter(
    "es_simhash_verdicts", "Documents by their verdict.", ["index", "verdict"], registry=REGISTRY
)
LATENCY = Histogram(
    "es_simhash_request_seconds", "Time to answer a request.", ["kind"], registry=REGISTRY
)
ERRORS = Counter(
    "es_simhash_errors", "Errors of the service's own.", ["kind", "status"], registry=REGISTRY
)
PENDING = Gauge(
    "es_simhash_pending_documents", "Documents without a verdict.", ["index"], registry=REGISTRY
)
LAG = Gauge(
    "es_simhash_lag_seconds", "Time since the follower had caught up.", ["index"], registry=REGISTRY
)


def count(index: str, verdict: Verdict) -> None:
    VERDICTS.labels(index, "skipped" if verdict.skipped else verdict.status).inc()


def exposition(indices: Container[str]) -> bytes:
    """The metrics of the service as a whole, and of these indices."""
    families = list(REGISTRY.collect())
    for family in families:
        family.samples = [
            sample
            for sample in family.samples
            if "index" not in sample.labels or sample.labels["index"] in indices
        ]
    return generate_latest(SimpleNamespace(collect=lambda: families))
