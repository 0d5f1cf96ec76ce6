"""Pairs and totals as the page's scripts take them, in the console and in the report alike."""

import re
from collections import Counter

from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.story.differences import Passage
from es_simhash.inspection.evidence import Member, Pair
from es_simhash.inspection.findings import ReportData

_FIGURE = re.compile(r"((?:(?<![\w-])-)?\d+(?:[.,．/]\d+)*|[〇零一二两兩三四五六七八九十百千]+)")
_WORDS_AROUND = 12
"""Characters a figure. With more, other sentences stand against each other, not other figures."""
_SIMILARITY_BINS = 20
_OF_THE_RULE = ("match", "min_similarity", "max_distance", "same_figures", "scope", "within")
_TOTALS = ("title", "documents", "duplicates", "groups", "figures_differ", "no_text", "pending")


def overview_json(found: ReportData) -> Json:
    bins: Counter[int] = Counter()
    for similarity, count in found.similarities.items():
        # In whole numbers, since 0.35 * 20 may be a hair below 7. The last bin includes 1.
        bins[min(round(similarity * 10_000), 9999) * _SIMILARITY_BINS // 10_000] += count
    return {
        **{name: getattr(found, name) for name in (*_TOTALS, "failed", "relations")},
        "similarities": [bins[bin] for bin in range(_SIMILARITY_BINS)],
        "distances": [
            found.distances.get(n, 0) for n in range(max(found.distances, default=0) + 1)
        ],
        "largest_groups": found.largest_groups,
    }


def rule_json(settings: Settings) -> Json:
    return {name: getattr(settings, name) for name in _OF_THE_RULE}


def pair_json(pair: Pair, kind: str | None = None) -> Json:
    """`kind` is as in the queue. It is the duplicate's relation unless it is given."""
    b = pair.duplicate
    return {
        "a": _named(pair.keeper),
        "b": _named(b),
        "kind": kind or b.relation or "duplicate",
        "similarity": b.similarity,
        "distance": b.distance,
        "figures_differ": bool(b.figures_differ),
        "reasons": pair.reasons,
        "passages": list(map(_passage_json, pair.passages())),
        "is_cut": pair.is_cut,
    }


def _named(member: Member) -> Json:
    return {"id": member.id, "fields": member.fields}


def _passage_json(passage: Passage) -> Json:
    """Shared text has `same`, and `also` where B spells it otherwise. The rest has `a` and `b`."""
    if passage.same:
        also = {"also": passage.b} if passage.b != passage.a else {}
        return {"same": passage.a, **also}
    a, b = changed_figures(passage)
    return {"a": a, "b": b}


def changed_figures(passage: Passage) -> tuple[list[str], list[str]]:
    """Both sides, cut so that the figures that stand against others are at the odd positions."""
    a, b = _FIGURE.split(passage.a), _FIGURE.split(passage.b)
    if not (passage.figures_differ and len(a) == len(b) > 1 and all(map(_is_figures, (a, b)))):
        return [passage.a], [passage.b]
    changed = {at for at in range(1, len(a), 2) if a[at] != b[at]}
    return _cut_at(a, changed), _cut_at(b, changed)


def _is_figures(parts: list[str]) -> bool:
    return len("".join("".join(parts[::2]).split())) <= _WORDS_AROUND * len(parts[1::2])


def _cut_at(parts: list[str], positions: set[int]) -> list[str]:
    cut = [""]
    for at, part in enumerate(parts):
        if at in positions:
            cut += [part, ""]
        else:
            cut[-1] += part
    return cut
