"""A one-shard index of uniform fingerprints, with neighbours planted around known queries."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from es_simhash import Fingerprint, Index
from es_simhash.core.content import Content
from es_simhash.core.fingerprinting.signatures import bare_signatures
from es_simhash.core.format.marks import describe
from es_simhash.core.jsontext import dumps

QUERIES = 500
_PLANTED_AT = (1, 3, 5, 7, 11)
_BULK = 5000


def fingerprints_and_queries(count):
    rng = np.random.default_rng(count)
    values = rng.integers(0, 2**64, count, np.uint64)
    queries = rng.integers(0, 2**64, QUERIES, np.uint64).tolist()
    places = iter(rng.choice(count, QUERIES * len(_PLANTED_AT), replace=False))
    for query in queries:
        for distance in _PLANTED_AT:
            flipped = sum(1 << int(bit) for bit in rng.choice(64, distance, replace=False))
            values[next(places)] = query ^ flipped
    return values, [Fingerprint(query) for query in queries]


def merged_copy(client, index):
    """The same index in one segment, as one that is no longer written to can be."""
    name = f"{index.name}-merged"
    if not client.indices.exists(index=name):
        client.indices.put_settings(index=index.name, body={"index.blocks.write": True})
        unblocked = {"settings": {"index.blocks.write": False}}
        client.indices.clone(index=index.name, target=name, body=unblocked)
        client.cluster.health(index=name, wait_for_status="yellow")
    client.indices.forcemerge(index=name, max_num_segments=1)
    client.indices.refresh(index=name)
    return Index(client, name)


def load(client, values):
    """The index, built unless an earlier run left it whole. A document's id is its position."""
    name = f"benchmark-fingerprints-{len(values)}"
    index = Index(client, name, fingerprint_field="fingerprint")
    if client.indices.exists(index=name) and client.count(index=name)["count"] == len(values):
        return index
    client.indices.delete(index=name, ignore_unavailable=True)
    settings = {"number_of_replicas": 0, "refresh_interval": -1, "translog.durability": "async"}
    client.indices.create(index=name, body={"settings": settings})
    index.setup()
    stored_settings = index.settings

    def send(start):
        some = [Fingerprint(value) for value in values[start : start + _BULK].tolist()]
        contents = [Content(fingerprint=fingerprint) for fingerprint in some]
        described = describe(contents, bare_signatures(some), stored_settings)
        body = b"".join(
            b'{"index":{"_id":"%d"}}\n{"simhash":%b}\n'
            % (id, dumps(marks | {"group": marks["digest"], "duplicate": False}))
            for id, marks in enumerate(described, start)
        )
        if client.bulk(index=name, body=body, filter_path="errors")["errors"]:
            raise SystemExit(f"{name} refused a document")

    with ThreadPoolExecutor(3) as senders:
        list(senders.map(send, range(0, len(values), _BULK)))
    client.indices.refresh(index=name)
    return index
