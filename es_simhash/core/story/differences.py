"""Cuts two texts into the passages that they share and those that differ, for people to read.

What counts as shared is decided by the alignment on which the story rule judges. This only
puts the shared words in order.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.recipes import chunks
from es_simhash.core.story.alignment import ANCHOR, align
from es_simhash.core.story.pairs import Pairs
from es_simhash.core.story.passages import wording_keys
from es_simhash.core.text import diff
from es_simhash.core.text.characters import fold, origins
from es_simhash.core.text.figures import figure_digests
from es_simhash.core.text.spelling import respelt

_CHARACTERS_AT_ONCE = 1_000_000
_SMALL_GAP = 4
_LANDMARK, _LANDMARKS_TRIED = 100, 20


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of both texts. Either side can be empty."""

    a: str
    b: str
    same: bool
    """True if they differ at most in case, script, spacing or punctuation, or if it is `moved`."""
    figures_differ: bool
    moved: bool = False
    """One side is empty, and the other text has these words at another place."""


def passages(text_a: str, text_b: str) -> tuple[Passage, ...]:
    """Both texts whole, from start to end."""
    parts = [part for pieces in _pieces(text_a, text_b) for part in _parts(*pieces)]
    differing = [side for kind, *sides in parts if kind == "own" for side in sides]
    figures = (x for chunk in chunks(differing) for x in figure_digests(fold(chunk.texts)).tolist())
    return tuple(
        Passage(
            a, b, kind != "own", kind == "own" and next(figures) != next(figures), kind == "moved"
        )
        for kind, a, b in parts
    )


def _pieces(a: str, b: str) -> Iterator[tuple[str, str]]:
    """Aligning takes much memory, so huge texts are first cut where both have the same words."""
    if len(a) + len(b) <= _CHARACTERS_AT_ONCE:
        yield a, b
    elif len(a) > len(b):
        yield from (piece[::-1] for piece in _pieces(b, a))
    elif a in b:
        before, _, after = b.partition(a) if a else (b, "", "")
        yield from (("", before), (a, a), ("", after))
    elif cuts := _landmark(a, b):
        yield from _pieces(a[: cuts[0]], b[: cuts[1]])
        yield from _pieces(a[cuts[0] :], b[cuts[1] :])
    else:
        yield a, b


def _landmark(a: str, b: str) -> tuple[int, int] | None:
    """A place near the middle of `a`, and the nearest in `b` at which the same words follow."""
    starts = range(len(a) // 2, 3 * len(a) // 4, len(a) // 4 // _LANDMARKS_TRIED + 1)
    for start in starts if len(a) > 4 * _LANDMARK else ():
        at = a.find(" ", start, start + _LANDMARK) + 1 or start
        words, middle = a[at : at + _LANDMARK], len(b) * at // len(a)
        if places := {b.find(words, middle), b.rfind(words, 0, middle + _LANDMARK)} - {-1}:
            return at, min(sorted(places), key=lambda place: abs(place - middle))
    return None


def _parts(a: str, b: str) -> Iterator[tuple[str, str, str]]:
    """Each is "same", "moved" or "own", with its text on both sides."""
    if a == b or len(a) + len(b) > _CHARACTERS_AT_ONCE:
        yield from [("same" if a == b else "own", a, b)] if a or b else []
        return
    pairs = Pairs([a, b])
    if len(pairs.firsts) < 2 or np.equal(*wording_keys(pairs.words)):
        yield "own" if len(pairs.firsts) == 1 else "same", a, b
        return
    shared = align(pairs, np.zeros(pairs.size, bool)).shared
    one, other = (_Side(text, pairs, number, shared) for number, text in enumerate((a, b)))
    steps = diff.align(one.keys, other.keys)
    for is_same, run in groupby(
        (part for step in steps for part in _narrowed(step, one, other)), lambda step: step.same
    ):
        first, *_, last = [*run] * 2
        in_a, in_b = range(first.a.start, last.a.stop), range(first.b.start, last.b.stop)
        if is_same:
            yield "same", one.text(in_a), other.text(in_b)
            continue
        for (own_a, moved_a), (own_b, moved_b) in zip_longest(
            one.split(in_a), other.split(in_b), fillvalue=("", "")
        ):
            found = ("own", own_a, own_b), ("moved", moved_a, ""), ("moved", "", moved_b)
            yield from (part for part in found if any(part[1:]))


def _narrowed(step: diff.Step, one: "_Side", other: "_Side") -> list[diff.Step]:
    """Words between two close edits are too few for an anchor, but a reader sees them agree."""
    a, b = one.words(step.a), other.words(step.b)
    if step.same or a == b:
        return [step._replace(same=True)]
    if min(len(a), len(b)) > _SMALL_GAP or max(len(a), len(b)) > 2 * _SMALL_GAP:
        return [step]
    parts = diff.align(a, b)
    return [
        diff.Step(same, step.a[x.start : x.stop], step.b[y.start : y.stop]) for same, x, y in parts
    ]


class _Side:
    """The words of one text. Each has the punctuation after it."""

    def __init__(self, text: str, pairs: Pairs, number: int, shared: Array) -> None:
        words = pairs.words
        own = slice(*words.bounds[number : number + 2])
        sources = np.append(origins(text), len(text))
        if (keep := respelt(fold([text]))[1]) is not None:
            sources = sources[keep]
        starts = sources[words.places[own] - pairs.folded.bounds[number]]
        self._text, self._cuts = text, [0, *starts[1:].tolist(), len(text)]
        self._hashes = list(map(str, words.run_hashes(1, 1)[own].tolist()))
        self._shared: list[bool] = shared[own].tolist()
        self._is_character = words.is_character[own]
        self.keys = [
            hash if is_shared else f"{number} {at}"
            for at, (hash, is_shared) in enumerate(zip(self._hashes, self._shared, strict=True))
        ]
        """That of an unshared word equals no other."""

    def words(self, span: range) -> list[str]:
        return self._hashes[span.start : span.stop]

    def text(self, span: range) -> str:
        return self._text[self._cuts[span.start] : self._cuts[span.stop]]

    def split(self, span: range) -> Iterator[tuple[str, str]]:
        """Words out of step with the other text, as turns of own text and moved text.

        Less than an anchor is never moved text, or an added "not" could pass for it.
        """
        start = span.start
        for is_shared, members in groupby(span, self._shared.__getitem__):
            run = list(members)
            if is_shared and len(run) >= ANCHOR[int(self._is_character[run[0]])]:
                yield self.text(range(start, run[0])), self.text(range(run[0], run[-1] + 1))
                start = run[-1] + 1
        yield self.text(range(start, span.stop)), ""
