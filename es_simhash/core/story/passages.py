"""Passage keys: a sample of a text's runs of words, by which its copies find it."""

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, ranges
from es_simhash.core.story.words import Words

SAMPLED = 32
KEY_BITS = 36
PASSAGE = (4, 7)
"""So many words, or so many characters of a script without spaces."""
SHORT = 48
PHRASES = (((3, 4), SHORT), ((2, 3), 14))
"""In a text of fewer words than the second number, such runs fill the bins that are still empty."""
BIN_SHIFT = 31
PHRASE_KEY = 1 << 30
"""A key is its bin, then this bit if it is of a phrase, then 30 bits of hash."""
WORDING_BITS = 60

EMPTY = np.uint64(np.iinfo(np.uint64).max)


def passage_keys(words: Words) -> tuple[Array, Array]:
    """For each text, the key of each of 32 bins (0 if it is empty) and the word where it starts."""
    keys, places = _least_in_each_bin(words, PASSAGE)
    for run, most_words in PHRASES:
        short = np.flatnonzero(np.diff(words.bounds) < most_words)
        if len(short):
            phrases, phrase_places = _least_in_each_bin(words, run, short)
            rows, bins = spare = np.nonzero((keys[short] == 0) & (phrases != 0))
            keys[short[rows], bins] = phrases[spare] | PHRASE_KEY
            places[short[rows], bins] = phrase_places[spare]
    return keys, places


def wording_keys(words: Words) -> Array:
    """For each text, a key that only the very same words have; 0 if it has none."""
    keys = as_wording(words.hashes(words.bounds[:-1], words.bounds[1:]))
    return np.where(np.diff(words.bounds) > 0, keys, 0)


def as_wording(hashes: Array) -> Array:
    keys: Array = hashes >> 64 - WORDING_BITS | 1 << WORDING_BITS - 1
    return keys


def as_keys(least: Array) -> Array:
    # The least of many hashes starts with zeros, so the key is taken from further down.
    keys: Array = least >> 59 << BIN_SHIFT | least >> 8 & PHRASE_KEY - 1
    keys[least == EMPTY] = 0
    return keys


def _least_in_each_bin(
    words: Words, run: tuple[int, int], texts: Array | None = None
) -> tuple[Array, Array]:
    """Of these texts, or of all."""
    bounds = words.bounds
    if texts is None:
        hashes = words.run_hashes(*run)
        hashes[words.overruns(*run)] = EMPTY
    else:
        sizes = np.diff(bounds)[texts]
        starts = ranges(bounds[texts], sizes)
        ends = starts + np.where(words.is_character[starts], run[1], run[0])
        text_ends, bounds = np.repeat(bounds[texts + 1], sizes), bounds_of(sizes)
        hashes = words.hashes(starts, np.minimum(ends, text_ends))
        hashes[ends > text_ends] = EMPTY
    count = len(bounds) - 1
    bins = (hashes >> 59).view(np.int64)
    bins += np.repeat(np.arange(count) * SAMPLED, np.diff(bounds))
    least: Array = np.full(count * SAMPLED, EMPTY, np.uint64)
    np.minimum.at(least, bins, hashes)

    winners = np.flatnonzero(least.take(bins) == hashes)
    places: Array = np.full(len(least), len(hashes))
    np.minimum.at(places, bins[winners], winners)
    least, places = least.reshape(-1, SAMPLED), places.reshape(-1, SAMPLED)
    keys = as_keys(least)
    return keys, np.where(keys, places - bounds[:-1, None], 0)
