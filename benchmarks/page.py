"""A search page, against the same search with a hand-written collapse and cardinality."""

import random
from collections import Counter
from functools import partial

from benchmarks.measure import header, race, row, timed
from benchmarks.synthetic import news_like
from es_simhash import Index

_NAME = "benchmark-page"
_GROUP = "simhash.group"
_SHOW = ["source", "published"]
_FULL = {"facets": ["source"], "highlight": "text", "copies": 3}
_CASES = {
    "Copies, highlighting and a facet": _FULL,
    "The same, newest first": _FULL | {"sort": "published:desc"},
    "The same, tenth page": _FULL | {"offset": 90},
    "Only hits and a total": {"copies": 0},
}


def page(client, options):
    index, words = _load(client, options.articles)
    contestants = {}
    for case, asked in _CASES.items():
        ours = partial(index.search, show=_SHOW, **asked)
        contestants[case, "ours"] = partial(_milliseconds, ours, words)
        contestants[case, "peer"] = partial(
            _milliseconds, partial(_by_hand, client, **asked), words
        )
    race(contestants, 2 * options.rounds)  # to warm the JVM
    ms = race(contestants, 3 * options.rounds)
    title = f"A page of 10 stories among {options.articles:,} documents, ms"
    header(title, "Page", "`search`", "By hand", "Ratio")
    for case in _CASES:
        ours, peer = ms[case, "ours"], ms[case, "peer"]
        row(case, f"{ours:.1f}", f"{peer:.1f}", f"{ours / peer:.2f}x")
    client.indices.delete(index=_NAME)


def _load(client, count):
    """The index, and 20 words that from one document in five to one in fifty has."""
    client.indices.delete(index=_NAME, ignore_unavailable=True)
    # The request cache would answer our second round, and never a search for hits.
    settings = {"number_of_replicas": 0, "requests.cache.enable": False}
    fields = {"source": {"type": "keyword"}, "published": {"type": "date"}}
    client.indices.create(
        index=_NAME, body={"settings": settings, "mappings": {"properties": fields}}
    )
    rng, texts = random.Random(3), list(news_like(count))
    documents = [
        {"text": text, "source": f"site {rng.randrange(30)}", "published": 60_000 * number}
        for number, text in enumerate(texts)
    ]
    index = Index(client, _NAME)
    judged = count - count // 100
    list(index.ingest({"id": number, **documents[number]} for number in range(judged)))
    waiting = [line for document in documents[judged:] for line in ({"index": {}}, document)]
    client.bulk(index=_NAME, body=waiting, refresh=True)
    commonest = Counter(word for text in texts[:2000] for word in text.split()).most_common(400)
    return index, [word for word, _ in commonest[::20]]


def _milliseconds(search, words):
    return 1000 * timed(lambda: [search({"match": {"text": word}}) for word in words]) / len(words)


def _by_hand(client, query, copies, facets=(), highlight=None, sort=None, offset=0):
    stories = {"stories": {"cardinality": {"field": _GROUP}}}
    by_value = {name: {"terms": {"field": name, "size": 100}, "aggs": stories} for name in facets}
    body = {
        "query": query,
        "from": offset,
        "_source": _SHOW,
        "collapse": {"field": _GROUP},
        "aggs": stories | by_value,
    }
    if copies:
        body["collapse"]["inner_hits"] = {"name": "copies", "size": copies, "_source": _SHOW}
    if highlight:
        body["highlight"] = {"fields": {highlight: {}}}
    if sort:
        body["sort"] = [dict([sort.split(":")])]
    return client.search(index=_NAME, body=body)
