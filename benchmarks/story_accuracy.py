"""Prints how well each rule and each peer agrees with a reader about what is the same story.

uv run --group bench python -m benchmarks.story_accuracy CORPUS.jsonl.gz...

The labels are in NAME.pairs.tsv beside the corpus (earlier id, later id, `same` or `different`).
Without that file, two texts are one story if they have one `cluster`.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.accuracy import es_simhash_keepers
from benchmarks.measure import header, row
from benchmarks.peers import PEERS, read_corpus
from benchmarks.truth import labelled_scores, pair_scores, strangers

METHODS = {
    "`--match story`": partial(es_simhash_keepers, match="story"),
    "Default rule": es_simhash_keepers,
    "Default rule, `--same-figures`": partial(es_simhash_keepers, same_figures=True),
    "datasketch": PEERS["datasketch"],
    "gaoya": PEERS["gaoya"],
}


def read_labels(corpus, records):
    """For each labelled pair of positions, whether it is one story. None without such a file."""
    path = corpus.with_name(f"{corpus.name.partition('.')[0]}.pairs.tsv")
    if not path.exists():
        return None
    positions = {record["id"]: position for position, record in enumerate(records)}
    lines = (line.split("\t")[:3] for line in path.read_text("utf-8").splitlines())
    return {
        (positions[a], positions[b]): label == "same"
        for a, b, label in lines
        if label in ("same", "different")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpora", nargs="+", type=Path, help="JSON Lines with `id` and `text`")
    for corpus in parser.parse_args().corpora:
        records = read_corpus(corpus)
        texts, labels = [record["text"] for record in records], read_labels(corpus, records)
        header(corpus.name, "Method", "F1", "Recall", "Precision", "Strangers")
        for name, method in METHODS.items():
            keepers = list(method(texts))
            if labels:
                precision, recall = labelled_scores(labels, keepers)
            else:
                precision, recall = pair_scores([record["cluster"] for record in records], keepers)
            f1 = 2 * precision * recall / (precision + recall) if recall else 0
            scores = f1, recall, precision, strangers(texts, keepers)
            row(name, *(f"{score:.3f}" for score in scores))


if __name__ == "__main__":
    main()
