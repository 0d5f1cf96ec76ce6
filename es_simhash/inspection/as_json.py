"""Results as `--json` prints them and the service answers with them."""

from collections.abc import Sequence
from dataclasses import asdict

from es_simhash.core.jsontext import Json
from es_simhash.core.matching.comparison import Comparison
from es_simhash.core.matching.matches import Match
from es_simhash.core.overrides import Override
from es_simhash.core.page.results import Page
from es_simhash.inspection.shown import shown_texts

_OF_A_MATCH = ("id", "index", "distance", "similarity", "figures_differ", "routing", "relation")


def match_json(found: Match, show: Sequence[str]) -> Json:
    line = {key: getattr(found, key) for key in _OF_A_MATCH}
    line |= {"quotation": asdict(found.quotation)} if found.quotation else {}
    return line | {"fields": shown_texts(found.source or {}, show)} if show else line


def comparison_json(result: Comparison) -> Json:
    story = {"relation": result.relation, "reasons": result.reasons} if result.reasons else {}
    return {
        "distance": result.distance,
        "similarity": result.similarity,
        "figures_differ": result.figures_differ,
        "duplicate": result.duplicate,
        "fingerprints": [result.fingerprint_a.hex, result.fingerprint_b.hex],
        "differences": [
            {"a": passage.a, "b": passage.b, "figures_differ": passage.figures_differ}
            for passage in result.differences
        ],
        **story,
    }


def page_json(found: Page) -> Json:
    """Facets become lists, since as keys numbers and booleans would turn into strings."""
    facets = {
        field: [{"value": value, "stories": stories} for value, stories in counts.items()]
        for field, counts in found.facets.items()
    }
    return asdict(found) | {"facets": facets}


def override_json(decision: Override) -> Json:
    return {"id": decision.id, **asdict(decision)}
