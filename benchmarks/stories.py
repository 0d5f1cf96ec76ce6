"""What the story rule costs: beside a MinHash peer, beside plain indexing, and as input grows."""

import sys
from functools import partial

from benchmarks import synthetic
from benchmarks.measure import (
    ES_SIMHASH,
    growth_row,
    header,
    process_seconds,
    process_usage,
    race,
    row,
)

_DEDUP = (*ES_SIMHASH, "dedup", "--match", "story", "--json")
_SHARING = 50_000


def story_dedup(options):
    header("`dedup --match story`, whole process, seconds", "Corpus", "es-simhash", "gaoya")
    for corpus in options.corpora:
        peer = (sys.executable, "-m", "benchmarks.peers", "gaoya", corpus)
        runs = {
            name: partial(process_seconds, *run)
            for name, run in enumerate([(*_DEDUP, corpus), peer])
        }
        ours, gaoya = race(runs, options.rounds).values()
        row(corpus.name, f"{ours:.1f}", f"{gaoya:.1f} ({gaoya / ours:.2f}x)")


def story_growth(options):
    header("`dedup --match story`, ten times the documents", "Texts", "A tenth", "All", "Ratio")
    for label, texts, count in (
        ("from one template", synthetic.notices, _SHARING),
        ("with one long footer", synthetic.with_footer, _SHARING),
        ("short", synthetic.news_like, options.documents),
    ):
        path = options.scratch / "growing.jsonl"
        usages = [
            process_usage(*_DEDUP, synthetic.write_records(path, texts(some)))
            for some in (count // 10, count)
        ]
        growth_row(f"{count:,} {label}", usages)
