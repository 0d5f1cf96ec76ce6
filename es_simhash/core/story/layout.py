"""What punctuation says of the words: which are in sentences, and which are quoted."""

from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.story.pairs import Pairs
from es_simhash.core.story.replies import cited
from es_simhash.core.text.characters import CAPITAL, CODE_POINT, LETTER, WIDE

_STOPS = "!?。।؟۔።։"
_OPENING_QUOTES, _CLOSING_QUOTES = "“„«「", "”»」"
_SHORTEST_SENTENCE, _SHORTEST_REMARK = 6, 4
_LONGEST_HEADING = 4
_LONGEST_QUOTATION = 600
"""Characters. A mark that is never closed must not swallow the text."""


class TextLayout(NamedTuple):
    is_capital: Array
    is_quoted: Array
    is_cited: Array
    """In the earlier mail that a reply quotes."""
    starts_line: Array
    follows_label: Array
    """The first word after a colon, a question or a heading: where a form is filled in."""
    bounds: Array
    """Cuts the words into sentences, headings and other lines."""
    lengths: Array
    is_sentence: Array
    """For each of those, whether it is running prose: not a menu, a byline or a row of a table."""
    is_remark: Array
    """The same, but shorter ones count too."""


def layout_of(pairs: Pairs) -> TextLayout:
    entries, words = pairs.folded.entries, pairs.words
    at = np.flatnonzero((entries & LETTER == 0) & (entries != ord(" ")))
    signs, after = entries[at] & CODE_POINT, entries.take(at + 1, mode="clip")
    is_spaced = after & CODE_POINT <= ord(" ")
    is_stop = _among(signs, _STOPS) | (signs == ord(".")) & (is_spaced | _among(after, "\"'”’"))
    # A single line break in a spaced script is mostly just where the line was full.
    is_break = (signs == ord("\n")) & (is_spaced | (after & WIDE != 0))
    stops, breaks = (np.searchsorted(words.places, at[mask]) for mask in (is_stop, is_break))
    bounds = distinct(np.concatenate([stops, breaks, words.bounds]))

    is_closed = np.zeros(pairs.size + 1, bool)
    is_closed[_words_after(pairs, at[is_stop])] = True
    is_capital = entries.take(words.places) & CAPITAL != 0
    lengths = pairs.length_between(bounds)
    is_plain = 2 * pairs.length_between(bounds, is_capital | words.is_figure) < lengths
    is_remark = is_closed[bounds[1:]] & is_plain & (lengths >= _SHORTEST_REMARK)
    is_sentence = is_remark & (lengths >= _SHORTEST_SENTENCE)
    lines, values, answers = (_words_after(pairs, at[signs == ord(sign)]) for sign in "\n:?")
    lines = distinct(np.append(lines, words.bounds))
    is_heading = ~is_closed[lines[1:]] & (pairs.length_between(lines) <= _LONGEST_HEADING)
    starts_line = pairs.mask(lines[:-1])
    answers = answers[np.append(starts_line, False)[answers]]
    filled = np.concatenate([values, answers, lines[1:][is_heading]])
    follows_label = pairs.mask(filled[filled < pairs.size])
    follows_label[pairs.firsts] = False
    return TextLayout(
        is_capital=is_capital,
        is_quoted=_quoted(pairs, at, signs),
        is_cited=cited(pairs, at, signs, lines, values),
        starts_line=starts_line,
        follows_label=follows_label,
        bounds=bounds,
        lengths=lengths,
        is_sentence=is_sentence,
        is_remark=is_remark,
    )


def _words_after(pairs: Pairs, at: Array) -> Array:
    """A sign before the first word of a text is left out: it must not end the text before it."""
    after = pairs.words.places.searchsorted(at)
    found: Array = after[
        after > pairs.words.bounds[pairs.folded.bounds.searchsorted(at, "right") - 1]
    ]
    return found


def _quoted(pairs: Pairs, at: Array, signs: Array) -> Array:
    is_quote = _among(signs, _OPENING_QUOTES + _CLOSING_QUOTES + '"')
    at, signs = at[is_quote], signs[is_quote]
    entries, bounds = pairs.folded
    follows_space = entries[at - 1] & CODE_POINT <= ord(" ")
    opens = _among(signs, _OPENING_QUOTES) | (signs == ord('"')) & follows_space
    ends = np.minimum(np.append(at[1:], len(entries)), at + _LONGEST_QUOTATION)
    ends = np.minimum(ends, bounds[np.searchsorted(bounds, at, "right")])
    return pairs.spans(*np.searchsorted(pairs.words.places, [at[opens], ends[opens]]))


def _among(codes: Array, characters: str) -> Array:
    found: Array = np.logical_or.reduce([codes == ord(character) for character in characters])
    return found
