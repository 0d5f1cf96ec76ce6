"""The numbers by which the story rule weighs a pair of texts. docs/matching.md explains them."""

import numpy as np

from es_simhash.core.arrays import Array, bounds_of
from es_simhash.core.story.alignment import align
from es_simhash.core.story.layout import layout_of
from es_simhash.core.story.pairs import WEIGHT_OF_WORD, Pairs

_FIRST_WORDS, _OPENING, _LEAD = 8, 25, 60
_EXACT_DIGITS, _MANY_DIGITS = 4, 6
_SUBSTANTIAL_STRETCH, _SUBSTANTIAL_TOTAL, _FEW_WORDS = 12, 30, 5


class Findings:
    """What the alignment shows. Each array has a value, or a row of two, for each pair."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        self._layout = layout = layout_of(pairs)
        self.aligned = aligned = align(pairs, layout.is_capital)
        self._letters = np.diff(pairs.words.offsets)
        self._weights = pairs.weights * ~aligned.repeated
        self._whole_lengths = pairs.count(pairs.weights) / WEIGHT_OF_WORD
        self._lengths = self._length(np.True_)
        rows, shorter = np.arange(len(self._lengths)), self._lengths.argmin(axis=1)
        self._shorter, self._longer = (rows, shorter), (rows, 1 - shorter)
        self._short = np.maximum(self._lengths[self._shorter], 1)
        self._long = np.maximum(self._lengths[self._longer], 1)

        self._kept = aligned.shared | aligned.respelt
        self._share_of_line = pairs.length_between(layout.bounds, self._kept) / layout.lengths
        self._sentence = self._in_lines(layout.is_sentence)
        self._own_sentence = self._in_lines(layout.is_sentence & (self._share_of_line < 0.5))
        self._before, self._after = pairs.around(aligned.in_passage)

        self.shares = pairs.length(aligned.shared) / np.maximum(self._whole_lengths, 0.1)
        """How much of each text is in the other."""
        self.shared_length = self._in_both(aligned.shared)
        self.own_length = self._in_both(~aligned.shared)
        self.figure_conflicts = self._count_in_both(aligned.figure_conflict)
        # The names in a line of its own, such as a byline or a menu, are not what a text is about.
        self._in_body = self._in_lines(layout.is_sentence | (self._share_of_line >= 0.2))
        self.name_conflicts = self._count_in_both(aligned.name_conflict & self._in_body)

    def measures(self) -> dict[str, Array]:
        return self._of_overlap() | self._of_figures() | self._of_words() | self._of_sentences()

    def has_more(self) -> Array:
        """Whether each text has substantial text that the other lacks.

        That is a sentence, a long stretch, many words here and there, or a third of a short text.
        """
        pairs, own = self._pairs, ~self._kept
        starts, ends = pairs.stretches(own)
        before = bounds_of(pairs.weights)
        is_long = before[ends] - before[starts] >= _SUBSTANTIAL_STRETCH * WEIGHT_OF_WORD
        remarks = self._in_lines(self._layout.is_remark & (self._share_of_line < 0.5))
        has_piece = pairs.count(remarks | pairs.mask(starts[is_long])) > 0
        enough = np.clip(self._whole_lengths / 3, _FEW_WORDS, _SUBSTANTIAL_TOTAL)
        found: Array = has_piece | (pairs.length(own) >= enough)
        return found

    def is_other_phrase(self) -> Array:
        """Whether a word is replaced in so short a text that it then says something else."""
        found: Array = (self._short < _FEW_WORDS) & (self._in_both(~self._kept) > 0)
        return found

    def may_share_a_footer(self) -> Array:
        """Whether both have words of their own, and most of what they share comes after those."""
        _, ending = self._pairs.around(self.aligned.new)
        is_footer = 2 * self._in_both(ending & self.aligned.in_passage) > self.shared_length
        found: Array = is_footer & (self._count_in_both(self.aligned.new) > 0)
        return found

    def _of_overlap(self) -> dict[str, Array]:
        aligned, length, shorter, longer = self.aligned, self._length, self._shorter, self._longer
        shared, unquoted = length(aligned.shared), ~self._layout.is_quoted
        # Two writers quote one statement, so quoted words count for a tenth.
        weighted = 9 * length(aligned.shared & unquoted) + shared
        return {
            "shared": (weighted / np.maximum(9 * length(unquoted) + self._lengths, 1))[shorter],
            "shared_passages": length(aligned.in_passage)[shorter] / self._short,
            "shared_sentences": self._in_both(aligned.shared & self._sentence)
            / (_least(shared) + 1),
            "known_of_longer": length(self._kept | aligned.seen)[longer] / self._long,
            "added": np.log1p((self._lengths - shared)[longer]),
            "own_endings": np.log1p(self._in_both(self._after)),
            "brevity": 1 / np.sqrt(self._short),
            "growth": np.log(self._long / self._short - 0.97),
            "repeats": (1 - self._lengths / np.maximum(self._whole_lengths, 1))[shorter],
            "unspaced": length(self._pairs.words.is_character)[shorter] / self._short,
        }

    def _of_figures(self) -> dict[str, Array]:
        aligned, count, pairs = self.aligned, self._count_in_both, self._pairs
        far, agreeing = count(aligned.far_conflict), count(aligned.figure & ~aligned.lone_figure)
        exact = pairs.words.is_figure & (self._letters >= _EXACT_DIGITS) & ~self._years()
        return {
            "figure_conflicts": self._density(self.figure_conflicts),
            "far_conflicts": far / (far + agreeing + 1),
            "early_conflicts": np.log1p(count(aligned.far_conflict & pairs.opening(_OPENING))),
            "one_new_figure": (count(aligned.lone_figure) == 1)
            * self._length(self._own_sentence)[self._longer].clip(0, _OPENING)
            / _OPENING,
            "lone_figures": self._density(count(aligned.lone_figure)),
            "moved_figures": self._density(count(aligned.moved_figure)),
            "exact_figures": count(exact & aligned.seen) / (count(exact) + 1),
            "long_figures": np.log1p(count(exact & aligned.seen & (self._letters >= _MANY_DIGITS))),
        }

    def _of_words(self) -> dict[str, Array]:
        aligned, length, in_both, pairs = self.aligned, self._length, self._in_both, self._pairs
        lead = pairs.opening(_LEAD, self._sentence & ~aligned.repeated)
        own_topics, echoing = length(aligned.topic), length(aligned.topic & aligned.seen)
        echoes = np.sqrt((echoing + 0.5) / (own_topics + 4))
        return {
            "respelt": in_both(aligned.respelt) / self._short,
            "name_conflicts": self._density(self.name_conflicts),
            "new_names": np.minimum(in_both(aligned.name & self._in_body), 3)
            / np.sqrt(self._short),
            "new_words": self._density(in_both(aligned.new)),
            "recurring_words": np.log1p(in_both(aligned.recurring)),
            "new_first_words": np.log1p(in_both(aligned.new & pairs.opening(_FIRST_WORDS))),
            "new_lead": _least(length(lead & aligned.new) / (length(lead) + 2)),
            "echo": echoes[self._longer],
            "echo_of_shorter": echoes[self._shorter],
        }

    def _of_sentences(self) -> dict[str, Array]:
        length, own, share = self._length, self._own_sentence, self._share_of_line
        whole = self._in_lines(self._layout.is_sentence & (share >= 0.95))
        reworded = self._in_lines((share >= 0.3) & (share < 0.8))
        own_lengths, pairs = length(own), self._pairs
        resumes = pairs.mask(pairs.stretches(self._after)[0]) & ~self._layout.starts_line
        resumes[pairs.firsts] = False
        return {
            "prose": length(self._sentence)[self._shorter] / self._short,
            "whole_sentences": np.log1p(self._in_both(whole)),
            "reworded": length(reworded)[self._shorter] / self._short,
            "own_sentences": np.log1p(_least(own_lengths)),
            "own_openings": np.log1p(self._in_both(own & ~self._after)),
            "surplus": np.log1p(own_lengths[self._longer] / (self._short + 10)),
            "runs_on": pairs.count(resumes)[self._longer],
            "preamble": np.log1p(length(own & self._before)[self._longer]),
        }

    def _length(self, mask: Array | np.bool_) -> Array:
        """In words. A passage that a text repeats, as a page does its captions, counts once."""
        return self._pairs.count(self._weights * mask) / WEIGHT_OF_WORD

    def _in_both(self, mask: Array) -> Array:
        return _least(self._length(mask))

    def _count_in_both(self, mask: Array) -> Array:
        return _least(self._pairs.count(mask))

    def _density(self, counts: Array) -> Array:
        densities: Array = np.sqrt(counts / self._short)
        return densities

    def _in_lines(self, chosen: Array) -> Array:
        return np.repeat(chosen, np.diff(self._layout.bounds))

    def _years(self) -> Array:
        words = self._pairs.words
        at = np.flatnonzero(words.is_figure & (self._letters == 4))
        return self._pairs.mask(at[words.letters[words.offsets[at]] & 0xFF <= ord("2")])


def _least(of_both: Array) -> Array:
    """What only one text has is an addition. What both have in its place is a difference."""
    least: Array = np.minimum(of_both[:, 0], of_both[:, 1])
    return least
