"""Reads pairs of texts: whether they tell one story, and how they are related."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import compress, pairwise, starmap
from typing import Literal, NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, run_starts
from es_simhash.core.matching.boilerplate import without_boilerplate
from es_simhash.core.story.long_texts import WINDOW, excerpts
from es_simhash.core.story.measures import Findings
from es_simhash.core.story.model import THRESHOLD, Model
from es_simhash.core.story.pairs import MOST_PAIRS, Pairs
from es_simhash.core.story.passages import PASSAGE, PHRASE_KEY, SAMPLED, wording_keys
from es_simhash.core.story.signs import signs_differ
from es_simhash.core.text.prose import prose_text
from es_simhash.core.verdicts import Relation

_CHUNK_CHARACTERS, _PART_CHARACTERS = 200_000, 120_000
_RARE_WORDS_A_DIFFERENCE = 20
_ALIKE, _NEARLY_ALL = 0.7, 0.9
_LONGEST_MESSAGE = 3000
"""Characters. In a longer text, a signature and small print are too little to make a match."""

Objection = Literal["overlap", "signs", "boilerplate"]


class Reading(NamedTuple):
    """What two texts say of each other. A is the keeper, and B the later document."""

    is_identical: bool
    relation: Relation
    """Of B to A. It is `longer` whenever B has substantial text that A lacks."""
    share_of_a: float
    share_of_b: float
    figure_conflicts: int
    name_conflicts: int
    shared_length: float
    own_length: float
    """The words that the other text lacks, in the text that has fewer of them."""
    margins: list[float]
    best_chance: float
    """That it is one story, if no other story has the shared text."""
    shared_bins: list[int]
    """Those of B's passage keys that lie in the shared text."""
    objection: Objection | None
    """What rules a match out, whatever the model says."""

    @property
    def is_all_but_identical(self) -> bool:
        """One text is the other with a few words more, so no slot was filled in another way."""
        has_conflicts = self.own_length or self.figure_conflicts or self.name_conflicts
        return not has_conflicts and min(self.share_of_a, self.share_of_b) >= _NEARLY_ALL

    def chance(self, model: Model, holders: Sequence[int] = ()) -> float:
        """That it is one story. `holders` has the number of other stories for each shared key."""
        if self.is_identical or not self.best_chance:
            return self.best_chance
        return model.chance(self.margins, self.commonness(holders))

    def commonness(self, holders: Sequence[int]) -> float:
        """Common text matters little where the two share much rare text, and differ in little."""
        if self.is_all_but_identical:
            return 0  # the others that have this text are copies too, as after writers raced
        rare_length = self.shared_length * holders.count(0) / (len(holders) + 1)
        excuse = rare_length / (_RARE_WORDS_A_DIFFERENCE * (self.own_length + 1))
        return sum(map(math.log1p, holders)) / (len(holders) + 1) / (1 + excuse**2)


def read_pairs(
    texts: Sequence[tuple[str, str]], model: Model, signatures: Array | None = None
) -> list[Reading]:
    """One reading a pair. With the signature of each B, it says which keys are shared."""
    prose = prose_of(texts)
    readings, footed = _read(prose, model, signatures, list(starmap(signs_differ, texts)))
    for at, pair in enumerate(texts):
        if max(map(len, pair)) > WINDOW:
            readings[at] = readings[at]._replace(shared_bins=[])  # a sample has other places
    # One footer under two notes has the shape of one article under two headlines. Only its wording
    # tells, so such pairs are read again without a signature and small print.
    matches = (at for at in footed if readings[at].best_chance >= THRESHOLD)
    short = (at for at in matches if min(map(len, prose[at])) <= _LONGEST_MESSAGE)
    stripped = {at: without_boilerplate(*prose[at]) for at in short}
    again = [at for at, own in stripped.items() if _letters(own) < _letters(prose[at])]
    for at, own in zip(again, _read([stripped[at] for at in again], model)[0], strict=True):
        if own.best_chance < THRESHOLD:
            readings[at] = readings[at]._replace(best_chance=0, objection="boilerplate")
    return readings


def read_in_parts(
    executor: Executor, texts: Sequence[tuple[str, str]], model: Model, signatures: Array
) -> list[Reading]:
    """As `read_pairs`. The executor starts at one end, and the caller at the other."""
    ends = np.cumsum([len(a) + len(b) for a, b in texts]) // _PART_CHARACTERS
    starts = np.flatnonzero(run_starts(ends)).tolist()
    parts = [(texts[a:b], model, signatures[a:b]) for a, b in pairwise([*starts, len(texts)])]
    futures = [executor.submit(read_pairs, *part) for part in parts[:-1]]
    own: list[list[Reading]] = []
    while len(own) < len(parts) and (not own or futures[-len(own)].cancel()):
        own.append(read_pairs(*parts[-1 - len(own)]))
    theirs = [future.result() for future in futures if not future.cancelled()]
    return [reading for part in (*theirs, *own[::-1]) for reading in part]


def prose_of(texts: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Of a very long text and its partner, only a sample."""
    prose = {text: prose_text(text) for text in {text for pair in texts for text in pair}}
    pairs = ((prose[a], prose[b]) for a, b in texts)
    return [excerpts(*pair) if max(map(len, pair)) > WINDOW else pair for pair in pairs]


def chunks_of_pairs(prose: Sequence[tuple[str, str]]) -> Iterator[Pairs]:
    chunk: list[str] = []
    characters = 0
    for number, pair in enumerate(prose, 1):
        chunk += pair
        characters += len(pair[0]) + len(pair[1])
        if characters >= _CHUNK_CHARACTERS or len(chunk) == 2 * MOST_PAIRS or number == len(prose):
            yield Pairs(chunk)
            chunk, characters = [], 0


def _read(
    prose: Sequence[tuple[str, str]],
    model: Model,
    signatures: Array | None = None,
    have_other_signs: Sequence[bool] = (),
) -> tuple[list[Reading], list[int]]:
    """The readings, and the numbers of the pairs that may share a footer."""
    readings: list[Reading] = []
    footed: list[int] = []
    for pairs in chunks_of_pairs(prose):
        found, start = Findings(pairs), len(readings)
        wordings = wording_keys(pairs.words).reshape(-1, 2)
        is_alike = found.shares.min(axis=1) >= _ALIKE
        other_signs = np.array(have_other_signs[start : start + len(wordings)] or False)
        same_words = wordings[:, 0] == wordings[:, 1]
        is_identical = same_words & ~other_signs
        objections = np.select(
            [
                is_identical,
                other_signs & (same_words | is_alike & found.is_one_line),
                found.shares_too_little(),
            ],
            ["", "signs", "overlap"],
            "",
        )
        has_more = found.has_more() & ~is_identical[:, None]
        margins = model.margins(found.measures())
        chances = model.chances(margins) * (objections == "")
        columns = (
            is_identical,
            np.select([has_more[:, 1], has_more[:, 0]], ["longer", "shorter"], "copy"),
            *np.where(is_identical, 1, found.shares.T),
            found.figure_conflicts.astype(int),
            found.name_conflicts.astype(int),
            found.shared_length,
            found.own_length,
            margins,
            np.where(is_identical, 1, chances),
        )
        bins: list[list[int]] = [[]] * len(margins)
        if signatures is not None:
            bins = _shared_bins(pairs, found, signatures[start : start + len(margins)])
        ruled_out = [objection or None for objection in objections.tolist()]
        readings += map(Reading, *(column.tolist() for column in columns), bins, ruled_out)
        footed += (start + np.flatnonzero(found.may_share_a_footer() & ~is_identical)).tolist()
    return readings, footed


def _letters(pair: tuple[str, str]) -> int:
    """How much text there is, however it is cut into lines."""
    return sum(len("".join(text.split())) for text in pair)


def _shared_bins(pairs: Pairs, found: Findings, signatures: Array) -> list[list[int]]:
    bounds, places, keys = pairs.words.bounds, signatures["places"], signatures["passages"]
    at = (bounds[1::2, None] + places)[..., None] + np.arange(PASSAGE[0])
    at = np.minimum(at, bounds[2::2, None, None] - 1)
    is_shared = np.append(found.aligned.shared, False)[at].all(axis=2)
    # Any phrase is common, so only passages can tell that a text is.
    counts = is_shared & (keys != 0) & (keys & PHRASE_KEY == 0)
    return [list(compress(range(SAMPLED), row)) for row in counts.tolist()]
