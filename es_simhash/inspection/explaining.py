"""Why the story rule put a duplicate with its keeper, in plain words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, read_content, signatures_of
from es_simhash.core.documents import Stored
from es_simhash.core.matching.comparison import Comparison, comparison
from es_simhash.core.settings import Settings
from es_simhash.core.story.holders import MOST_HOLDERS
from es_simhash.core.story.model import model_of
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.reasons import Explanation, explain
from es_simhash.errors import UsageError
from es_simhash.pipeline.stories import stored_holders
from es_simhash.stores.protocol import Store

KeepersNear = Callable[[Array], Iterable[Array]]
"""Gives, in parts, the signatures of at least those keepers that share a key with these."""


def reasons_for(
    pairs: Sequence[tuple[Content, Content]], settings: Settings, keepers_near: KeepersNear
) -> list[tuple[str, ...]]:
    """For each keeper (A) and duplicate (B). Other stories count whenever they came."""
    if not (settings.match and pairs):
        return [()] * len(pairs)
    return [one.reasons for one in _explained(pairs, settings, keepers_near)]


def compare_stored(store: Store, settings: Settings, a: Stored, b: Stored) -> Comparison:
    """By the index's rule and limits, and with the text that is common in it today."""
    if settings.fingerprint_field:
        raise UsageError("the index has ready fingerprints, and so no texts to compare")
    contents = read_content(a.source, settings), read_content(b.source, settings)
    groups = a.marks.group, b.marks.group

    def keepers_near(signatures: Array) -> list[Array]:
        members, held = stored_holders(store, settings, settings.rule, signatures)
        return [held[[one.identity == a.address or one.group not in groups for one in members]]]

    story = _explained([contents], settings, keepers_near)[0] if settings.match else None
    signatures = signatures_of(contents, settings)
    found = comparison((contents[0].text, contents[1].text), signatures, settings, story)
    limits = replace(settings, scope=None, within=None, time_field=None).rule, settings.rule
    notes = []
    if len({bool(rule.holds(signatures[:1], signatures[1:])[0]) for rule in limits}) > 1:
        notes.append("their scopes or times keep them apart")
    if all(groups):
        notes.append(
            f"the index has them in {'one group' if len(set(groups)) == 1 else 'two groups'}"
        )
    return replace(found, reasons=(*found.reasons, *notes))


def _explained(
    pairs: Sequence[tuple[Content, Content]], settings: Settings, keepers_near: KeepersNear
) -> list[Explanation]:
    keepers, duplicates = (signatures_of(side, settings) for side in zip(*pairs, strict=True))
    keys = _keys(duplicates)
    holders: Counter[int] = Counter()
    for some in map(_keys, keepers_near(duplicates)):
        holders.update(some[np.isin(some, keys)].tolist())

    model = model_of(settings.weights)
    readings = read_pairs([(a.text, b.text) for a, b in pairs], model, duplicates)
    found = []
    for reading, own, theirs in zip(readings, keys.tolist(), _keys(keepers).tolist(), strict=True):
        others = (holders[own[bin]] - (theirs[bin] == own[bin]) for bin in reading.shared_bins)
        counts = [min(max(count, 0), MOST_HOLDERS - 1) for count in others]
        found.append(explain(reading, model, counts))
    return found


def _keys(signatures: Array) -> Array:
    """With the scope mixed in, as a story of another scope does not count."""
    keys: Array = signatures["passages"] ^ signatures["scope"][:, None]
    return keys
