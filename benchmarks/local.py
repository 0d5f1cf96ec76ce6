"""What needs no server: fingerprints, `dedup` and start-up."""

import sys
from functools import partial

from gaoya.simhash import SimHashStringIndex
from simhash import Simhash

from benchmarks import synthetic
from benchmarks.measure import ES_SIMHASH, header, process_seconds, race, row, timed
from benchmarks.peers import read_corpus, shingle_width
from benchmarks.templates import template_table
from es_simhash import fingerprints as es_simhash_fingerprints


def _each(function, texts):
    for text in texts:
        try:
            function(text)
        except OverflowError:  # the simhash package, on a feature that repeats often
            continue


def _rate(fingerprint_all, texts):
    return sum(len(text.encode()) for text in texts) / 1e6 / timed(lambda: fingerprint_all(texts))


def fingerprints(options):
    header("Fingerprints, one core, MB/s", "Corpus", "es-simhash", "simhash", "gaoya")
    for corpus in options.corpora:
        texts = [record["text"] for record in read_corpus(corpus)]
        width = shingle_width(texts)
        gaoya = SimHashStringIndex(64, 6, 3, "char", True, (width, width)).index.doc2signature
        rates = race(
            {
                "ours": partial(_rate, es_simhash_fingerprints, texts),
                "simhash": partial(_rate, partial(_each, Simhash), texts[::20]),
                "gaoya": partial(_rate, partial(_each, gaoya), texts),
            },
            options.rounds,
        )
        ours = rates.pop("ours")
        row(corpus.name, f"{ours:.0f}", *(f"{r:.1f} ({ours / r:.1f}x)" for r in rates.values()))


def _dedup(path, *options):
    return partial(process_seconds, *ES_SIMHASH, "dedup", path, "--json", *options)


def dedup(options):
    names = ("datasketch", "gaoya", "rensa")
    header("`dedup`, whole process, seconds", "Corpus", "es-simhash", "`--match similar`", *names)
    for corpus in options.corpora:
        peers = {
            peer: partial(process_seconds, sys.executable, "-m", "benchmarks.peers", peer, corpus)
            for peer in names
        }
        rules = {"ours": _dedup(corpus), "similar": _dedup(corpus, "--match", "similar")}
        seconds = race(rules | peers, options.rounds)
        ours = seconds.pop("ours")
        row(corpus.name, f"{ours:.2f}", *(f"{s:.1f} ({s / ours:.1f}x)" for s in seconds.values()))


def template(options):
    def prepare(name, texts):
        return _dedup(synthetic.write_records(options.scratch / f"{name}.jsonl", texts))

    template_table("dedup", prepare, options.rounds)


def startup(options):
    commands = {
        "`import numpy`": [sys.executable, "-c", "import numpy"],
        "`--help`": [*ES_SIMHASH, "--help"],
        "`compare`": [*ES_SIMHASH, "compare", "The bridge is closed.", "The bridge is now closed."],
    }
    runs = {name: partial(process_seconds, *command) for name, command in commands.items()}
    seconds = race(runs, 5 * options.rounds)
    header("Start-up", "Command", "ms", "Ratio")
    for name, taken in seconds.items():
        row(name, f"{1000 * taken:.0f}", f"{taken / seconds['`import numpy`']:.1f}x")
