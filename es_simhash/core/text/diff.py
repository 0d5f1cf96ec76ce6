"""Aligns two sequences, quickly even if they are very long."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

_EQUAL_PAIRS = 100_000
"""The matcher slows steeply with the pairs of equal words, so past this it first aligns runs."""
_RUN = 32


class Step(NamedTuple):
    same: bool
    a: range
    b: range


def align(a: Sequence[str], b: Sequence[str]) -> list[Step]:
    """Steps that cover both sequences in order, alternately the same and different."""
    steps = (step for step in _steps(a, b) if step.a or step.b)
    runs = (list(run) for _, run in groupby(steps, lambda step: step.same))
    return [
        Step(
            run[0].same,
            range(run[0].a.start, run[-1].a.stop),
            range(run[0].b.start, run[-1].b.stop),
        )
        for run in runs
    ]


def _steps(a: Sequence[str], b: Sequence[str]) -> Iterator[Step]:
    shorter = min(len(a), len(b))
    head = _common_start(a, b, shorter)
    tail = _common_start(reversed(a), reversed(b), shorter - head)
    middle = Step(False, range(head, len(a) - tail), range(head, len(b) - tail))
    yield Step(True, range(head), range(head))
    for step in [middle] if _is_easy(a, b, middle) else _by_runs(a, b, middle):
        yield from _by_words(a, b, step) if not step.same and _is_easy(a, b, step) else [step]
    yield Step(True, range(middle.a.stop, len(a)), range(middle.b.stop, len(b)))


def _common_start(a: Iterable[str], b: Iterable[str], most: int) -> int:
    return next((at for at, x, y in zip(range(most), a, b, strict=False) if x != y), most)


def _is_easy(a: Sequence[str], b: Sequence[str], step: Step) -> bool:
    counts = Counter(a[at] for at in step.a)
    pairs = sum(counts[b[at]] for at in step.b)
    return pairs <= min(_EQUAL_PAIRS, 30 * (len(step.a) + len(step.b)))


def _by_words(a: Sequence[str], b: Sequence[str], step: Step) -> Iterator[Step]:
    matcher = SequenceMatcher(None, [a[at] for at in step.a], [b[at] for at in step.b], False)
    for kind, i, j, k, m in matcher.get_opcodes():
        yield Step(kind == "equal", step.a[i:j], step.b[k:m])


def _by_runs(a: Sequence[str], b: Sequence[str], step: Step) -> Iterator[Step]:
    (cuts_a, runs_a), (cuts_b, runs_b) = _runs(a, step.a), _runs(b, step.b)
    for kind, i, j, k, m in SequenceMatcher(None, runs_a, runs_b).get_opcodes():
        yield Step(kind == "equal", range(cuts_a[i], cuts_a[j]), range(cuts_b[k], cuts_b[m]))


def _runs(words: Sequence[str], span: range) -> tuple[list[int], list[str]]:
    """The words themselves say where a run ends, so an insertion does not shift later runs."""
    inner = (at for at in span[1:] if not zlib.crc32((words[at - 1] + words[at]).encode()) % _RUN)
    cuts = [span.start, *inner, span.stop]
    return cuts, ["\0".join(words[start:end]) for start, end in pairwise(cuts)]
