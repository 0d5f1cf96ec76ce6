"""Documents from `index_fields` have no passage keys, and their text may be in any field.

Until they are judged, they are keepers for whatever is similar to them by the default threshold.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import SIGNATURE
from es_simhash.core.matching.entries import Entries, Fetch, Link
from es_simhash.core.matching.rule import Rule, evidence
from es_simhash.core.matching.threshold import DEFAULT_SIMILARITY, ThresholdRule
from es_simhash.core.story.matcher import StoryMatcher
from es_simhash.core.story.model import Model


def unjudged_among(holders: Entries) -> list[int]:
    return np.flatnonzero(holders.signatures["wording"] == 0).tolist() if holders.members else []


def unjudged_links(rule: Rule, signatures: Array, holders: Entries) -> dict[int, list[Link]]:
    """For each position that matches any of the unjudged holders, those, the closest first."""
    if not (rows := unjudged_among(holders)):
        return {}
    members, theirs = holders.only(rows)
    threshold = replace(
        ThresholdRule(None, DEFAULT_SIMILARITY),
        same_figures=rule.same_figures,
        same_scope=rule.same_scope,
        within_ms=rule.within_ms,
    )
    positions, others = threshold.pairs(signatures, theirs[list(SIGNATURE.names or ())])
    likenesses = evidence(signatures.take(positions), theirs.take(others))
    links = defaultdict(list)
    for at, other, likeness in zip(positions.tolist(), others.tolist(), likenesses, strict=True):
        links[at].append(Link(members[other], *likeness, "copy"))
    for some in links.values():
        some.sort(key=lambda link: (link.distance, -(link.similarity or 0), link.keeper.id))
    return dict(links)


class MatcherWithUnjudged(StoryMatcher):
    def __init__(
        self,
        rule: Rule,
        model: Model,
        batch: Entries,
        texts: Sequence[str],
        stored: Entries,
        fetch: Fetch,
    ) -> None:
        super().__init__(rule, model, batch, texts, stored, fetch)
        self._unjudged = unjudged_links(rule, batch.signatures, stored)
        self._identities = [member.identity for member in batch.members]
        self._rewritten: set[Hashable] = set()

    def closest(self, position: int) -> Link | None:
        self._rewritten.add(self._identities[position])
        links = self._unjudged.get(position, ())
        standing = (link for link in links if link.keeper.identity not in self._rewritten)
        return super().closest(position) or next(standing, None)

    def related(self, position: int) -> Iterator[Hashable]:
        yield from super().related(position)
        yield from (link.keeper.identity for link in self._unjudged.get(position, ()))
