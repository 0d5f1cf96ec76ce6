"""Exact shingle overlap and labelled clusters, to score verdicts by. Uses nothing of es-simhash."""

import html
import math
import re
import unicodedata
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from benchmarks.peers import shingle_width

NEAR_COPY, RELATED, STRANGER = 0.8, 0.5, 0.4


def _letters(text):
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", html.unescape(text)).casefold())


def _shingles(letters, width):
    starts = range(max(len(letters) - width, 0) + 1)
    return np.unique([hash(letters[at : at + width]) for at in starts])


class Overlap:
    def __init__(self, texts):
        width = shingle_width(texts)
        self._letters = list(map(_letters, texts))
        self._sets = [_shingles(letters, width) for letters in self._letters]
        self._near_pairs = [pair for pair in self._candidates() if self.jaccard(*pair) >= NEAR_COPY]

    def jaccard(self, one, other):
        a, b = self._sets[one], self._sets[other]
        shared = len(np.intersect1d(a, b, assume_unique=True))
        return shared / (len(a) + len(b) - shared)

    def caught(self, keepers):
        """Of the texts with an earlier near copy, the share not left unique beside a unique one."""
        missed = {b for a, b in self._near_pairs if keepers[a] is None and keepers[b] is None}
        return 1 - len(missed) / max(1, len({b for _, b in self._near_pairs}))

    def precision(self, keepers):
        """Of the duplicates that differ from their keeper, the share that is related to it."""
        related = [
            self.jaccard(copy, keeper) >= RELATED
            for copy, keeper in enumerate(keepers)
            if keeper is not None and self._letters[copy] != self._letters[keeper]
        ]
        return np.mean(related) if related else math.nan

    def _candidates(self):
        """Near copies must share one of their rarest shingles: a fifth of each, and one more."""
        firsts = {text: at for at, text in reversed(list(enumerate(self._letters))) if text}
        shingles, counts = np.unique(np.concatenate(self._sets), return_counts=True)
        holders = defaultdict(list)
        for position in sorted(firsts.values()):
            own = self._sets[position]
            commonness = counts[np.searchsorted(shingles, own)]
            rarest = np.argsort(commonness, kind="stable")[
                : int(len(own) * (1.001 - NEAR_COPY)) + 1
            ]
            earlier = set()
            for shingle in own[rarest[commonness[rarest] > 1]].tolist():
                earlier.update(holders[shingle])
                holders[shingle].append(position)
            for other in earlier:
                sizes = sorted((len(own), len(self._sets[other])))
                if sizes[0] / sizes[1] >= NEAR_COPY:
                    yield other, position


def pair_scores(clusters, keepers):
    """Precision and recall of the pairs that share a group, against those that share a cluster."""
    groups = defaultdict(list)
    for position, keeper in enumerate(keepers):
        groups[position if keeper is None else keeper].append(clusters[position])
    agreeing = [a == b for members in groups.values() for a, b in combinations(members, 2)]
    labelled = sum(math.comb(size, 2) for size in Counter(clusters).values())
    return sum(agreeing) / max(1, len(agreeing)), sum(agreeing) / max(1, labelled)


def labelled_scores(labels, keepers):
    """The same among labelled pairs only. `labels` says of each pair whether it is one story."""
    groups = [position if keeper is None else keeper for position, keeper in enumerate(keepers)]
    agreeing = [is_same for (a, b), is_same in labels.items() if groups[a] == groups[b]]
    return sum(agreeing) / max(1, len(agreeing)), sum(agreeing) / sum(labels.values())


def strangers(texts, keepers):
    """The share of duplicates that have under 40% of the shorter text's shingles in common."""
    width, found = shingle_width(texts), []
    for copy, keeper in enumerate(keepers):
        if keeper is not None:
            a, b = (_shingles(_letters(texts[at]), width) for at in (copy, keeper))
            found.append(len(np.intersect1d(a, b)) < STRANGER * min(len(a), len(b)))
    return sum(found) / max(1, len(found))
