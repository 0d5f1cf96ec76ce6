"""Says in plain words why two texts are one story, or are not."""

from collections.abc import Iterator, Sequence
from statistics import median_high
from typing import NamedTuple

from es_simhash.core.story.holders import MOST_HOLDERS
from es_simhash.core.story.model import THRESHOLD, Model
from es_simhash.core.story.reading import Reading, read_pairs
from es_simhash.core.verdicts import Relation

_FAILURES = {
    "overlap": "too little is shared word for word",
    "phrase": "so short a text says something else with other words",
    "signs": "so short a text says something else with other symbols",
    "boilerplate": "what is shared is a signature or small print",
    "message": "too much differs for so short a text",
    "fields": "it reads as one form with other answers",
    "passage": "each has a passage of its own in the place of the other's",
    "subject": "each keeps naming a subject of its own",
    "reply": "what is shared is quoted in a reply",
    "figures": "it reads as one template with other figures",
    "form": "it reads as one form, filled in another way",
    "names": "it reads as another account, or one template about something else",
    "furniture": "what is shared reads as a site's furniture",
    "own_text": "each has sentences of its own, and what is shared reads as a footer",
    "digest": "the rest of the longer text is about other things, as in a digest",
}


class Explanation(NamedTuple):
    is_same_story: bool
    relation: Relation
    """What B would be to A."""
    chance: float
    reasons: tuple[str, ...]


def explain_pairs(texts: Sequence[tuple[str, str]], model: Model) -> list[Explanation]:
    """Each (A, B) read by itself, so that nothing is known to be common to other stories."""
    return [explain(reading, model) for reading in read_pairs(texts, model)]


def explain(reading: Reading, model: Model, holders: Sequence[int] = ()) -> Explanation:
    """`holders` has, for each passage key in the shared text, the number of other stories."""
    chance = reading.chance(model, holders)
    reasons = list(_findings(reading, holders))
    if chance < THRESHOLD:
        reasons.append(_FAILURES[reading.objection or _weakest_test(reading, model, holders)])
    elif reading.relation != "copy":
        has, lacks = "BA" if reading.relation == "longer" else "AB"
        reasons.append(f"{has} has substantial text that {lacks} lacks")
    return Explanation(chance >= THRESHOLD, reading.relation, chance, tuple(reasons))


def _findings(reading: Reading, holders: Sequence[int]) -> Iterator[str]:
    yield f"{_percent(reading.share_of_b)} of B is in A"
    yield f"{_percent(reading.share_of_a)} of A is in B"
    for count, noun in ((reading.figure_conflicts, "figure"), (reading.name_conflicts, "name")):
        if count:
            yield f"1 {noun} conflicts" if count == 1 else f"{count:,} {noun}s conflict"
    if holders and not reading.is_identical and (count := median_high(holders)):
        stories = "1 other story" if count == 1 else f"{count} other stories"
        # Holders are not counted past the limit, and A may be one of them.
        yield f"the shared text is common to {stories}{' or more' * (count >= MOST_HOLDERS - 1)}"


def _weakest_test(reading: Reading, model: Model, holders: Sequence[int]) -> str:
    if max(reading.share_of_a, reading.share_of_b) < 0.5:
        return "overlap"
    margins = model.lowered(reading.margins, reading.commonness(holders))
    return min(zip(margins, model.tests, strict=True))[1]


def _percent(share: float) -> str:
    """Only the whole is 100%."""
    return f"{min(round(100 * share), 100 if share >= 1 else 99)}%"
