"""Draws from a seed who writes what, and which faults they may meet."""

import random
from dataclasses import dataclass

from tests.simulation.network import FAULTS
from tests.texts import excerpt, repost, story

_STORIES = [
    [story(2), repost(2), repost(2, 2)],
    [story(3), repost(3)],
    [excerpt(1, start, 30) for start in (0, 3, 6, 9)],  # a chain: its ends do not match
]
THRESHOLD_RULE = {"match": "similar"}


@dataclass(frozen=True)
class Weather:
    faults: list[str]
    most_faults: int
    write_risk: float
    """The chance that a write meets a fault. That is where one can do most harm."""
    refresh_chance: float
    """That the server refreshes by itself before a request."""
    shards_refresh_apart: bool


@dataclass(frozen=True)
class Job:
    kind: str
    """A function of `jobs.py`."""
    records: list[dict]
    policy: str
    batch_size: int
    max_wait: float | None
    delay: float


@dataclass(frozen=True)
class Plan:
    seed: int
    settings: dict
    """Keywords for `Index`."""
    exclusive: bool
    writers: list[list[Job]]
    """Each is a process with one `Index`, and a thread for each job."""
    old_documents: list[dict]
    """What the index holds at first, without verdicts."""
    shards: int
    weather: Weather
    constants: dict
    """The product's sizes, made small enough for a few documents to reach them."""


def draw(seed, settings=None):
    rng = random.Random(seed)
    texts = [text for copies in rng.sample(_STORIES, rng.randint(1, 2)) for text in copies]

    def record(id):
        text = "" if rng.random() < 0.03 else rng.choice(texts)
        return {"id": id, "text": text, "views": rng.randrange(100)}

    old = [record(f"old{n}") for n in range(rng.choice([0, 0, 3, 4]))]
    shared = [record(f"shared{n}") for n in range(rng.choice([0, 2, 3, 3]))] + old[:1]
    rewrite_chance = rng.choice([0, 0, 0.3])

    def records(name):
        own = [record(f"{name}{n}") for n in range(rng.randint(0 if shared else 2, 3))]
        again = rng.choices(shared + own, k=rng.randint(0, 1))
        chosen = shared[:: rng.choice([1, -1])]
        for one in own + again:
            chosen.insert(rng.randint(0, len(chosen)), one)
        return [vary(one, name) for one in chosen]

    def vary(one, name):
        if rng.random() < rewrite_chance:
            return record(one["id"])
        return one | rng.choices([{}, {"by": name}, {"views": "many"}], [6, 3, 1])[0]

    def job(name):
        kind = rng.choice(["ingest", "ingest", "add", *(["backfill"] * 2 if old else [])])
        return Job(
            kind,
            [] if kind == "backfill" else records(name),
            policy=rng.choice(["tag", "skip"]),
            batch_size=rng.choice([1, 2, 3, 10]),
            max_wait=rng.choice([None, None, None, 0.5]),
            delay=rng.choice([0, 0, 0, rng.uniform(0, 3), rng.uniform(0, 15)]),
        )

    shape = rng.choice([["ab"], ["a", "b"], ["a", "b"], ["a", "b", "c"], ["ab", "c"]])
    writers = [[job(name) for name in names] for names in shape]
    exclusive = rng.random() < 0.6
    # A few kinds at a time meet each other more often than all kinds at once would.
    faults = rng.sample(FAULTS, rng.randint(0, 3)) + ["pause past the lease"] * exclusive
    weather = Weather(
        faults,
        most_faults=rng.randint(1, 10),
        write_risk=rng.choice([0.2, 0.7]),
        refresh_chance=rng.choice([0, 0.05, 0.3]),
        shards_refresh_apart=rng.random() < 0.6,
    )
    constants = {"PROMPT_BELOW": rng.choice([1, 1, 50]), "GENERATION": rng.choice([3, 10_000])}
    constants["_ALWAYS_CHECKED"] = rng.choice([0, 200])
    return Plan(
        seed,
        settings or THRESHOLD_RULE,
        exclusive,
        writers,
        old,
        rng.randint(1, 3),
        weather,
        constants,
    )
