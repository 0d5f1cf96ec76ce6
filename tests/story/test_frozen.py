"""The keys of the story rule never change. These values are never made anew."""

import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.format.terms import passage_marks, read_story_signatures
from es_simhash.core.story.signatures import story_checksum, with_passages
from tests.core.reference import _DIGITS

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text("utf-8"))


def signatures(texts):
    return with_passages(text_signatures(texts, "shingles"), texts)


def hash_of(words):
    codes = [
        ord(letter) + (2**21 if word[-1].isdigit() and not at else 0)
        for word in words
        for at, letter in enumerate(word.replace(",", ""))
    ]
    h = sum(code * 0x9E3779B97F4A7C15**i for i, code in enumerate(codes))
    h = h * 0xBF58476D1CE4E5B9 % 2**64
    return (h ^ h >> 32) * 0x94D049BB133111EB % 2**64


def spelt(number, width):
    return "".join(_DIGITS[number >> 6 * place & 63] for place in reversed(range(width)))


def passages_by_the_manual(words):
    keys = {}
    for spaced, unspaced, below, phrase in [(4, 7, 10**9, 0), (3, 4, 48, 1), (2, 3, 14, 1)]:
        spans = [(at, at + (unspaced if w in "山水风云" else spaced)) for at, w in enumerate(words)]
        hashes = [hash_of(words[at:end]) for at, end in spans if end <= len(words) < below]
        for h in sorted(hashes):
            keys.setdefault(h >> 59, h >> 59 << 31 | phrase << 30 | h >> 8 & 2**30 - 1)
    wording = spelt(hash_of(words) >> 4 | 1 << 59, 10)
    return " ".join([wording, *(spelt(keys[bin], 6) for bin in sorted(keys))])


WORDS = st.sampled_from([*"山水风云", "ferry", "the", "мост", "7", "-1.5", "12,000"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=70), min_size=1, max_size=4))
def test_keys_follow_the_manual_and_can_be_read_back(texts):
    made = signatures([" ".join(words) for words in texts])
    marks = passage_marks(made)
    assert marks == list(map(passages_by_the_manual, texts))
    read = read_story_signatures([{"passages": terms} for terms in marks])
    assert all((read[name] == made[name]).all() for name in ("wording", "passages"))


def test_the_keys():
    assert story_checksum() == VECTORS["checksum"]
    assert passage_marks(signatures(list(VECTORS["passages"]))) == list(
        VECTORS["passages"].values()
    )
