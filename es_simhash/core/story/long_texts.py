"""The keys and the reading of very long texts, whose words would not fit in memory all at once."""

from collections.abc import Iterator

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.passages import (
    EMPTY,
    PASSAGE,
    SAMPLED,
    SHORT,
    as_keys,
    as_wording,
    passage_keys,
    wording_keys,
)
from es_simhash.core.story.words import Words, joined_hash, words_of
from es_simhash.core.text.characters import CODE_POINT, Folded, fold
from es_simhash.core.text.spelling import plain_spelling

WINDOW = 500_000
"""Characters. A text that is longer is taken a window at a time."""
_EXCERPTS, _EXCERPT = 400, 500


def long_keys(entries: Array) -> tuple[Array, Array, Array]:
    """The passage keys, their places and the wording of one folded text, as if taken whole."""
    least, places = np.full(SAMPLED, EMPTY), np.zeros(SAMPLED, np.intp)
    pieces: list[tuple[int, int]] = []
    count = 0
    for _, words, runs in _windows(entries):
        if not pieces and len(runs) == len(words.places):
            return *passage_keys(words), wording_keys(words)
        before, bins = least.copy(), (runs >> 59).view(np.int64)
        np.minimum.at(least, bins, runs)
        winners = np.flatnonzero((runs == least[bins]) & (runs < before[bins]))[::-1]
        places[bins[winners]] = count + winners
        pieces.append((int(words.sums[len(runs)]), int(words.offsets[len(runs)])))
        count += len(runs)
    return as_keys(least)[None], places[None], as_wording(joined_hash(pieces))


def excerpts(a: str, b: str) -> tuple[str, str]:
    """A fair sample of two texts of prose. Where they have the same words, both are sampled.

    An excerpt starts at each of the runs of words that have the least hashes in either text.
    """
    found = _least_runs(a), _least_runs(b)
    chosen = set(sorted({*found[0], *found[1]})[:_EXCERPTS])
    in_order = (sorted(runs[hash] for hash in runs.keys() & chosen) for runs in found)
    one, other = ("\n\n".join(text for _, text in some) for some in in_order)
    return one, other


def _least_runs(text: str) -> dict[int, tuple[int, str]]:
    """By their hashes: where each first occurs, and the text from there on."""
    entries = plain_spelling(fold([text])).entries
    hashes, starts = np.empty(0, np.uint64), np.empty(0, np.intp)
    for start, words, runs in _windows(entries):
        at = np.flatnonzero(runs < (hashes[-1] if len(hashes) == _EXCERPTS else EMPTY))
        hashes, firsts = np.unique(np.append(hashes, runs[at]), return_index=True)
        starts = np.append(starts, start + words.places[at])[firsts[:_EXCERPTS]]
        hashes = hashes[:_EXCERPTS]
    return {
        hash: (start, "".join(map(chr, (entries[start : start + _EXCERPT] & CODE_POINT).tolist())))
        for hash, start in zip(hashes.tolist() or [0], starts.tolist() or [0], strict=True)
    }


def _windows(entries: Array) -> Iterator[tuple[int, Words, Array]]:
    """Where each starts, its words, and the hashes of the runs that the next does not start with.

    The last few words of a window may be cut short, so the next one takes them again.
    """
    start, size = 0, WINDOW
    while True:
        is_last = start + size >= len(entries)
        window = entries[start:] if is_last else np.append(entries[start:][:size], entries[-1:])
        words = words_of(Folded(window, np.array([0, len(window)])))
        runs = words.run_hashes(*PASSAGE)
        runs[words.overruns(*PASSAGE)] = EMPTY
        if is_last:
            yield start, words, runs
            return
        if len(runs) > SHORT:
            yield start, words, runs[:-SHORT]
            start += int(words.places[-SHORT])
        else:
            size *= 2
