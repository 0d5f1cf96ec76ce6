"""Look-ups among many fingerprints, against the band query through the same client."""

from functools import partial

import numpy as np

from benchmarks import fingerprint_index
from benchmarks.measure import header, race, row, timed
from es_simhash import band_query, rerank

_SCRIPT = "Long.bitCount(doc['simhash.bits'].value ^ params.bits) <= params.distance"


class Bench:
    def __init__(self, client, count):
        self.client = client
        self.values, self.queries = fingerprint_index.fingerprints_and_queries(count)
        self.index = fingerprint_index.load(client, self.values)
        self._unused = 0

    def plain_bands(self, query, distance):
        return self._search({"query": band_query(query, distance), "size": 10_000}, query, distance)

    def scripted_bands(self, query, distance):
        params = {"bits": query.value - (query.value >> 63 << 64), "distance": distance}
        script = {"script": {"script": {"source": _SCRIPT, "params": params}}}
        clauses = {"bool": {"filter": [band_query(query, distance), script]}}
        return self._search({"query": clauses, "size": 1000, "sort": ["_doc"]}, query, distance)

    def one_by_one(self, find, distance, count, exact=True):
        """Milliseconds a query."""
        return self._run(
            lambda some: [find(query, distance) for query in some], distance, count, exact
        )

    def batched(self, distance):
        find = partial(self.index.find_many, max_distance=distance)
        return self._run(find, distance, len(self.queries), exact=True)

    def warm_up(self):
        """Until the JVM has compiled both kinds of query."""
        for query in self.queries:
            for distance in (3, 7):
                self.index.find(query, distance, plan="blocks")
        self.one_by_one(self.scripted_bands, 7, 100)

    def _run(self, find_all, distance, count, exact):
        queries = [self.queries[(self._unused + n) % len(self.queries)] for n in range(count)]
        self._unused += count
        # Or the server would answer a repeated filter from its cache.
        self.client.indices.clear_cache(index=self.index.name)
        answers = []
        seconds = timed(lambda: answers.extend(find_all(queries)))
        for query, matches in list(zip(queries, answers, strict=True))[:20] if exact else ():
            near = np.flatnonzero(np.bitwise_count(self.values ^ query.value) <= distance)
            if sorted(int(match.id) for match in matches) != near.tolist():
                raise SystemExit(f"{query} within {distance} bits differs from brute force")
        return 1000 * seconds / count

    def _search(self, body, query, distance):
        body |= {"_source": ["simhash.fingerprint"], "track_total_hits": False}
        reply = self.client.search(index=self.index.name, body=body)
        return rerank(reply["hits"]["hits"], query, distance)


def find(client, options):
    bench = Bench(client, options.fingerprints)
    bench.warm_up()
    ms = race(
        {
            "find": lambda: bench.one_by_one(bench.index.find, 7, 100),
            "plain": lambda: bench.one_by_one(bench.plain_bands, 7, 5, exact=False),
            "script": lambda: bench.one_by_one(bench.scripted_bands, 7, 50),
            "batched": lambda: bench.batched(3),
            "script at 3": lambda: bench.one_by_one(bench.scripted_bands, 3, 50),
        },
        rounds=2 * options.rounds + 1,
    )
    header(f"Look-ups among {options.fingerprints:,}", "Ours", "ms", "Peer", "ms", "Ratio")
    for ours, label, peer, peer_label in (
        ("find", "`find`, 7 bits", "plain", "band query, `size` 10,000"),
        ("find", "`find`, 7 bits", "script", "band query with a script"),
        ("batched", "`find_many`, 3 bits", "script at 3", "band query with a script"),
    ):
        row(label, f"{ms[ours]:.3f}", peer_label, f"{ms[peer]:.1f}", f"{ms[peer] / ms[ours]:.1f}x")


def crossover(client, options):
    header("Bands or blocks, ms", "Documents", "Bands, 3", "Blocks, 3", "Bands, 7", "Blocks, 7")
    for count in (3000, 10_000, 30_000, 100_000, 200_000):
        bench = Bench(client, count)
        bench.warm_up()
        plans = {
            (distance, plan): partial(
                bench.one_by_one, partial(bench.index.find, plan=plan), distance, 100
            )
            for distance in (3, 7)
            for plan in ("bands", "blocks")
        }
        row(f"{count:,}", *(f"{ms:.2f}" for ms in race(plans, 2 * options.rounds + 1).values()))


def cost_model(client, options):
    """Time is a fixed cost plus a cost for each document that shares a block by chance."""
    sizes = [options.fingerprints // 10, options.fingerprints, options.fingerprints * 5]
    chance = {3: 8 / 2**24, 7: 68 / 2**16, 11: 548 / 2**16}
    measured = []
    for count in sizes:
        bench = Bench(client, count)
        bench.warm_up()
        find = partial(bench.index.find, plan="blocks")
        runs = {k: partial(bench.one_by_one, find, k, 20 if k == 11 else 100) for k in chance}
        measured.append(race(runs, 2 * options.rounds + 1))

    # Fitted without the largest index, so that it is a test of the model.
    candidates = np.array([count * share for count in sizes[:2] for share in chance.values()])
    times = np.array([ms[k] for ms in measured[:2] for k in chance])
    terms = np.tile([8, 68, 548], 2)
    causes = np.column_stack([np.ones(len(times)), terms, candidates])
    (fixed, per_term, per_candidate), *_ = np.linalg.lstsq(
        causes / times[:, None], np.ones(len(times))
    )
    title = f"{fixed:.2f} ms + {per_term * 1e3:.2f} µs a term"
    title += f" + {per_candidate * 1e6:.0f} ns a candidate"
    header(f"Cost model: {title}", "Documents", *(f"{k} bits: measured / model" for k in chance))
    for count, ms in zip([*sizes, 10**8, 10**9], [*measured, None, None], strict=True):
        model = fixed + per_term * terms[:3] + per_candidate * count * np.array([*chance.values()])
        seen = [f"{ms[k]:.2f}" if ms else "none" for k in chance]
        row(f"{count:,}", *(f"{a} / {b:.2f}" for a, b in zip(seen, model, strict=True)))
