"""What `ingest` and `backfill` cost beside plain indexing, and how they scale."""

import warnings
from collections import deque
from contextlib import contextmanager
from functools import partial

from opensearchpy import helpers

from benchmarks import synthetic
from benchmarks.measure import ES_SIMHASH, growth_row, header, process_usage, race, row, timed
from benchmarks.peers import read_corpus
from benchmarks.templates import template_table
from es_simhash import Index, SimhashWarning

NAME = "benchmark-writes"


@contextmanager
def empty_index(client, is_searchable=True):
    client.indices.delete(index=NAME, ignore_unavailable=True)
    text = {"type": "text", "index": is_searchable}
    mappings = {"properties": {"id": {"type": "keyword"}, "text": text}}
    # OpenSearch would have the last refresh wait seconds for a merge, in some runs and not others.
    settings = {"number_of_replicas": 0, "merge_on_flush.enabled": False}
    client.indices.create(index=NAME, body={"settings": settings, "mappings": mappings})
    try:
        yield
    finally:
        client.indices.delete(index=NAME)


def _bulk(client, actions):
    deque(helpers.streaming_bulk(client, actions, index=NAME), maxlen=0)
    client.indices.refresh(index=NAME)


def _plain_bulk(client, records):
    _bulk(client, ({"_id": record["id"], "_source": record} for record in records))


def _plain_update(client, records):
    hits = helpers.scan(client, index=NAME)
    _bulk(
        client, ({"_op_type": "update", "_id": hit["_id"], "doc": {"seen": True}} for hit in hits)
    )


def _ingest(client, records, **settings):
    deque(Index(client, NAME, **settings).ingest(records), maxlen=0)


_ingest_similar = partial(_ingest, match="similar")


def _backfill(client, records):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SimhashWarning)
        Index(client, NAME).backfill()


def _rate(client, records, job, is_filled):
    with empty_index(client):
        if is_filled:
            _plain_bulk(client, records)
        return len(records) / timed(lambda: job(client, records))


def writes(client, options):
    records = read_corpus(options.corpora[0])
    header(f"Documents a second, {options.corpora[0].name}", "Job", "Ours", "Plain", "Ratio")
    for jobs, is_filled in (
        (
            {
                "plain": _plain_bulk,
                "`ingest`": _ingest,
                "`ingest --match similar`": _ingest_similar,
            },
            False,
        ),
        ({"plain": _plain_update, "`backfill`": _backfill}, True),
    ):
        runs = {name: partial(_rate, client, records, job, is_filled) for name, job in jobs.items()}
        race(runs, 1)  # for the JVM to warm up
        rates = race(runs, options.rounds)
        plain = rates.pop("plain")
        for name, ours in rates.items():
            row(name, f"{ours:,.0f}", f"{plain:,.0f}", f"{ours / plain:.2f}")


def template_ingest(client, options):
    def prepare(name, texts):
        records = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
        return lambda: len(records) / _rate(client, records, _ingest, is_filled=False)

    template_table("ingest", prepare, options.rounds)


def _merged_bytes(client, records, job):
    with empty_index(client):
        job(client, records)
        client.indices.flush(index=NAME)
        client.indices.forcemerge(index=NAME, max_num_segments=1)
        client.indices.refresh(index=NAME)
        (shard,) = client.indices.segments(index=NAME)["indices"][NAME]["shards"]["0"]
        (segment,) = (segment for segment in shard["segments"].values() if segment["search"])
        return segment["size_in_bytes"] / len(records)


def size(client, options):
    header(
        "Bytes a document, merged to one segment",
        "Corpus",
        "Plain",
        "Added",
        "Added by `--match similar`",
    )
    for corpus in options.corpora:
        records = read_corpus(corpus)
        jobs = (_plain_bulk, _ingest, _ingest_similar)
        plain, *ours = (_merged_bytes(client, records, job) for job in jobs)
        row(corpus.name, f"{plain:,.0f}", *(f"{size - plain:,.0f}" for size in ours))


def scale(client, options):
    counts = (options.documents // 10, options.documents)
    header("Ten times the documents", "Job", *(f"{count:,}" for count in counts), "Ratio")
    paths = [
        synthetic.write_records(options.scratch / f"{count}.jsonl", synthetic.news_like(count))
        for count in counts
    ]
    place = ("--url", options.url, "--index", NAME)
    growth_row("`dedup`", [process_usage(*ES_SIMHASH, "dedup", path, "--json") for path in paths])
    ingests, reports = [], []
    page = options.scratch / "report.html"
    for path in paths:
        with empty_index(client):
            ingests.append(process_usage(*ES_SIMHASH, "ingest", path, *place))
            reports.append(process_usage(*ES_SIMHASH, "report", "-o", page, *place))
            page.unlink()
    growth_row("`ingest`", ingests)
    growth_row("`report` on the index", reports)
