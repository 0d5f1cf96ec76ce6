"""Seeded inputs of any size."""

import json
import random
import string
from itertools import accumulate

SHARED_WORDS = (0, 75, 100, 110, 118, 140)
"""For `templated`: unrelated texts, then from faintly alike to near copies."""

_rng = random.Random(0)
_WORDS = [
    "".join(_rng.choices(string.ascii_lowercase, k=_rng.randint(2, 9))) for _ in range(50_000)
]
_ZIPF = list(accumulate(1 / (rank + 20) for rank in range(len(_WORDS))))


def _words(rng, count):
    return rng.choices(_WORDS, cum_weights=_ZIPF, k=count)


def news_like(count):
    """Texts of 60 words, of which one in ten is an earlier one with a word changed."""
    rng, recent = random.Random(1), []
    for _ in range(count):
        if recent and rng.random() < 0.1:
            words = list(rng.choice(recent))
            words[rng.randrange(len(words))] = _words(rng, 1)[0]
        else:
            words = _words(rng, 60)
            recent = [*recent[-50:], words]
        yield " ".join(words)


def templated(count, shared_words):
    """Texts of 150 words that begin alike. With 110 shared, their similarity is about 0.58."""
    rng = random.Random(2)
    template = _words(rng, shared_words)
    return (" ".join(template + _words(rng, 150 - shared_words)) for _ in range(count))


def notices(count):
    """One text of 80 words, each time with another name and other figures in it."""
    rng = random.Random(5)
    words = _words(rng, 80)
    for _ in range(count):
        for slot in (1, 30, 55):
            words[slot] = " ".join(rng.choices(_WORDS, k=2)).title()
            words[slot + 8] = f"{rng.uniform(1, 999):.2f}"
        yield " ".join(words)


def with_footer(count):
    """Unrelated texts of 40 words, each above the same 150."""
    rng = random.Random(6)
    footer = " ".join(_words(rng, 150))
    return (f"{' '.join(_words(rng, 40))}.\n{footer}" for _ in range(count))


def hourly(count, is_shuffled):
    """Records of one text that comes back every hour."""
    rng, hours = random.Random(3), list(range(count))
    text = " ".join(_words(rng, 60))
    if is_shuffled:
        rng.shuffle(hours)
    return ({"id": f"d{h}", "text": text, "published": 1_500_000_000 + 3600 * h} for h in hours)


def long_texts(count, characters):
    """Unrelated texts, each a passage repeated up to this length."""
    rng = random.Random(4)
    for _ in range(count):
        passage = " ".join(_words(rng, 2000)) + "\n"
        yield (passage * (characters // len(passage) + 1))[:characters]


def write_records(path, texts):
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(texts):
            file.write(json.dumps({"id": f"d{number}", "text": text}) + "\n")
    return path
