"""Finds the keepers that match each other."""

from collections.abc import Sequence
from typing import cast

from es_simhash.core.content import read_content, signatures_of
from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import Select
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.settings import Settings
from es_simhash.pipeline.documents import is_as_judged
from es_simhash.pipeline.stories import story_matcher
from es_simhash.stores.protocol import Store

Matches = dict[Address, str]
"""Keepers, each with its group."""


def matching_keepers(store: Store, settings: Settings, keepers: Sequence[Stored]) -> list[Matches]:
    """For each keeper, the others that it matches and that match it."""
    if not settings.rule.reads_texts:
        return _by_signature(store, settings, keepers)
    found = _by_reading(store, settings, [keeper.address for keeper in keepers])
    # An identical text matches both ways, so only the others are asked.
    unlike = {at for d in keepers for at, one in found[d.address].items() if not _is_twin(one, d)}
    answers = found | _by_reading(store, settings, list(unlike - set(found)))
    return [
        {
            at: other.group
            for at, other in found[d.address].items()
            if _is_twin(other, d) or d.address in answers[at]
        }
        for d in keepers
    ]


def _is_twin(other: Entry, keeper: Stored) -> bool:
    return other.digest == keeper.marks.digest


def _by_signature(store: Store, settings: Settings, keepers: Sequence[Stored]) -> list[Matches]:
    rule, judged = settings.rule, Select(store.target, settings).judged
    signatures = read_signatures([stored.marks for stored in keepers])
    others = list(store.candidates(signatures, rule, judged, keepers_only=True))
    pairs = rule.pairs(signatures, read_signatures([other.marks for other in others]))
    found: list[Matches] = [{} for _ in keepers]
    for at, row in zip(*(side.tolist() for side in pairs), strict=True):
        if others[row].address != keepers[at].address:
            found[at][others[row].address] = others[row].marks.group
    return found


def _by_reading(
    store: Store, settings: Settings, keepers: list[Address]
) -> dict[Address, dict[Address, Entry]]:
    """Under the story rule a match can be one way only."""
    found: dict[Address, dict[Address, Entry]] = {address: {} for address in keepers}
    if readable := [d for d in store.get(keepers) if d and is_as_judged(d, settings)]:
        contents = [read_content(stored.source, settings) for stored in readable]
        members = [Entry(stored.address.id, stored.address) for stored in readable]
        batch = Entries(members, signatures_of(contents, settings))
        texts = [content.text for content in contents]
        copies = story_matcher(store, settings, settings.rule, batch, texts).raced_copies()
        for stored, matches in zip(readable, copies, strict=True):
            found[stored.address] = {cast(Address, one.identity): one for one in matches}
    return found
