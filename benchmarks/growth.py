"""Time and peak memory for ten times the input, on the inputs that are hardest on them."""

import json
from functools import partial
from itertools import cycle

from benchmarks import synthetic
from benchmarks.measure import ES_SIMHASH, growth_row, header, process_usage
from benchmarks.peers import read_corpus
from benchmarks.writes import NAME, empty_index
from es_simhash import Index

_MEGABYTE = 10**6
_COPIES = 3


def growth(client, options):
    header("Ten times the input, whole process", "Job", "A tenth", "All", "Ratio")
    for order, is_shuffled in (("in order", False), ("shuffled", True)):
        usages = [_recurring(options, count, is_shuffled) for count in (10_000, 100_000)]
        growth_row(f"`dedup --within 30m`, one text hourly 100,000 times, {order}", usages)
    for corpus in options.corpora:
        usages = [_compare(options, corpus, size * _MEGABYTE) for size in (1, 10)]
        growth_row(f"`compare`, two texts of 10 MB from {corpus.name}", usages)
    repairs, prunes = zip(*map(partial(_large_documents, client, options), (30, 300)), strict=True)
    growth_row("`repair`, 300 documents of 1 MB", repairs)
    growth_row("`prune`, 300 documents of 1 MB", prunes)


def _recurring(options, count, is_shuffled):
    path = options.scratch / "recurring.jsonl"
    lines = (json.dumps(record) + "\n" for record in synthetic.hourly(count, is_shuffled))
    path.write_text("".join(lines))
    window = ("--within", "30m", "--time-field", "published")
    return process_usage(*ES_SIMHASH, "dedup", path, *window, "--json")


def _compare(options, corpus, size):
    """The corpus as one text, against a copy with an edit every 2,000 characters."""
    texts, joined = cycle(read_corpus(corpus)), bytearray()
    while len(joined) < size:
        joined += next(texts)["text"].encode() + b"\n"
    text = joined[:size].decode(errors="ignore")
    edited = "new".join(text[at : at + 1997] for at in range(0, len(text), 2000))
    paths = options.scratch / "a.txt", options.scratch / "b.txt"
    for path, content in zip(paths, (text, edited), strict=True):
        path.write_text(content, encoding="utf-8")
    return process_usage(*ES_SIMHASH, "compare", "--files", *paths)


def _large_documents(client, options, count):
    """Every story has lost its keeper, so `repair` judges them all. `prune` then deletes most."""
    stories = count // _COPIES
    records = (
        {"id": f"{story}-{copy}", "text": text}
        for story, text in enumerate(synthetic.long_texts(stories, _MEGABYTE))
        for copy in range(_COPIES + 1)
    )
    place = ("--url", options.url, "--index", NAME)
    backup = options.scratch / "pruned.jsonl"
    with empty_index(client, is_searchable=False):
        with Index(client, NAME) as index:
            keepers = [v.id for v in index.ingest(records) if v.status == "unique"]
        for id in keepers:
            client.delete(index=NAME, id=id)
        client.indices.refresh(index=NAME)
        repair = process_usage(*ES_SIMHASH, "repair", *place)
        prune = process_usage(*ES_SIMHASH, "prune", "--confirm", "--backup", backup, *place)
        backup.unlink()
        client.indices.refresh(index=NAME)
        if (left := client.count(index=NAME)["count"]) != stories:
            raise SystemExit(f"{left} documents are left of {stories} stories")
    return repair, prune
