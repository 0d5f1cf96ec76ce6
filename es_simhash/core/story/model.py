"""The model: a pair is one story if it passes every one of a few tests.

Each test is a logistic function of some measures, and the chance of a match is their product. The
weights are in `weights.json`, which scripts/fit_story_model.py made.
"""

import json
import math
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array, bounds_of
from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError

PATH = Path(__file__).with_name("weights.json")
BIAS = "bias"
COMMON = "common"
"""The one measure that two texts cannot give: how many other stories have their shared text."""
THRESHOLD = 0.5
Weights = str | os.PathLike[str] | Mapping[str, Mapping[str, float]]
"""For each test, the weight of each measure; or the path of a JSON file with that."""
_LARGEST_WEIGHT = 1e6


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


def model_of(weights: Json | None) -> Model:
    """A store need not keep the order of the weights, on which the last digit of a sum depends."""
    return Model(checked_weights(weights)) if weights else released_model()


def checked_weights(weights: Weights) -> Json:
    """As they are stored, in the order of the released ones. A measure may be left out."""
    given: Any = weights
    if isinstance(weights, str | os.PathLike):
        try:
            given = json.loads(Path(weights).read_bytes())
        except OSError as error:
            raise _unusable(f"{os.fspath(weights)} cannot be read ({error.strerror})") from None
        except (ValueError, RecursionError):
            raise _unusable(f"{os.fspath(weights)} is not one JSON object") from None
    known = released_model().tests
    measures = {name for terms in known.values() for name in terms}
    if not isinstance(given, Mapping) or given.keys() != known.keys():
        raise _unusable(f"they need exactly the tests {', '.join(known)}")
    for test, terms in given.items():
        if not isinstance(terms, Mapping) or BIAS not in terms:
            raise _unusable(f"the test {test} needs an object with a {BIAS}")
        for name, weight in terms.items():
            if name not in measures:
                raise _unusable(f"the test {test} has no measure {name!r:.40}")
            # The matcher passes over pairs that fail even with no common text.
            most = 0 if name == COMMON else _LARGEST_WEIGHT
            if type(weight) not in (int, float) or not -_LARGEST_WEIGHT <= weight <= most:
                wanted = f"a number from {-_LARGEST_WEIGHT:,.0f} to {most:,.0f}"
                raise _unusable(f"{test}.{name} is {wanted}, not {weight!r:.40}")
    return {
        test: {
            name: given[test][name] + 0.0
            for name in [*terms, *sorted(measures)]
            if name in given[test]
        }
        for test, terms in known.items()
    }


def _unusable(why: str) -> UsageError:
    return UsageError(f"the weights are unusable: {why}; make them with `tune --save-weights`")
