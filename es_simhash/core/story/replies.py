"""Finds the earlier mail that a reply quotes."""

import numpy as np

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.story.english import SENDER, WROTE, is_listed
from es_simhash.core.story.pairs import Pairs, sizes_of
from es_simhash.core.text.characters import LETTER

_LONGEST_HEADER = 4


def cited(pairs: Pairs, at: Array, signs: Array, lines: Array, values: Array) -> Array:
    """The mask of the quoted words.

    `signs` is the punctuation and `at` its places. `lines` has the first word of each line and then
    the number of words, and `values` the word after each colon.
    """
    words, (entries, bounds) = pairs.words, pairs.folded
    is_mark, is_cited = signs == ord(">"), np.zeros(pairs.size, bool)
    if not (len(values) or is_mark.any()):
        return is_cited
    line = np.searchsorted(lines, values) - 1
    lasts = words.hashes(values - 1, values)
    attributions = values[is_listed(WROTE, lasts, values == lines[line + 1])] - 1
    # `>` marks a quoted line anywhere, even after initials. Below "... wrote:", any sign does.
    if len(attributions):
        following = np.searchsorted(words.places, at)
        is_mark |= np.append(_from(pairs, attributions), False)[following] & (signs > ord('"'))
    if len(marks := at[is_mark]):
        edges = np.sort(np.append(at[signs == ord("\n")], bounds))
        row = np.searchsorted(edges, marks, "right")
        first, after, end = np.searchsorted(words.places, [edges[row - 1], marks, edges[row]])
        has_initials = (entries[marks - 1] & LETTER != 0) & (signs[is_mark] == ord(">"))
        opens = (after - first <= has_initials) & (after < end)
        is_cited = np.repeat(pairs.mask(first[opens])[lines[:-1]], sizes_of(lines))

    is_header = (values - lines[line] <= _LONGEST_HEADER) & ~is_cited[lines[line]]
    senders = line[is_listed(SENDER, words.hashes(lines[line], values), is_header)]
    if not len(senders):
        return is_cited
    headers, text = distinct(line[is_header]), words.bounds.searchsorted(lines[senders], "right")
    top, end = lines.searchsorted([words.bounds[text - 1], words.bounds[text]])
    above, itself, below = headers.searchsorted([top, senders, np.minimum(senders + 3, end)])
    # Another header follows within two lines. Those at the very top of a text are its own.
    is_block = (below > itself + 1) & (itself - above < senders - top)
    found: Array = is_cited | _from(pairs, lines[senders[is_block]])
    return found


def _from(pairs: Pairs, at: Array) -> Array:
    """In each text, the first of these words and all that follow it."""
    return ~pairs.before_first(pairs.mask(at))
