"""The pairs that the rule is least sure of: those it barely joined, and those it nearly did.

No mark says how sure a verdict was, so the documents are read again, a part of the index at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, between
from es_simhash.core.fingerprinting.blocks import MAX_DISTANCE
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.rule import evidence
from es_simhash.core.matching.threshold import ThresholdRule
from es_simhash.core.settings import Settings
from es_simhash.core.story.model import THRESHOLD, model_of
from es_simhash.inspection.evidence import stored_content
from es_simhash.pipeline.stories import story_matcher
from es_simhash.stores.protocol import Order, Store

DEFAULT_PART = 1000
_NEAR_SIMILARITY, _NEAR_BITS = 0.25, 2
_SIMILARITY_A_BIT = 0.04
_NEAREST = 3


@dataclass(frozen=True)
class Doubt:
    ids: tuple[str, str]
    """A keeper, and then its duplicate or the keeper of another story."""
    kind: str
    """`near_miss`, or else the duplicate's relation, which the threshold rule calls `duplicate`."""
    figures_differ: bool
    margin: float
    """How far on its side of the threshold it is. Below zero, the rule now says otherwise."""


@dataclass(frozen=True)
class Doubts:
    pairs: list[Doubt]
    """The least sure first, and none that an editor has decided."""
    examined: int
    documents: int
    """How many there are to examine, in all the parts."""
    after: str | None
    """Where the next part begins. None after the last."""


class _Near(NamedTuple):
    keeper: Entry
    above: float
    """How far above the threshold the pair is."""
    figures_differ: bool


def doubts(store: Store, settings: Settings, after: str = "", size: int = DEFAULT_PART) -> Doubts:
    """Group ids are digests, so each part is stories chosen as if at random."""
    select = Select(store.target, settings)
    judged = all_of(select.judged, select.fingerprinted)
    rest = all_of(judged, between(select.field("group"), gt=after) if after else None)
    part = store.fetch(rest, settings.source_fields, [Order(select.field("group"))], size)
    last = part[-1].marks.group if len(part) == size else None
    if last:  # the part may have ended inside a story
        whole = all_of(judged, select.in_groups([last]))
        part = [stored for stored in part if stored.marks.group != last]
        part += store.fetch(whole, settings.source_fields, limit=max(size, DEFAULT_PART))

    overrides = store.overrides()
    decided = {frozenset(names) for one in overrides for names in (one.ids, one.groups)}
    found: dict[frozenset[str], Doubt] = {}
    near = _by_reading if settings.rule.reads_texts else _by_signature
    for stored, keepers in zip(part, near(store, settings, part) if part else [], strict=True):
        undecided = [n for n in keepers if {n.keeper.group, stored.marks.group} not in decided]
        for doubt in _doubts_of(stored, undecided):
            if len(ids := frozenset(doubt.ids)) == 2 and ids not in decided:
                found.setdefault(ids, doubt)
    pairs = sorted(found.values(), key=lambda doubt: (doubt.margin, doubt.ids))
    return Doubts(pairs, len(part), store.count(judged), last)


def _doubts_of(stored: Stored, keepers: list[_Near]) -> Iterator[Doubt]:
    marks, id = stored.marks, stored.address.id
    if marks.is_keeper:
        others = (near for near in keepers if near.keeper.group != marks.group)
        for near in sorted(others, key=lambda near: -near.above)[:_NEAREST]:
            yield Doubt((near.keeper.id, id), "near_miss", near.figures_differ, -near.above)
    elif not marks.is_merged:
        # A keeper that the rule no longer comes across is as doubtful as can be.
        above = next((near.above for near in keepers if near.keeper.group == marks.group), 0.0)
        kind, figures_differ = marks.relation or "duplicate", bool(marks.evidence[2])
        yield Doubt((str(marks.keeper_id), id), kind, figures_differ, above)


def _by_reading(store: Store, settings: Settings, part: Sequence[Stored]) -> list[list[_Near]]:
    contents, model = [stored_content(d, settings) for d in part], model_of(settings.weights)
    members = [Entry(stored.address.id, stored.address) for stored in part]
    batch, texts = Entries(members, signatures_of(contents, settings)), [c.text for c in contents]
    return [
        [
            _Near(
                link.keeper,
                (reading.chance(model, holders) if reading else 1) - THRESHOLD,
                bool(link.figures_differ),
            )
            for link, _, reading, holders in candidates
            if not (settings.same_figures and link.figures_differ)
        ]
        for candidates in story_matcher(store, settings, settings.rule, batch, texts).candidates()
    ]


def _by_signature(store: Store, settings: Settings, part: Sequence[Stored]) -> list[list[_Near]]:
    least, most, rule = settings.min_similarity, settings.max_distance, settings.rule
    assert isinstance(rule, ThresholdRule)
    looser = replace(
        rule,
        min_similarity=least and max(least - _NEAR_SIMILARITY, least / 2),
        max_distance=None if most is None else min(most + _NEAR_BITS, MAX_DISTANCE),
    )
    ours, judged = read_signatures([d.marks for d in part]), Select(store.target, settings).judged
    keepers = list(store.candidates(ours, looser, judged, keepers_only=True))
    theirs = read_signatures([keeper.marks for keeper in keepers])
    positions, rows = looser.pairs(ours, theirs)
    found: list[list[_Near]] = [[] for _ in part]
    likenesses = evidence(ours.take(positions), theirs.take(rows))
    for at, row, (bits, similarity, figures) in zip(positions, rows, likenesses, strict=True):
        margins = [] if most is None else [(most + 0.5 - bits) * _SIMILARITY_A_BIT]
        margins += [] if least is None else [(similarity or 0) - least]
        address, group = keepers[row].address, keepers[row].marks.group
        found[at].append(_Near(Entry(address.id, address, group), min(margins), bool(figures)))
    return found
