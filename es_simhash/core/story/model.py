"""The model: a pair is one story if it passes every one of a few tests.

Each test is a logistic function of some measures, and the chance of a match is their product. The
weights are frozen in `model-1.json`, which scripts/fit_story_model.py made.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array

PATH = Path(__file__).with_name("model-1.json")
COMMON = "common"
"""The one measure that two texts cannot give: how many other stories have their shared text."""
THRESHOLD = 0.6
"""A wrong merge does more harm than a missed copy."""


class Model:
    def __init__(self, tests: Mapping[str, Mapping[str, float]]) -> None:
        self.tests = tests
        self._common_weights = [weights.get(COMMON, 0) for weights in tests.values()]

    def margins(self, measures: Mapping[str, Array]) -> Array:
        """A row for each pair: the log-odds that it passes each test, if nothing is common."""
        known: dict[str, Any] = {**measures, "bias": 1, COMMON: 0}
        sums = [sum(w * known[name] for name, w in test.items()) for test in self.tests.values()]
        # Machines differ in the last digits of a logarithm.
        return np.round(np.column_stack(np.broadcast_arrays(*sums)), 6)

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
