"""Why the story rule put a duplicate with its keeper, in plain words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, signatures_of
from es_simhash.core.settings import Settings
from es_simhash.core.story.holders import MOST_HOLDERS
from es_simhash.core.story.model import model_of
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.reasons import explain

KeepersNear = Callable[[Array], Iterable[Array]]
"""Gives, in parts, the signatures of at least those keepers that share a key with these."""


def reasons_for(
    pairs: Sequence[tuple[Content, Content]], settings: Settings, keepers_near: KeepersNear
) -> list[tuple[str, ...]]:
    """For each keeper (A) and duplicate (B). Other stories count whenever they came."""
    if not (settings.match and pairs):
        return [()] * len(pairs)
    keepers, duplicates = (signatures_of(side, settings) for side in zip(*pairs, strict=True))
    keys = _keys(duplicates)
    holders: Counter[int] = Counter()
    for some in map(_keys, keepers_near(duplicates)):
        holders.update(some[np.isin(some, keys)].tolist())

    model = model_of(settings.weights)
    readings = read_pairs([(a.text, b.text) for a, b in pairs], model, duplicates)
    reasons = []
    for reading, own, theirs in zip(readings, keys.tolist(), _keys(keepers).tolist(), strict=True):
        others = (holders[own[bin]] - (theirs[bin] == own[bin]) for bin in reading.shared_bins)
        counts = [min(max(count, 0), MOST_HOLDERS - 1) for count in others]
        reasons.append(explain(reading, model, counts).reasons)
    return reasons


def _keys(signatures: Array) -> Array:
    """With the scope mixed in, as a story of another scope does not count."""
    keys: Array = signatures["passages"] ^ signatures["scope"][:, None]
    return keys
