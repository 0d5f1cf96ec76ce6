"""The model: a pair is one story if it passes every one of a few tests.

Each test is a logistic function of some measures, and the chance of a match is their product. The
weights are in `weights.json`, which scripts/fit_story_model.py made.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from es_simhash.core.arrays import Array, bounds_of

PATH = Path(__file__).with_name("weights.json")
BIAS = "bias"
COMMON = "common"
"""The one measure that two texts cannot give: how many other stories have their shared text."""
THRESHOLD = 0.5


class Model:
    def __init__(self, tests: Mapping[str, Mapping[str, float]]) -> None:
        self.tests = tests
        self._names = [name for weights in tests.values() for name in weights]
        self._weights = np.array([[w] for weights in tests.values() for w in weights.values()])
        self._starts = bounds_of(map(len, tests.values()))[:-1]
        self._common_weights = [weights.get(COMMON, 0) for weights in tests.values()]

    def margins(self, measures: Mapping[str, Array]) -> Array:
        """A row for each pair: the log-odds that it passes each test, if nothing is common."""
        ones = np.ones(len(next(iter(measures.values()))))
        known = {**measures, BIAS: ones, COMMON: 0 * ones}
        terms = np.array([known[name] for name in self._names]) * self._weights
        # Machines differ in the last digits of a logarithm.
        return np.round(np.add.reduceat(terms, self._starts).T, 6)

    def chances(self, margins: Array) -> Array:
        chances: Array = np.exp(-np.logaddexp(0, -margins).sum(axis=1))
        return chances.round(6)

    def lowered(self, margins: Sequence[float], common: float) -> list[float]:
        return [m + w * common for m, w in zip(margins, self._common_weights, strict=True)]

    def chance(self, margins: Sequence[float], common: float) -> float:
        odds = (1 + math.exp(min(-margin, 50)) for margin in self.lowered(margins, common))
        return round(1 / math.prod(odds), 6)


@cache
def released_model() -> Model:
    return Model(json.loads(PATH.read_text("utf-8")))
