"""Lays a report out as one HTML page. The template escapes every value that it is given."""

import hashlib
import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

from es_simhash.core.settings import Settings
from es_simhash.inspection.evidence import EXCERPT_CHARACTERS, Pair
from es_simhash.inspection.findings import ReportData

_SIMILARITY_BINS = 50
_FEWEST_DISTANCE_BARS = 12
_RELATIONS = {
    "copy": "says what its keeper says",
    "shorter": "lacks some of its keeper’s text",
    "longer": "has text of its own",
}
_HAN = re.compile("[\u3400-\u9fff]")
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]")


class HistogramBar(NamedTuple):
    label: str
    tick: str
    documents: int
    bin: int


def render(report: ReportData) -> str:
    import jinja2  # slow to import, and every `Index` imports this module

    style, script = _asset("report.css"), _asset("report.js") + _asset("marking.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        number="{:,}".format, language=_language, similarity_bin=_similarity_bin, decided=_decided
    )
    page = environment.from_string(_asset("report.html")).render(
        report=report,
        terms=_terms(report.settings),
        similarity_bars=_similarity_bars(report),
        distance_bars=_distance_bars(report),
        relations=_RELATIONS,
        excerpt_characters=EXCERPT_CHARACTERS,
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return _UNWRITABLE.sub("\ufffd", page)


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def _language(text: str) -> str:
    """Browsers choose fonts and line breaks by it. Empty means unknown."""
    return "zh" if _HAN.search(text) else ""


def _decided(pair: Pair) -> str:
    """The ids in ASCII, since an attribute would not keep every character as it is."""
    return json.dumps([pair.keeper.id, pair.duplicate.id])


def _terms(settings: Settings) -> Iterator[str]:
    if settings.match:
        yield "same story"
    if settings.min_similarity is not None:
        yield f"similarity ≥ {settings.min_similarity:g}"
    if settings.max_distance is not None:
        yield f"distance ≤ {settings.max_distance}"
    if settings.same_figures:
        yield "same figures"
    if settings.scope:
        yield f"same {settings.scope}"
    if settings.within:
        yield f"within {settings.within}"
    yield f"recipe {settings.recipe}"
    yield from (f"field {name}" for name in settings.content_fields)


def _similarity_bin(similarity: float) -> int:
    """In whole numbers, since 0.58 * 50 is a hair below 29. The last bin includes 1."""
    return min(round(similarity * 10_000) * _SIMILARITY_BINS // 10_000, _SIMILARITY_BINS - 1)


def _similarity_bars(report: ReportData) -> list[HistogramBar]:
    counts: Counter[int] = Counter()
    for similarity, documents in report.similarities.items():
        counts[_similarity_bin(similarity)] += documents
    if not counts:
        return []
    first = min(*counts, _similarity_bin(report.settings.min_similarity or 0.7))
    bars = []
    for bin in range(first - first % 5, _SIMILARITY_BINS):
        low, high = bin / _SIMILARITY_BINS, (bin + 1) / _SIMILARITY_BINS
        tick = "" if bin % 5 else f"{low:.1f}"
        bars.append(HistogramBar(f"similarity {low:.2f}–{high:.2f}", tick, counts[bin], bin))
    return bars


def _distance_bars(report: ReportData) -> list[HistogramBar]:
    if not report.distances:
        return []
    count = max(max(report.distances) + 1, _FEWEST_DISTANCE_BARS)
    step = 1 + count // 16
    return [
        HistogramBar(
            f"distance {bits}",
            "" if bits % step else str(bits),
            report.distances.get(bits, 0),
            bits,
        )
        for bits in range(count)
    ]
