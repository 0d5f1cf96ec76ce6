"""What the story rule costs: as the input grows, and on one huge text."""

from benchmarks import synthetic
from benchmarks.measure import (
    ES_SIMHASH,
    growth_row,
    header,
    process_usage,
    row,
)
from benchmarks.peers import read_corpus

_DEDUP = (*ES_SIMHASH, "dedup", "--json")
_SHARING = 50_000
_HUGE = 10_000_000


def huge_text(options):
    header("`dedup` of one text, whole process", "Corpus", "Characters", "Seconds", "MB")
    for corpus in options.corpora:
        texts = "\n".join(record["text"] for record in read_corpus(corpus))
        path = synthetic.write_records(options.scratch / "huge.jsonl", [texts[:_HUGE]])
        usage = process_usage(*_DEDUP, path, "--workers", 1)
        size = min(len(texts), _HUGE)
        row(corpus.name, f"{size:,}", f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}")


def story_growth(options):
    header("`dedup`, ten times the documents", "Texts", "A tenth", "All", "Ratio")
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
