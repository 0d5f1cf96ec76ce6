"""The few words that the story rule knows. Nearly all are English: it needs none to read a text."""

from functools import cache

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.story.words import words_of
from es_simhash.core.text.characters import fold

SPELT_FIGURES = (
    "one two three four five six seven eight nine ten eleven twelve first second third fourth "
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec "
    "monday tuesday wednesday thursday friday saturday sunday"
)
GRAMMAR = (
    "about according after again against also among another around because been before being "
    "between both could does down during each early even every from have here however into just "
    "last late later like made make many month months more most much must next only other over "
    "people said same says should since some still such than that their them then there these "
    "they this those through time today told under until very week weeks well were what when "
    "where which while will with within without would year years yesterday your"
)
"""Words of four letters or more that any two texts share."""
SENDER = "from von van de da 发件人 寄件者 差出人"
WROTE = "wrote writes schrieb schreef écrit escribió scritto escreveu 道"
"""How a reply introduces the mail that it quotes: by a header, or by a line that ends so."""


def is_listed(listed: str, hashes: Array, among: Array) -> Array:
    """The mask of the words `among` whose hash is that of a listed word."""
    known, found = _hashes(listed), np.zeros(len(hashes), bool)
    own = hashes[among]
    found[among] = known.take(np.searchsorted(known, own), mode="clip") == own
    return found


@cache
def _hashes(listed: str) -> Array:
    words = words_of(fold(listed.split()))
    return np.sort(words.hashes(words.bounds[:-1], words.bounds[1:]))
