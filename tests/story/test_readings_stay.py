"""What the rule reads in many varied pairs, so that no constant of it changes unnoticed.

A deliberate change alters verdicts, and so needs a new stored format. Then write readings.json anew
with `python -m tests.story.test_readings_stay`.
"""

import json
import random
import re
import zlib
from collections import Counter
from pathlib import Path

import pytest

from es_simhash.core.matching import boilerplate
from es_simhash.core.story import signs
from es_simhash.core.story.measures import Findings
from es_simhash.core.story.model import THRESHOLD, released_model
from es_simhash.core.story.reading import chunks_of_pairs, prose_of, read_pairs
from tests.story.articles import FERRY, LIBRARY, OTHERS, SMALL_PRINT
from tests.story.test_reading import DIFFERENT, SAME

PATH = Path(__file__).with_name("readings.json")
WORDS, CHARACTERS = " ".join([*FERRY, *OTHERS]).split(), list("".join(LIBRARY))
EXTRAS = [
    *("\n", "\n\n", ":", "?\n", ". ", "“", "”", "\n> ", "\nJo wrote:\n| ", "\nFrom: Jo\nTo: Al\n"),
    *("\nFrom: Jo\nThe day it was sent: May\n", "7 + 2", "$5", "C#", "Kestrel", "Kestrels", "May"),
    *("314", "1987", "3141", "3197", "31415", "314159", "3141592"),
]


def edited(rng):
    words, join = (WORDS, " ".join) if rng.random() < 0.8 else (CHARACTERS, "".join)

    def run(length):
        start = rng.randrange(len(words))
        return (words * 2)[start : start + length]

    text = run(rng.choice([rng.randint(2, 15), rng.randint(15, 70), rng.randint(70, 200)]))
    for _ in range(rng.randint(0, len(text) // 5)):
        text.insert(rng.randrange(len(text)), rng.choice(EXTRAS))
    text += text[: rng.randint(8, 16)] * rng.choice([0, 0, 0, 1])
    text += [*words[:5], "7"] * rng.choice([0] * 9 + [8, 9, 10])
    pair = [list(text), list(text)]
    for _ in range(rng.randint(1, 8)):
        at, length = rng.randrange(len(text)), rng.choice([1, 1, 2, rng.randint(1, 35)])
        for own in rng.sample(pair, rng.randint(1, 2)):
            slip = [word[:-1] + "x" for word in own[at : at + 1]]
            own[at : at + rng.choice([0, 1, length])] = rng.choice(
                [run(length), slip, [rng.choice(EXTRAS)], []]
            )
    return tuple(map(join, pair))


def mails(rng):
    def line(most):
        return " ".join(rng.choices(WORDS, k=most)).replace(".", "")[: rng.randint(1, most)].strip()

    def lines(count, most):
        return [line(most) + rng.choice(["", "", "."]) for _ in range(rng.randint(0, count))]

    notice = [part for one in SMALL_PRINT.split(". ") for part in (f"{one}.", *lines(1, 420))]
    card = [*lines(8, rng.choice([36, 140])), *["Tel 0100"] * rng.randint(0, 1)]
    footer = [*card, *notice[: rng.randint(0, 8)], *lines(1, 400)]
    opening = rng.choice(["", "Hi,\n"])
    return tuple(opening + "\n".join([f"{line(50)}.", *footer]) for _ in "ab")


def long_mails(length):
    body = f"{' '.join([*FERRY, *OTHERS])}\n{SMALL_PRINT}\n" * 2
    return tuple(f"{own}\nRegards\n{body}"[:length] for own in ("Lunch is off", "Boiler fixed"))


def findings():
    rng, model = random.Random(1), released_model()
    letters = [mails(rng) for _ in range(300)]
    pairs = [pair[:2] for pair in (*SAME.values(), *DIFFERENT.values())]
    pairs += [edited(rng) for _ in range(1200)] + letters[:40]
    pairs += [long_mails(length) for length in (3000, 3001)]
    pairs += [tuple(f"{FERRY[0]} {s}5".ljust(n) for s in "$€") for n in (300, 301)]
    found = Counter()
    for chunk in chunks_of_pairs(prose_of(pairs)):
        found.update({name: float(v.sum()) for name, v in Findings(chunk).measures().items()})
    for reading in read_pairs(pairs, model):
        chance = reading.chance(model, [0, 0, 0, 1, 3])
        found.update([f"relation {reading.relation}", f"objection {reading.objection}"])
        found.update(chances=chance, matches=int(chance >= THRESHOLD))
        found.update(commonness=reading.commonness([0, 0, 0, 1, 3]))
        found.update(dict(zip((f"test {n}" for n in model.tests), reading.margins, strict=True)))
    stripped = [boilerplate.without_boilerplate(*pair) for pair in letters]
    return {
        **found,
        "threshold": THRESHOLD,
        "boilerplate": zlib.crc32("".join(map("".join, stripped)).encode()),
    }


def test_the_readings_are_those_of_this_format():
    assert findings() == pytest.approx(json.loads(PATH.read_text("utf-8")), rel=0, abs=1e-4)


def test_punctuation_at_the_edge_of_a_text_says_nothing_of_the_next():
    rng, model = random.Random(2), released_model()
    pairs = [
        tuple(rng.choice(EXTRAS[:12]) + text + rng.choice(EXTRAS[:12]) for text in edited(rng))
        for _ in range(100)
    ]
    assert read_pairs(pairs, model) == [read_pairs([pair], model)[0] for pair in pairs]


@pytest.mark.parametrize("module", [boilerplate, signs])
def test_no_pattern_depends_on_the_letters_that_this_python_knows(module):
    patterns = [one for one in vars(module).values() if isinstance(one, re.Pattern)]
    assert patterns
    assert [one.pattern for one in patterns if not one.flags & re.ASCII] == []


if __name__ == "__main__":
    rounded = {k: round(v, 6) for k, v in sorted(findings().items())}
    PATH.write_text(json.dumps(rounded, indent=1) + "\n", "utf-8")
