"""What a backfill costs in one process and on a Dask cluster, and who bears that cost."""

import resource
import time
from contextlib import contextmanager
from functools import partial

import psutil
from opensearchpy import helpers

from benchmarks import synthetic
from benchmarks.measure import ES_SIMHASH, header, process_usage, row
from benchmarks.peers import read_corpus
from benchmarks.story_accuracy import read_labels
from benchmarks.truth import labelled_scores
from es_simhash import Index
from tests.servers import Proxy, Server
from tests.servers.dask_cluster import dask_cluster

NAME = "benchmark-spread"
WORKERS = 4
DELAY, DELAYED_DOCUMENTS, SMALL_BATCH = 0.05, 8000, 20
LESS_MONITORING = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
}
"""As docs/backfill.md advises."""


@contextmanager
def filled_index(client, texts):
    client.indices.delete(index=NAME, ignore_unavailable=True)
    settings = {"number_of_shards": 4, "number_of_replicas": 0}
    mappings = {"properties": {"n": {"type": "long"}, "text": {"type": "text"}}}
    client.indices.create(index=NAME, body={"settings": settings, "mappings": mappings})
    try:
        documents = ({"_id": n, "n": n, "text": text} for n, text in enumerate(texts))
        helpers.bulk(client, documents, index=NAME)
        client.indices.refresh(index=NAME)
        yield
    finally:
        client.indices.delete(index=NAME)


def _backfill(url, *options, match="similar"):
    """Under the threshold rule, workers give exactly the verdicts of one process."""
    place = "--url", url, "--index", NAME, "--match", match
    return process_usage(*ES_SIMHASH, "backfill", *place, "--order-by", "n", *options)


def _duplicates(client):
    """The keeper of each duplicate."""
    query = {"query": {"term": {"simhash.duplicate": True}}, "_source": ["simhash.duplicate_of"]}
    hits = helpers.scan(client, query, index=NAME)
    return {int(hit["_id"]): int(hit["_source"]["simhash"]["duplicate_of"]) for hit in hits}


def _server_seconds(client):
    nodes = client.nodes.stats(metric="process")["nodes"].values()
    return sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1000


def _cpu_seconds(ids):
    return sum(sum(psutil.Process(id).cpu_times()[:2]) for id in ids)


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _in_one_process(client, url):
    server = _server_seconds(client)
    usage = _backfill(url)
    return {
        "Time, s": usage.seconds,
        "Client CPU in all, s": usage.cpu_seconds,
        "Server's CPU, s": _server_seconds(client) - server,
        "Coordinator's memory, MB": usage.megabytes,
    }


def _on_cluster(environment, client, url):
    with dask_cluster(WORKERS, environment) as cluster:
        workers = cluster.worker_ids()
        dask = [cluster.scheduler_id(), psutil.Process(workers[0]).ppid()]
        before = _cpu_seconds(workers), _cpu_seconds(dask), _server_seconds(client)
        usage = _backfill(url, "--dask", cluster.address)
        after = _cpu_seconds(workers), _cpu_seconds(dask), _server_seconds(client)
        peaks = cluster.client.run(_peak_megabytes).values()
    of_workers, of_dask, of_server = (end - start for start, end in zip(before, after, strict=True))
    in_all = usage.cpu_seconds + of_workers + of_dask
    return {
        "Time, s": usage.seconds,
        "Client CPU in all, s": in_all,
        "Server's CPU, s": of_server,
        "Coordinator's memory, MB": usage.megabytes,
        "Largest worker's memory, MB": max(peaks),
        "Coordinator's share of client CPU, %": 100 * usage.cpu_seconds / in_all,
        "Share of Dask's scheduler and supervisor, %": 100 * of_dask / in_all,
    }


def spread(client, options):
    advised = {
        "One process": _in_one_process,
        f"{WORKERS} workers": partial(_on_cluster, LESS_MONITORING),
    }
    untuned = {f"{WORKERS} workers with Dask's defaults": partial(_on_cluster, {})}
    for count, jobs in ((options.documents // 10, advised | untuned), (options.documents, advised)):
        first = None
        for name, job in jobs.items():
            with filled_index(client, synthetic.news_like(count)):
                figures = job(client, options.url)
                duplicates = _duplicates(client)
            alone, expected = first = first or (figures, duplicates)
            if duplicates != expected:
                raise SystemExit("the cluster's verdicts differ from those of one process")
            title = f"`backfill` of {count:,} documents with {len(duplicates):,} duplicates"
            header(title, name, "Figure", "Against one process")
            for what, figure in figures.items():
                row(what, f"{figure:.1f}", f"{figure / alone[what]:.2f}" if what in alone else "")


def latency(client, options):
    def seconds(url, *more):
        with filled_index(client, synthetic.news_like(DELAYED_DOCUMENTS)):
            return _backfill(url, "--batch-size", SMALL_BATCH, *more).seconds

    def on_cluster(workers, url):
        with dask_cluster(workers) as cluster:
            return seconds(url, "--dask", cluster.address)

    jobs = {"One process": seconds, "1 worker": partial(on_cluster, 1)}
    jobs[f"{WORKERS} workers"] = partial(on_cluster, WORKERS)
    with Proxy(Server("benchmark", options.url)) as proxy:
        proxy.on(times=None).run(lambda _: time.sleep(DELAY))
        times = {name: job(proxy.url) for name, job in jobs.items()}
    title = f"`backfill` in batches of {SMALL_BATCH}, with {DELAY * 1000:.0f} ms added to a request"
    header(title, "On", "Seconds", "Speed against 1 worker")
    for name, taken in times.items():
        row(name, f"{taken:.1f}", f"{times['1 worker'] / taken:.2f}x")


def spread_stories(client, options):
    title = "`backfill --match story`"
    header(title, "Corpus", "Workers", "Duplicates", "F1", "Double keepers", "Orphans")
    for corpus in options.corpora:
        records = read_corpus(corpus)
        labels = read_labels(corpus, records)
        for workers in (1, WORKERS) if labels else ():
            with filled_index(client, (record["text"] for record in records)):
                _backfill(options.url, "--workers", workers, match="story")
                duplicates = _duplicates(client)
                faults = Index(client, NAME).repair(order_by="n")
            keepers = [duplicates.get(n) for n in range(len(records))]
            precision, recall = labelled_scores(labels, keepers)
            f1 = f"{2 * precision * recall / (precision + recall):.3f}"
            row(corpus.name, workers, len(duplicates), f1, faults.rival_keepers, faults.orphans)
