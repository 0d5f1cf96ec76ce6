"""Look-ups among many fingerprints, against the band query through the same client."""

from functools import partial

import numpy as np
from scipy.optimize import nnls

from benchmarks import fingerprint_index
from benchmarks.measure import header, race, row, timed
from es_simhash import band_query, rerank

_SCRIPT = "Long.bitCount(doc['simhash.bits'].value ^ params.bits) <= params.distance"


class Bench:
    def __init__(self, client, count, merged=False):
        self.client = client
        self.values, self.queries = fingerprint_index.fingerprints_and_queries(count)
        self.index = fingerprint_index.load(client, self.values)
        if merged:
            self.index = fingerprint_index.merged_copy(client, self.index)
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

    def segments(self):
        rows = self.client.cat.segments(index=self.index.name, format="json")
        return sum(segment["searchable"] == "true" for segment in rows)

    def warm_up(self, options):
        """The JVM keeps getting quicker for its first several thousand requests of a kind."""
        for _ in range(1 if options.server_is_warm else 10):
            for distance in (3, 7):
                self.one_by_one(partial(self.index.find, plan="blocks"), distance, 500)
                self.one_by_one(self.scripted_bands, distance, 100)
        options.server_is_warm = True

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
    for merged in (False, True):
        _race_finds(Bench(client, options.fingerprints, merged), options)


def _race_finds(bench, options):
    bench.warm_up(options)
    ms = race(
        {
            "find": lambda: bench.one_by_one(bench.index.find, 7, 100),
            "plain": lambda: bench.one_by_one(bench.plain_bands, 7, 5, exact=False),
            "script": lambda: bench.one_by_one(bench.scripted_bands, 7, 50),
            "batched": lambda: bench.batched(3),
            "script at 3": lambda: bench.one_by_one(bench.scripted_bands, 3, 50),
        },
        rounds=5 * options.rounds,
    )
    title = f"Look-ups among {options.fingerprints:,}, segments: {bench.segments()}"
    header(title, "Ours", "ms", "Peer", "ms", "Ratio")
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
        bench.warm_up(options)
        plans = {
            (distance, plan): partial(
                bench.one_by_one, partial(bench.index.find, plan=plan), distance, 100
            )
            for distance in (3, 7)
            for plan in ("bands", "blocks")
        }
        row(f"{count:,}", *(f"{ms:.2f}" for ms in race(plans, 2 * options.rounds + 1).values()))


def cost_model(client, options):
    """Costs for the request, each segment, each term in each segment and each chance candidate."""
    terms = np.array([8, 68, 548])
    shares = terms / [2**24, 2**16, 2**16]

    def causes(count, segments):
        return np.column_stack([np.ones(3), [segments] * 3, terms * segments, count * shares])

    runs = {}
    usual = options.fingerprints
    for count, merged in ((usual // 10, False), (usual, True), (usual, False), (usual * 5, False)):
        bench = Bench(client, count, merged)
        bench.warm_up(options)
        find = partial(bench.index.find, plan="blocks")
        for distance, queries in ((3, 100), (7, 100), (11, 20)):
            run = partial(bench.one_by_one, find, distance, queries)
            runs[(count, bench.segments()), distance] = run

    # All in one race, or a slow spell would pass for the cost of one index's size.
    measured = {}
    for (size, _), ms in race(runs, 5 * options.rounds).items():
        measured.setdefault(size, []).append(ms)

    # Fitted to relative error, and without the largest index, which is thus a test of the model.
    scaled = np.vstack([causes(*size) / np.c_[measured[size]] for size in list(measured)[:-1]])
    costs, _ = nnls(scaled, np.ones(len(scaled)))
    title = "{:.2f} ms + {:.0f} µs a segment + {:.2f} µs a term and segment + {:.0f} ns a candidate"
    columns = ("Documents", "Segments", "3 bits", "7 bits", "11 bits")
    header(f"ms, measured / model: {title.format(*costs * [1, 1e3, 1e3, 1e6])}", *columns)
    for size in [*measured, (10**8, 30), (10**9, 300)]:
        seen = [f"{ms:.1f}" for ms in measured.get(size, ())] or ["none"] * 3
        modelled = causes(*size) @ costs
        row(
            f"{size[0]:,}",
            size[1],
            *(f"{a} / {b:.1f}" for a, b in zip(seen, modelled, strict=True)),
        )
