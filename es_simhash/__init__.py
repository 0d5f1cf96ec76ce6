"""Near-duplicate detection for Elasticsearch and OpenSearch, with nothing to install on the server.

The names here are the public API, as docs/python.md lists it. The submodules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from es_simhash.errors import (
    IncompleteSearchError,
    InputError,
    SimhashError,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)

if TYPE_CHECKING:
    from es_simhash.async_index import AsyncIndex
    from es_simhash.core.fingerprinting.fingerprint import Fingerprint
    from es_simhash.core.fingerprinting.recipes import fingerprint, fingerprints
    from es_simhash.core.format.mapping import mapping
    from es_simhash.core.format.marks import index_fields
    from es_simhash.core.matching.comparison import (
        Comparison,
        compare,
        distance,
        simhash_similarity,
    )
    from es_simhash.core.matching.matches import Match, rerank
    from es_simhash.core.overrides import Override
    from es_simhash.core.page.results import Copy, Page, Story
    from es_simhash.core.query import band_query
    from es_simhash.core.settings import Settings
    from es_simhash.core.story.differences import Passage
    from es_simhash.core.text.quotes import Quotation
    from es_simhash.core.verdicts import Summary, Verdict
    from es_simhash.index import Index
    from es_simhash.inspection.evidence import Group, Member, Pair
    from es_simhash.inspection.kibana.objects import Dashboard
    from es_simhash.inspection.learning import Learning
    from es_simhash.inspection.provenance import Publication, Source
    from es_simhash.inspection.report import Report, report
    from es_simhash.inspection.status import Band, Problem, Status
    from es_simhash.inspection.tune import Threshold, Tuning, tune
    from es_simhash.jobs.dedup import dedup
    from es_simhash.jobs.overrides import Overrides
    from es_simhash.jobs.prune import PruneSummary
    from es_simhash.jobs.repair import RepairSummary
    from es_simhash.jobs.restore import RestoreSummary
    from es_simhash.service.server import serve
    from es_simhash.stores.server.connection import Connection, connect

# Loaded on first use, so that `es-simhash --help` does not wait for NumPy.
_HOMES = {
    "AsyncIndex": "async_index",
    "Band": "inspection.status",
    "Comparison": "core.matching.comparison",
    "Connection": "stores.server.connection",
    "Copy": "core.page.results",
    "Dashboard": "inspection.kibana.objects",
    "Fingerprint": "core.fingerprinting.fingerprint",
    "Group": "inspection.evidence",
    "Index": "index",
    "Learning": "inspection.learning",
    "Match": "core.matching.matches",
    "Member": "inspection.evidence",
    "Override": "core.overrides",
    "Overrides": "jobs.overrides",
    "Page": "core.page.results",
    "Pair": "inspection.evidence",
    "Passage": "core.story.differences",
    "Problem": "inspection.status",
    "PruneSummary": "jobs.prune",
    "Publication": "inspection.provenance",
    "Quotation": "core.text.quotes",
    "RepairSummary": "jobs.repair",
    "Report": "inspection.report",
    "RestoreSummary": "jobs.restore",
    "Settings": "core.settings",
    "Source": "inspection.provenance",
    "Status": "inspection.status",
    "Story": "core.page.results",
    "Summary": "core.verdicts",
    "Threshold": "inspection.tune",
    "Tuning": "inspection.tune",
    "Verdict": "core.verdicts",
    "band_query": "core.query",
    "compare": "core.matching.comparison",
    "connect": "stores.server.connection",
    "dedup": "jobs.dedup",
    "distance": "core.matching.comparison",
    "fingerprint": "core.fingerprinting.recipes",
    "fingerprints": "core.fingerprinting.recipes",
    "index_fields": "core.format.marks",
    "mapping": "core.format.mapping",
    "report": "inspection.report",
    "rerank": "core.matching.matches",
    "serve": "service.server",
    "simhash_similarity": "core.matching.comparison",
    "tune": "inspection.tune",
}

__all__ = [
    "AsyncIndex",
    "Band",
    "Comparison",
    "Connection",
    "Copy",
    "Dashboard",
    "Fingerprint",
    "Group",
    "IncompleteSearchError",
    "Index",
    "InputError",
    "Learning",
    "Match",
    "Member",
    "Override",
    "Overrides",
    "Page",
    "Pair",
    "Passage",
    "Problem",
    "PruneSummary",
    "Publication",
    "Quotation",
    "RepairSummary",
    "Report",
    "RestoreSummary",
    "Settings",
    "SimhashError",
    "SimhashWarning",
    "Source",
    "Status",
    "StoreError",
    "Story",
    "Summary",
    "Threshold",
    "Tuning",
    "UnsuitableIndexError",
    "UsageError",
    "Verdict",
    "band_query",
    "compare",
    "connect",
    "dedup",
    "distance",
    "fingerprint",
    "fingerprints",
    "index_fields",
    "mapping",
    "report",
    "rerank",
    "serve",
    "simhash_similarity",
    "tune",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
