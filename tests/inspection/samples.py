"""The documents that these tests look at."""

import json
import random
from pathlib import Path

from tests.texts import excerpt, repost, story

ROOT = Path(__file__).parents[2]
NEWS_FILE = ROOT / "examples" / "news.jsonl"
NEWS = [json.loads(line) for line in NEWS_FILE.read_text(encoding="utf-8").splitlines()]
STORIES_FILE = ROOT / "examples" / "stories.jsonl"
STORIES = [json.loads(line) for line in STORIES_FILE.read_text(encoding="utf-8").splitlines()]
RELATIONS = {
    "bridge-copy": ("bridge", "copy"),
    "bridge-cut": ("bridge", "shorter"),
    "metro-update": ("metro", "longer"),
}


def stories(copies):
    """Story n is `n-0`, and has `copies[n]` reposts: `n-1`, `n-2` and so on."""
    return [
        {"id": f"{seed}-{edit}", "text": repost(seed, edit) if edit else story(seed)}
        for seed, count in enumerate(copies)
        for edit in range(count + 1)
    ]


def drifting(seeds):
    """Shuffled windows on long stories, so that every threshold gives another answer."""
    rng = random.Random(seeds)
    texts = [
        excerpt(seed, start) for seed in range(seeds) for start in rng.sample(range(40), seed % 6)
    ]
    rng.shuffle(texts)
    return [{"id": f"d{number}", "text": text} for number, text in enumerate(texts)]


def fill(place, documents, **settings):
    with place.open(**settings) as index:
        return list(index.ingest(documents))
