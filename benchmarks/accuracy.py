"""Prints how many near copies each recipe and each peer catches, and how often it is right.

uv run --group bench python -m benchmarks.accuracy CORPUS.jsonl
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.measure import header, row
from benchmarks.peers import PEERS, read_corpus
from benchmarks.truth import Overlap, pair_scores
from es_simhash import dedup


def es_simhash_keepers(texts, **settings):
    documents = ({"id": position, "text": text} for position, text in enumerate(texts))
    verdicts = dedup(documents, **settings)
    return (verdict.duplicate_of and int(verdict.duplicate_of) for verdict in verdicts)


THRESHOLDS = {
    "similarity 0.7": {"match": "similar"},
    "3 bits": {"max_distance": 3},
    "7 bits": {"max_distance": 7},
}
METHODS = {
    "Story rule": partial(es_simhash_keepers, match="story"),
    **{
        f"`{recipe}`, {label}": partial(es_simhash_keepers, recipe=recipe, **threshold)
        for label, threshold in THRESHOLDS.items()
        for recipe in ("shingles", "words", "classic")
    },
    **PEERS,
}


def keepers_by(method, records, field):
    """For each record the position of its keeper, comparing only those that agree in the field."""
    parts, keepers = defaultdict(list), [None] * len(records)
    for position, record in enumerate(records):
        parts[record.get(field)].append(position)
    for positions in parts.values():
        found = method([records[position]["text"] for position in positions])
        for position, keeper in zip(positions, found, strict=True):
            keepers[position] = None if keeper is None else positions[keeper]
    return keepers


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`, and maybe `cluster`")
    parser.add_argument("--scope", help="compare only records that agree in this field")
    options = parser.parse_args()
    records = read_corpus(options.corpus)
    overlap = None if options.scope else Overlap([record["text"] for record in records])
    clusters = [record.get("cluster") for record in records]
    is_labelled = None not in clusters

    columns = ["Caught", "Precision"] * bool(overlap) + [
        "Pair precision",
        "Pair recall",
    ] * is_labelled
    header(options.corpus.name, "Method", *columns)
    for name, method in METHODS.items():
        keepers = keepers_by(method, records, options.scope)
        scores = [overlap.caught(keepers), overlap.precision(keepers)] if overlap else []
        scores += pair_scores(clusters, keepers) if is_labelled else []
        row(name, *(f"{score:.4f}" for score in scores))


if __name__ == "__main__":
    main()
