"""Prints how well each rule and each peer agrees with a reader about what is the same story.

uv run --group bench python -m benchmarks.story_accuracy CORPUS.jsonl.gz...

The labels are in NAME.pairs.tsv beside the corpus (earlier id, later id, `same` or `different`).
Without that file, two texts are one story if they have one `cluster`.
Each cell has the F1, the wrongly merged pairs among the labelled ones, and the share of strangers.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.accuracy import es_simhash_keepers
from benchmarks.measure import header, row
from benchmarks.peers import PEERS, read_corpus
from benchmarks.truth import labelled_scores, pair_scores, strangers

METHODS = {
    "Story rule": partial(es_simhash_keepers, match="story"),
    "Threshold rule": partial(es_simhash_keepers, match="similar"),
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


def cell(records, labels, keepers):
    found = f"{strangers([record['text'] for record in records], keepers):.1%}"
    if labels:
        precision, recall = labelled_scores(labels, keepers)
        groups = [position if keeper is None else keeper for position, keeper in enumerate(keepers)]
        wrong = sum(groups[a] == groups[b] and not same for (a, b), same in labels.items())
        found = f"{wrong}, {found}"
    elif "cluster" in records[0]:
        precision, recall = pair_scores([record["cluster"] for record in records], keepers)
    else:
        return found
    return f"{2 * precision * recall / (precision + recall) if recall else 0:.3f}, {found}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpora", nargs="+", type=Path, help="JSON Lines with `id` and `text`")
    corpora = parser.parse_args().corpora
    header("The same story", "Corpus", *METHODS)
    for corpus in corpora:
        records = read_corpus(corpus)
        texts, labels = [record["text"] for record in records], read_labels(corpus, records)
        cells = (cell(records, labels, list(method(texts))) for method in METHODS.values())
        row(corpus.name.partition(".")[0], *cells)


if __name__ == "__main__":
    main()
