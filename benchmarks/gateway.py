"""What the gateway costs beside our own `ingest` and the bare server, and how it lasts."""

import asyncio
import itertools
import random
import statistics
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import aiohttp
import psutil
from opensearchpy import helpers

from benchmarks.measure import header, race, row, timed
from benchmarks.peers import read_corpus
from benchmarks.writes import NAME, empty_index
from es_simhash import Index
from tests.servers import Proxy, Server
from tests.service.running import Service, indexing, items_of, ndjson, send

_SENDERS, _BULK = 4, 500
_CONNECTIONS = 200


def _ship(taker, records):
    def one(start):
        texts = {record["id"]: record["text"] for record in records[start : start + _BULK]}
        if (reply := send(taker, "POST", f"/{NAME}/_bulk", indexing(texts))).status != 200:
            raise SystemExit(reply.data)
        if failed := [item for item in items_of(reply) if "error" in item]:
            raise SystemExit(failed[0])

    with ThreadPoolExecutor(_SENDERS) as senders:
        deque(senders.map(one, range(0, len(records), _BULK)), maxlen=0)
    taker.request("POST", f"{NAME}/_refresh")


def gateway(client, options):
    records = [{"id": r["id"], "text": r["text"]} for r in read_corpus(options.corpora[0])]
    server = Server("bare", options.url)

    def rate(job, served=None):
        service = (
            Service("--url", options.url, "--index", served) if served else nullcontext(server)
        )
        with empty_index(client), service as taker:
            return len(records) / timed(lambda: job(taker, records))

    runs = {
        "ingest": partial(rate, lambda *_: deque(Index(options.url, NAME).ingest(records), 0)),
        "judged": partial(rate, _ship, NAME),
        "direct": partial(rate, _ship),
        "passed": partial(rate, _ship, "another"),
    }
    race(runs, 1)  # for the JVM to warm up
    rates = race(runs, options.rounds)
    header(f"The gateway, {options.corpora[0].name}", "Job", "Through it", "Peer", "Ratio")
    for job, ours, peer in (
        ("Documents a second, against `ingest`", "judged", "ingest"),
        ("Documents a second for another index", "passed", "direct"),
    ):
        row(job, f"{rates[ours]:,.0f}", f"{rates[peer]:,.0f}", f"{rates[ours] / rates[peer]:.2f}")

    with empty_index(client), Service("--url", options.url, "--index", "another") as service:
        _ship(server, records[:2000])
        for job, path, body in (
            ("A search", "_search", {"query": {"match": {"text": records[0]["text"][:4]}}}),
            ("A bulk of one for another index", "_bulk", indexing({"one": records[0]["text"]})),
        ):
            requests = {
                taker: partial(timed, partial(send, taker, "POST", f"/{NAME}/{path}", body))
                for taker in (service, server)
            }
            ours, direct = (1000 * median for median in race(requests, 1000).values())
            row(job, f"{ours:.2f} ms", f"{direct:.2f} ms", f"{ours - direct:+.2f} ms")


def soak(client, options):
    """Senders retry as shippers do, while a proxy spoils some of the service's requests."""
    texts = [record["text"] for record in read_corpus(options.corpora[0])]
    acknowledged, statuses, megabytes = set(), Counter(), []
    rng, numbers = random.Random(1), itertools.count()

    async def ship(session, url, until):
        batch = {}
        while time.monotonic() < until:
            await asyncio.sleep(rng.uniform(0, 20))
            batch = batch or {str(next(numbers)): rng.choice(texts) for _ in range(5)}
            async with session.post(url, data=ndjson(indexing(batch))) as reply:
                statuses[reply.status] += 1
                for item in (await reply.json()).get("items", ()):
                    if "error" not in item["index"]:
                        acknowledged.add(item["index"]["_id"])
                        del batch[item["index"]["_id"]]

    async def watch(service, proxy, until):
        process = psutil.Process(service.process.pid)
        while time.monotonic() < until:
            megabytes.append(process.memory_info().rss / 2**20)
            proxy.requests.clear()
            await asyncio.sleep(1)

    async def run(service, proxy):
        until, url = time.monotonic() + 60 * options.minutes, f"{service.url}/{NAME}/_bulk"
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            headers={"content-type": "application/x-ndjson"},
        ) as session:
            senders = (ship(session, url, until) for _ in range(_CONNECTIONS))
            await asyncio.gather(watch(service, proxy, until), *senders)

    with empty_index(client), Proxy(Server("bare", options.url)) as proxy:
        sometimes = {"times": None, "where": lambda request: rng.random() < 0.02}
        proxy.on("_bulk", **sometimes).drop_connection()
        proxy.on("_bulk", **sometimes).reject_items(0)
        proxy.on(**sometimes).fail(503)
        with Service("--url", proxy.url, "--index", NAME) as service:
            asyncio.run(run(service, proxy))
        client.indices.refresh(index=NAME)
        judged = {"query": {"exists": {"field": "simhash.group"}}, "_source": False}
        stored = {hit["_id"] for hit in helpers.scan(client, judged, index=NAME)}

    header(f"{_CONNECTIONS} connections for {options.minutes:g} minutes", "Measure", "Value")
    row("Replies by status", dict(statuses))
    row("Acknowledged documents", f"{len(acknowledged):,}")
    row("Of those, lost or without a verdict", len(acknowledged - stored))
    fifth = len(megabytes) // 5
    medians = (statistics.median(megabytes[at * fifth : (at + 1) * fifth]) for at in range(5))
    row("Megabytes, by fifths of the run", ", ".join(f"{median:.0f}" for median in medians))
    row("Megabytes at most", f"{max(megabytes):.0f}")
