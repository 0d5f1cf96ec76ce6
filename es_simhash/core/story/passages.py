"""Passage keys: a sample of a text's runs of words, by which its copies find it."""

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.words import Words

SAMPLED = 32
KEY_BITS = 36
PASSAGE = (4, 7)
"""So many words, or so many characters of a script without spaces."""
PHRASE = (3, 4)
SHORT = 48
"""In a text of fewer words than this, phrases fill the bins that passages leave empty."""
BIN_SHIFT = 31
PHRASE_KEY = 1 << 30
"""A key is its bin, then this bit if it is of a phrase, then 30 bits of hash."""
WORDING_BITS = 60

_EMPTY = np.iinfo(np.uint64).max


def passage_keys(words: Words) -> tuple[Array, Array]:
    """For each text, the key of each of 32 bins (0 if it is empty) and the word where it starts."""
    keys, places = _least_in_each_bin(words, PASSAGE)
    is_short = np.diff(words.bounds) < SHORT
    if is_short.any():
        spare = (keys == 0) & is_short[:, None]
        phrases, phrase_places = _least_in_each_bin(words, PHRASE, words.spread(is_short))
        spare &= phrases != 0
        keys[spare], places[spare] = phrases[spare] | PHRASE_KEY, phrase_places[spare]
    return keys, places


def wording_keys(words: Words) -> Array:
    """For each text, a key that only the very same words have; 0 if it has none."""
    keys = as_wording(words.hashes(words.bounds[:-1], words.bounds[1:]))
    return np.where(np.diff(words.bounds) > 0, keys, 0)


def as_wording(hashes: Array) -> Array:
    keys: Array = hashes >> 64 - WORDING_BITS | 1 << WORDING_BITS - 1
    return keys


def _least_in_each_bin(
    words: Words, run: tuple[int, int], which: Array | slice = slice(None)
) -> tuple[Array, Array]:
    texts = len(words.bounds) - 1
    hashes = words.run_hashes(*run)
    hashes[words.overruns(*run)] = _EMPTY
    at = np.arange(len(hashes))[which]
    hashes = hashes[which]
    bins = (hashes >> 59).view(np.int64)
    bins += words.spread(np.arange(texts) * SAMPLED)[which]
    least: Array = np.full(texts * SAMPLED, _EMPTY)
    np.minimum.at(least, bins, hashes)

    winners = np.flatnonzero(least.take(bins) == hashes)
    places: Array = np.full(len(least), len(words.places))
    np.minimum.at(places, bins[winners], at[winners])
    least, places = least.reshape(-1, SAMPLED), places.reshape(-1, SAMPLED)
    # The least of many hashes starts with zeros, so the key is taken from further down.
    keys = least >> 59 << BIN_SHIFT | least >> 8 & PHRASE_KEY - 1
    keys[least == _EMPTY] = 0
    return keys, np.where(keys, places - words.bounds[:-1, None], 0)
