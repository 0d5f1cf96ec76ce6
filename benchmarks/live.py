"""What a live feed costs: `add` from one caller or many, and writers that take turns."""

import asyncio
import json
import re
import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urlencode

from opensearchpy import OpenSearch, Urllib3HttpConnection, helpers

import es_simhash
from benchmarks.measure import ES_SIMHASH, header, output_of, race, row, timed
from benchmarks.peers import read_corpus
from benchmarks.writes import NAME, empty_index
from es_simhash import Index

_WARM_UP = 200
_ALONE = 500
_TOGETHER = 3000
_THREADS = 16
_TASKS = 200
_WRITERS = 3


def live(client, options):
    records = read_corpus(options.corpora[0])
    if len(records) < _WARM_UP + _TOGETHER:
        raise SystemExit(f"`live` needs a first corpus of {_WARM_UP + _TOGETHER:,} records or more")
    _latency(client, options, records)
    _many_callers(client, options, records)
    _writers(client, options, records[:_TOGETHER])


def _counting_client(url, counts):
    class Counting(Urllib3HttpConnection):
        def perform_request(self, method, url, params=None, *args, **kwargs):
            refreshes = re.search("/_refresh|refresh=(?!false)", f"{url}?{urlencode(params or {})}")
            counts.update(requests=1, refreshes=1 if refreshes else 0)
            return super().perform_request(method, url, params, *args, **kwargs)

    return OpenSearch(url, connection_class=Counting)


def _one_by_one(write, records, counts):
    """The median seconds of a call, and the requests and refreshes that it makes on average."""
    for record in records[:_WARM_UP]:
        write(record)
    counts.clear()
    seconds = [timed(partial(write, record)) for record in records[_WARM_UP:][:_ALONE]]
    return statistics.median(seconds), counts["requests"] / _ALONE, counts["refreshes"] / _ALONE


def _latency(client, options, records):
    counts = Counter()
    counted = _counting_client(options.url, counts)

    def plain():
        with empty_index(client):
            return _one_by_one(
                lambda record: counted.index(index=NAME, id=record["id"], body=record),
                records,
                counts,
            )

    def ours():
        with empty_index(client), Index(counted, NAME) as index:
            return _one_by_one(index.add, records, counts)

    ours()  # for the JVM to warm up
    rounds = [(plain(), ours()) for _ in range(options.rounds)]
    medians = [
        [statistics.median(column) for column in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    ]
    header("One document, one caller", "Call", "Requests", "Refreshes", "Median ms", "Ratio")
    for call, figures in zip(("`client.index`", "`add`"), medians, strict=True):
        seconds, requests, refreshes = figures
        ratio = f"{seconds / medians[0][0]:.1f}x"
        row(call, f"{requests:.2f}", f"{refreshes:.3f}", f"{1000 * seconds:.1f}", ratio)


def _seconds_in_threads(url, first, rest, threads):
    client = OpenSearch(url, pool_maxsize=threads)
    with Index(client, NAME) as index, ThreadPoolExecutor(threads) as pool:
        list(pool.map(index.add, first))
        return timed(lambda: list(pool.map(index.add, rest)))


async def _seconds_in_tasks(url, first, rest):
    async def add_all(records):
        async def caller(share):
            for record in share:
                await index.add(record)

        await asyncio.gather(*(caller(records[at::_TASKS]) for at in range(_TASKS)))

    clock = asyncio.get_running_loop().time
    async with es_simhash.AsyncIndex(url, NAME) as index:
        await add_all(first)
        start = clock()
        await add_all(rest)
        return clock() - start


def _many_callers(client, options, records):
    def rate(count, seconds_for):
        with empty_index(client):
            return count / seconds_for(options.url, records[:_WARM_UP], records[_WARM_UP:][:count])

    callers = {
        "One": (_ALONE, partial(_seconds_in_threads, threads=1)),
        f"{_THREADS} threads": (_TOGETHER, partial(_seconds_in_threads, threads=_THREADS)),
        f"{_TASKS} tasks": (_TOGETHER, lambda *work: asyncio.run(_seconds_in_tasks(*work))),
    }
    rates = race({name: partial(rate, *how) for name, how in callers.items()}, options.rounds)
    header("`add` from many callers", "Callers", "Documents a second", "Ratio")
    for name, value in rates.items():
        row(name, f"{value:,.0f}", f"{value / rates['One']:.1f}x")


def _double_keepers(client):
    """Keepers that have the very text of another keeper."""
    client.indices.refresh(index=NAME)
    query = {"query": {"term": {"simhash.duplicate": False}}}
    marks = [hit["_source"]["simhash"] for hit in helpers.scan(client, query, index=NAME)]
    digests = [its["digest"] for its in marks if "bits" in its]
    return len(digests) - len(set(digests))


def _writers(client, options, records):
    """Every writer has the same stories under ids of its own. The plain run reads all the files."""
    paths = [options.scratch / f"writer-{number}.jsonl" for number in range(_WRITERS)]
    for path in paths:
        own = ({**record, "id": f"{path.stem}-{record['id']}"} for record in records)
        path.write_text("".join(json.dumps(record) + "\n" for record in own))
    ingest = partial(output_of, *ES_SIMHASH, "ingest", "--url", options.url, "--index", NAME)
    doubles = Counter()

    def rate(name, commands):
        with empty_index(client), ThreadPoolExecutor(len(commands)) as pool:
            seconds = timed(lambda: list(pool.map(lambda command: ingest(*command), commands)))
            doubles[name] += _double_keepers(client)
        return _WRITERS * len(records) / seconds

    plain = "One plain `ingest`"
    runs = {plain: [paths], f"{_WRITERS} with `--exclusive`": [[p, "--exclusive"] for p in paths]}
    rates = race({name: partial(rate, name, run) for name, run in runs.items()}, options.rounds)
    header("Writer processes", "Writers", "Documents a second", "Ratio", "Double keepers")
    for name, value in rates.items():
        row(name, f"{value:,.0f}", f"{value / rates[plain]:.2f}", doubles[name])
