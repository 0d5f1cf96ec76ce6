"""Fingerprints placed to catch a search that misses, and a scan that shares no code with it."""

import random
from functools import cache

from es_simhash import Fingerprint, fingerprint, index_fields
from tests.texts import story

CENTRE = 0x9F3A_0C51_E27B_84D6
EXTREMES = (0, 2**63 - 1, 2**63, 2**64 - 1)
CENTRES = (CENTRE, *EXTREMES)
COPIED_TEXT = story(1)


def flipped(value, bits):
    return value ^ sum(1 << bit for bit in set(bits))


def neighbours(centre):
    """By id, values at each distance up to 13, which is beyond what any search may return."""
    rng = random.Random(centre)
    found = {}
    for distance in range(14):
        layouts = [range(distance), range(64 - distance, 64), rng.sample(range(64), distance)]
        # The hardest: spread evenly over the bands, or over the blocks, starting from each in turn.
        for parts in (8, 4):
            layouts += [
                [(first + n) % parts * (64 // parts) + n // parts for n in range(distance)]
                for first in range(parts)
            ]
        for number, bits in enumerate(layouts):
            found[f"near-{centre:x}-{distance}-{number}"] = flipped(centre, bits)
    return found


@cache
def planted():
    return {id: value for centre in CENTRES for id, value in neighbours(centre).items()}


@cache
def decoys():
    """All share a band with the centre, and more than a page of them a whole block."""
    rng = random.Random(0)
    return {f"decoy-{n}": CENTRE ^ rng.getrandbits(48 if n < 2500 else 56) for n in range(20_000)}


@cache
def copies():
    return dict.fromkeys((f"copy-{n}" for n in range(12_000)), fingerprint(COPIED_TEXT).value)


@cache
def everything():
    return planted() | decoys() | copies()


def fill(place, values):
    marks = cache(lambda value: index_fields(Fingerprint(value)))
    ids = list(values)
    for start in range(0, len(ids), 8000):
        place.put({id: marks(values[id]) for id in ids[start : start + 8000]})


def build(place):
    # Only on a server can users put what `index_fields` gives beside the story rule's marks.
    with place.open(match="story" if place.is_server else "similar") as index:
        index.setup()
    fill(place, planted() | decoys())
    place.put(dict.fromkeys(copies(), index_fields(COPIED_TEXT)))


def scan(values, centre, max_distance):
    """The right answer: (distance, id) of everything within reach, in order."""
    distances = (((value ^ centre).bit_count(), id) for id, value in values.items())
    return sorted(pair for pair in distances if pair[0] <= max_distance)


def listed(matches):
    return [(match.distance, match.id) for match in matches]


def plans(max_distance):
    return (None, "blocks", "bands") if max_distance <= 7 else (None, "blocks")
