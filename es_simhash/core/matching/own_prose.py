"""Whether two matching texts are alike in what they themselves say.

Shingles also match texts that share only a logo, a link or a disclaimer, and long texts of so few
symbols that each holds nearly every possible shingle.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from es_simhash.core.arrays import Array, distinct, mix64
from es_simhash.core.matching.boilerplate import without_boilerplate
from es_simhash.core.text.characters import Folded, fold, letters
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.prose import prose_text
from es_simhash.core.text.shingles import shingle_sets
from es_simhash.core.text.spelling import plain_spelling

_SHARED_SHINGLES = 0.6
_MARGIN = 0.15
"""Under a loose rule, prose that shares less than that may still be what made the match."""
_SHARED_RUNS = 1 / 3
_FEW_SYMBOLS = 1.5
"""A text has few symbols if it has this many times more distinct long runs than shingles."""
_RUN_WIDTHS = (8, 12, 18, 27, 40, 60, 90, 135)


def share_own_prose(text: str, keeper_text: str) -> bool:
    """False if the match of these texts rests on data, links, boilerplate or a lack of symbols.

    It takes the match as given, so texts that hold none of those pass however little they share.
    """
    if text == keeper_text:
        return True
    prose = prose_text(text), prose_text(keeper_text)
    own = plain_spelling(fold(without_boilerplate(*prose)))
    own_shingles = _shingles(own)
    # What either text shows to be boilerplate is so in both, however its lines are broken there.
    prose_shingles = _shingles(plain_spelling(fold(prose)))
    boilerplate = np.concatenate(list(map(np.setdiff1d, prose_shingles, own_shingles)))
    own_share = _share(*(np.setdiff1d(shingles, boilerplate) for shingles in own_shingles))
    if own_share < _SHARED_SHINGLES and own_share < _share_as_matched(text, keeper_text) - _MARGIN:
        return False
    runs = _telling_runs(own)
    few_symbols = sum(map(len, runs)) > _FEW_SYMBOLS * sum(map(len, own_shingles))
    return not few_symbols or _share(*runs) >= _SHARED_RUNS


def _share_as_matched(*pair: str) -> float:
    """What the texts share as the recipes read them: with their markup, or without it."""
    forms = pair, [visible_text(text) for text in pair]
    return max(_share(*_shingles(fold(texts))) for texts in forms)


def _shingles(pair: Folded) -> list[Array]:
    hashes, bounds = shingle_sets(pair)
    return np.split(hashes, bounds[1:2])


def _share(one: Array, other: Array) -> float:
    """How much of the larger set the smaller one has. Two empty sets are equal."""
    larger = max(len(one), len(other))
    return len(np.intersect1d(one, other, assume_unique=True)) / larger if larger else 1.0


def _telling_runs(pair: Folded) -> list[Array]:
    """The runs of each text, so long that they seldom repeat by chance.

    That is the width from which longer runs hardly add to the number of distinct ones.
    """
    for runs, longer in pairwise(_run_sets(pair)):
        if sum(map(len, longer)) <= 1.05 * sum(map(len, runs)):
            return runs
    return longer


def _run_sets(pair: Folded) -> Iterator[list[Array]]:
    """For each width, the distinct hashes of the runs of letters in each text."""
    entries, bounds = letters(pair)
    texts, width = np.split(entries, bounds[1:2]), 1
    for wider in _RUN_WIDTHS:
        while width < wider:  # two runs that overlap or touch make a longer one
            step = min(width, wider - width)
            texts = [mix64(mix64(runs[:-step]) + runs[step:]) for runs in texts]
            width += step
        yield [distinct(runs) for runs in texts]
