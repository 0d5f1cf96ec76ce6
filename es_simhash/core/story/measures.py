"""The numbers by which the story rule weighs a pair of texts. docs/matching.md explains them."""

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.alignment import align
from es_simhash.core.story.layout import layout_of
from es_simhash.core.story.pairs import WEIGHT_OF_WORD, Pairs, sizes_of

_FIRST_WORDS, _TITLE, _OPENING, _EDGE, _LEAD = 8, 14, 25, 40, 60
_EXACT_DIGITS, _MANY_DIGITS = 4, 6
_SUBSTANTIAL_STRETCH, _SUBSTANTIAL_TOTAL = 12, 30
_FEW_WORDS, _ONE_LINE = 5, 12
_LEAST_SHARE = 0.45
_FORWARDING_NOTE, _LONG_REPLY = 2, 30
_SOME_EXAMPLES = 0.05
"""An article or a manual may have this share of its words in quoted lines."""


class Findings:
    """What the alignment shows. Each array has a value, or a row of two, for each pair."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        self._layout = layout = layout_of(pairs)
        self.aligned = aligned = align(pairs, layout.is_capital)
        self._letters = sizes_of(pairs.words.offsets)
        self._line_sizes = sizes_of(layout.bounds)
        self._weights = pairs.weights * ~aligned.repeated
        self._whole_lengths = pairs.count(pairs.weights) / WEIGHT_OF_WORD
        self._lengths = self._length(np.True_)
        rows, shorter = np.arange(len(self._lengths)), self._lengths.argmin(axis=1)
        self._shorter, self._longer = (rows, shorter), (rows, 1 - shorter)
        self._short = np.maximum(self._lengths[self._shorter], 1)
        self._long = np.maximum(self._lengths[self._longer], 1)

        self._kept = aligned.shared | aligned.respelt
        self._own = ~self._kept
        self._own_lengths, self._shared_lengths = map(self._length, (self._own, aligned.shared))
        self._share_of_line = pairs.length_between(layout.bounds, self._kept) / layout.lengths
        self._sentence = self._in_lines(layout.is_sentence)
        self._own_sentence = self._in_lines(layout.is_sentence & (self._share_of_line < 0.5))
        self._before = pairs.before_first(aligned.in_passage)
        self._after = pairs.after_last(aligned.in_passage)
        self._first_words, self._opening = pairs.opening(_FIRST_WORDS), pairs.opening(_OPENING)

        self.shares = pairs.length(aligned.shared) / np.maximum(self._whole_lengths, 0.1)
        """How much of each text is in the other."""
        self._is_cut = pairs.is_cut()
        self.is_one_line = self._short < _ONE_LINE
        self.shared_length = _least(self._shared_lengths)
        self.own_length = self._in_both(~aligned.shared)
        self.figure_conflicts = self._count_in_both(aligned.figure_conflict)
        # The names in a line of its own, such as a byline or a menu, are not what a text is about.
        self._in_body = self._in_lines(layout.is_sentence | (self._share_of_line >= 0.2))
        self._in_body &= ~self._opens_sentence()
        self.name_conflicts = self._count_in_both(aligned.name_conflict & self._in_body)

    def measures(self) -> dict[str, Array]:
        return (
            self._of_overlap()
            | self._of_shared_text()
            | self._of_figures()
            | self._of_words()
            | self._of_sentences()
            | self._of_slots()
            | self._of_titles()
            | self._of_replies()
        )

    def has_more(self) -> Array:
        """Whether each text has substantial text that the other lacks.

        That is a sentence, a long stretch, many words here and there, or a third of a short text.
        """
        pairs, own = self._pairs, self._own
        starts, ends = pairs.stretches(own)
        is_long = pairs.before[ends] - pairs.before[starts] >= _SUBSTANTIAL_STRETCH * WEIGHT_OF_WORD
        remarks = self._in_lines(self._layout.is_remark & (self._share_of_line < 0.5))
        has_piece = pairs.count(remarks | pairs.mask(starts[is_long])) > 0
        enough = np.clip(self._whole_lengths / 3, _FEW_WORDS, _SUBSTANTIAL_TOTAL)
        found: Array = has_piece | (pairs.length(own) >= enough)
        return found

    def shares_too_little(self) -> Array:
        """The model has seen few pairs with less in common, so it is not asked."""
        kept = self._pairs.length(self._kept) / np.maximum(self._whole_lengths, 0.1)
        found: Array = kept.max(axis=1) < _LEAST_SHARE
        return found

    def _is_other_phrase(self) -> Array:
        """Whether one text is so short that the difference makes it say something else."""
        # One character for another is more often a variant or a slip than another word.
        words = self.aligned.replaced & (self.aligned.new | ~self._pairs.words.is_character)
        is_other = (_least(self._own_lengths) > 0) | (self._long > 2 * self._short)
        found: Array = (self._short < _FEW_WORDS) & is_other
        found |= self.is_one_line & ~self._is_cut & (self._count_in_both(words) > 0)
        return found

    def may_share_a_footer(self) -> Array:
        """Whether both have words of their own, and most of what they share comes after those."""
        ending = self._pairs.after_last(self.aligned.new)
        is_footer = 2 * self._in_both(ending & self.aligned.in_passage) > self.shared_length
        found: Array = is_footer & (self._count_in_both(self.aligned.new) > 0)
        return found

    def _of_overlap(self) -> dict[str, Array]:
        aligned, length, shorter, longer = self.aligned, self._length, self._shorter, self._longer
        shared, unquoted, short = self._shared_lengths, ~self._layout.is_quoted, self._short
        # Two writers quote one statement, so quoted words count for a tenth.
        weighted = 9 * length(aligned.shared & unquoted) + shared
        heads, tails = length(self._before), length(self._after)
        is_intact = self._is_cut | (_least(self._own_lengths) == 0)
        repeats = (1 - self._lengths / np.maximum(self._whole_lengths, 1))[shorter]
        own_middle = length(self._own & ~self._before & ~self._after)[longer]
        return {
            "shared": (weighted / np.maximum(9 * length(unquoted) + self._lengths, 1))[shorter],
            "shared_passages": length(aligned.in_passage)[shorter] / short,
            "share_of_longer": self.shares[longer],
            "known_of_longer": length(self._kept | aligned.seen)[longer] / self._long,
            "added": np.log1p((self._lengths - shared)[longer]),
            "own_endings": np.log1p(_least(tails)),
            "edges": np.log1p(np.minimum([heads, tails], _EDGE)).sum(axis=0).sum(axis=1),
            "own_words": np.minimum(_least(self._own_lengths), 4) / short,
            "own_of_shorter": self._own_lengths[shorter] / short**1.5,
            "abridged": is_intact * own_middle / (self._own_lengths[longer] + 1),
            "cut": 1.0 * self._is_cut,
            "intact": 1.0 * is_intact,
            "other_phrase": 1.0 * self._is_other_phrase(),
            "brevity": 1 / np.sqrt(short),
            "growth": np.log(self._long / short - 0.97),
            "repeats": repeats * ~is_intact,
            "unspaced": length(self._pairs.words.is_character)[shorter] / short,
        }

    def _of_shared_text(self) -> dict[str, Array]:
        shared, pairs, layout = self.aligned.shared, self._pairs, self._layout
        counts = {
            "quotes": self._in_both(shared & layout.is_quoted),
            "shared_figures": self._count_in_both(shared & self.aligned.figure),
            "shared_names": self._count_in_both(shared & layout.is_capital),
            "scatter": self._count_in_both(pairs.mask(pairs.stretches(shared)[0])),
        }
        return {name: np.sqrt(n / (self.shared_length + 5)) for name, n in counts.items()} | {
            "shared_sentences": self._in_both(shared & self._sentence) / (self.shared_length + 1),
        }

    def _of_figures(self) -> dict[str, Array]:
        aligned, count, pairs = self.aligned, self._count_in_both, self._pairs
        far, agreeing = count(aligned.far_conflict), count(aligned.figure & ~aligned.lone_figure)
        exact = pairs.words.is_figure & (self._letters >= _EXACT_DIGITS) & ~self._years()
        return {
            "figure_conflicts": self._density(self.figure_conflicts),
            "far_conflicts": far / (far + agreeing + 1),
            "early_conflicts": np.log1p(count(aligned.far_conflict & self._opening)),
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
        names = aligned.topic & self._layout.is_capital
        return {
            "respelt": in_both(aligned.respelt) / self._short,
            "name_conflicts": self._density(self.name_conflicts),
            "new_names": np.minimum(in_both(aligned.name & self._in_body), 3)
            / np.sqrt(self._short),
            "recurring_words": np.log1p(in_both(aligned.recurring)),
            "new_first_words": np.log1p(in_both(aligned.new & self._first_words)),
            "new_lead": _least(length(lead & aligned.new) / (length(lead) + 2)),
            "echo": echoes[self._longer],
            "echo_of_shorter": echoes[self._shorter],
            "best_echo": ((echoing + 1) / (own_topics + 4)).max(axis=1),
            "echo_of_names": _least((length(names & aligned.seen) + 1) / (length(names) + 4)),
        }

    def _of_sentences(self) -> dict[str, Array]:
        length, own, pairs = self._length, self._own_sentence, self._pairs
        whole = self._in_lines(self._layout.is_sentence & (self._share_of_line >= 0.95))
        resumes = pairs.mask(pairs.stretches(self._after)[0]) & ~self._layout.starts_line
        pieces = pairs.mask(pairs.stretches(self.aligned.in_passage)[0])
        starts_sentence = pairs.mask(self._layout.bounds[:-1])
        return {
            "prose": length(self._sentence)[self._shorter] / self._short,
            "lines": self._count_in_both(self._layout.starts_line) / self._short,
            "whole_sentences": np.log1p(self._in_both(whole)),
            "reworded": np.log1p(self._in_both(self._sentence & ~own & ~whole)),
            "pieces": np.log1p(self._count_in_both(pieces & self._sentence)),
            "own_sentences": np.log1p(self._in_both(own)),
            "own_openings": np.log1p(self._in_both(own & ~self._after)),
            "runs_on": pairs.count(resumes)[self._longer],
            "breaks_off": self._is_cut * pairs.count(resumes & ~starts_sentence)[self._longer],
            "preamble": np.log1p(length(own & self._before)[self._longer]),
        }

    def _of_slots(self) -> dict[str, Array]:
        """Of the places within the shared text where each has words of its own."""
        aligned, layout, pairs, in_both = self.aligned, self._layout, self._pairs, self._in_both
        inner = ~(pairs.before_first(aligned.shared) | pairs.after_last(aligned.shared))
        replaced = aligned.replaced & inner
        starts, ends = pairs.stretches(replaced)
        is_answer = layout.follows_label[starts]
        answers = pairs.spans(starts[is_answer], ends[is_answer])
        labels = pairs.count(layout.follows_label & aligned.shared)
        frame = pairs.after_last(aligned.new & ~(self._before | self._after))
        has_frame = pairs.count(frame) < sizes_of(pairs.words.bounds).reshape(-1, 2)
        return {
            "replaced": self._density(in_both(replaced & aligned.new)),
            "replaced_part": in_both(replaced) / (self._length(self._own & inner).max(axis=1) + 2),
            "answers": self._density(in_both(answers & aligned.new)),
            "labels": self._density(labels[self._shorter]),
            "frame": np.minimum(
                _least(self._length(frame & ~self._after) * has_frame) / self._short, 0.5
            ),
            "title_slot": np.minimum(in_both(replaced & self._first_words), 1),
        }

    def _of_titles(self) -> dict[str, Array]:
        layout, pairs, count = self._layout, self._pairs, self._count_in_both
        stressed = self.aligned.stressed
        is_heading = ~layout.is_sentence & (layout.lengths < _TITLE)
        title = pairs.opening(_TITLE) & self._in_lines(is_heading)
        same_start = pairs.before_first(self._own)
        first_line = pairs.before_first(layout.starts_line & ~pairs.mask(pairs.firsts))
        has_lines = count(layout.starts_line) > 1
        return {
            "stressed": self._density(self._in_both(stressed)),
            "own_subject": np.sign(pairs.count(stressed & self._first_words)).sum(axis=1),
            "other_subject": np.sign(count(stressed & self._opening & self.aligned.replaced)),
            "other_title": np.sign(count(stressed & title)),
            "same_title": 1.0
            * ((self._in_both(same_start) >= 2) & (count(same_start & layout.starts_line) > 1)),
            "known_title": 1.0 * (has_lines & (count(first_line & self._own) == 0)),
        }

    def _of_replies(self) -> dict[str, Array]:
        if not (is_cited := self._layout.is_cited).any():
            return dict.fromkeys(["reply", "cited_by_one"], np.zeros(len(self._short)))
        cited = self._length(self.aligned.shared & is_cited) / (self._shared_lengths + 1)
        written = (self._length(self._own & ~is_cited) - _FORWARDING_NOTE).clip(0, _LONG_REPLY)
        return {
            "reply": (np.sqrt((cited - _SOME_EXAMPLES).clip(0)) * np.log1p(written)).max(axis=1),
            "cited_by_one": ((cited - cited[:, ::-1]) * np.sign(written)).max(axis=1).clip(0),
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
        return chosen.repeat(self._line_sizes)

    def _opens_sentence(self) -> Array:
        """The words within running prose whose capital may be only that of a sentence's start."""
        layout = self._layout
        starts = layout.bounds[1:-1][layout.is_sentence[1:] & layout.is_sentence[:-1]]
        opens = self._pairs.mask(starts[layout.is_capital[starts] & ~layout.is_capital[starts + 1]])
        opens[self._pairs.firsts] = False
        return opens

    def _years(self) -> Array:
        words = self._pairs.words
        at = np.flatnonzero(words.is_figure & (self._letters == 4))
        return self._pairs.mask(at[words.letters[words.offsets[at]] & 0xFF <= ord("2")])


def _least(of_both: Array) -> Array:
    """What only one text has is an addition. What both have in its place is a difference."""
    least: Array = np.minimum(of_both[:, 0], of_both[:, 1])
    return least
