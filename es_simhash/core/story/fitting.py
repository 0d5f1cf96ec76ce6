"""Fits the model's weights to labelled pairs, by Newton's method on a penalised likelihood."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.measures import Findings
from es_simhash.core.story.model import BIAS, PATH, Model
from es_simhash.core.story.reading import chunks_of_pairs, prose_of

SCALES = PATH.with_name("scales.json")
Scales = Mapping[str, tuple[float, float]]
"""The mean and the standard deviation of each measure."""
_MOST_STEPS, _MOST_HALVINGS, _LEAST_GAIN = 200, 20, 1e-4
_DOUBT = 1e-4
"""No chance is quite 1, so that a wrong label has a finite cost."""


@cache
def released_scales() -> Scales:
    scales: Scales = json.loads(SCALES.read_text("utf-8"))
    return scales


def measured(texts: Sequence[tuple[str, str]]) -> dict[str, Array]:
    """Each measure of each pair, but for how common its shared text is."""
    chunks = [Findings(pairs).measures() for pairs in chunks_of_pairs(prose_of(texts))]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def fit(
    start: Model,
    scales: Scales,
    measures: Mapping[str, Array],
    is_same: Array,
    importance: Array,
    penalty: float,
) -> Model:
    """The likeliest weights near those of `start`. Each keeps its sign, or becomes zero.

    Moving a weight by one standard deviation's worth costs half the `penalty`.
    """
    terms = [(test, name) for test, weights in start.tests.items() for name in weights]
    in_test = np.array([[test == one for one in start.tests] for test, _ in terms], float)
    is_bias = np.array([name == BIAS for _, name in terms])
    means, spreads = np.array([(0, 1) if name == BIAS else scales[name] for _, name in terms]).T
    known = {**measures, BIAS: np.ones(len(is_same))}
    values = (np.column_stack([known[name] for _, name in terms]) - means) / spreads
    weights = np.array([start.tests[test][name] for test, name in terms])
    signs = np.sign(weights) * ~is_bias
    prior = weights * spreads
    prior[is_bias] += (weights * means) @ in_test

    def cost(factors: Array) -> tuple[float, Array, Array]:
        margins = values @ (factors[:, None] * in_test)
        log_chance = -np.logaddexp(0, -margins).sum(axis=1) - _DOUBT
        fit = importance @ np.where(is_same, log_chance, np.log(-np.expm1(log_chance)))
        return penalty * ((factors - prior) ** 2).sum() / 2 - fit, margins, np.exp(log_chance)

    factors = prior
    total, margins, chance = cost(factors)
    for _ in range(_MOST_STEPS):
        failing = np.exp(-np.logaddexp(0, margins)) @ in_test.T
        slopes, odds = values * failing, chance / (1 - chance)
        slope = (importance * np.where(is_same, -1, odds)) @ slopes + penalty * (factors - prior)
        same = (values * np.sqrt(failing * (1 - failing) * importance[:, None]))[is_same]
        apart = (slopes * np.sqrt(importance * odds / (1 - chance))[:, None])[~is_same]
        curvature = same.T @ same * (in_test @ in_test.T) + apart.T @ apart
        curvature += penalty * np.eye(len(terms))
        free = (factors != 0) | (slope * signs <= 0)
        step = np.zeros(len(terms))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        for halvings in range(_MOST_HALVINGS):
            tried = factors - step / 2**halvings
            tried[tried * signs < 0] = 0
            if (found := cost(tried))[0] < total - _LEAST_GAIN:
                factors, (total, margins, chance) = tried, found
                break
        else:
            break

    weights = factors / spreads
    weights[is_bias] -= (weights * means) @ in_test
    tests: dict[str, dict[str, float]] = {test: {} for test in start.tests}
    for (test, name), weight in zip(terms, weights.round(2).tolist(), strict=True):
        if weight or name == BIAS:
            tests[test][name] = weight
    return Model(tests)
