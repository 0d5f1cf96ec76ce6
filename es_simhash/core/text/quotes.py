"""Finds a quotation in a text, with the folding of the fingerprints and a few changed words."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.text.characters import CODE_POINT, LETTER, NUMERAL, WIDE, Folded, fold, origins
from es_simhash.core.text.markup import SIGN_OF_HTML, TAG, unescaped
from es_simhash.errors import InputError

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003fffd"
_WORD = re.compile(rf"(?P<han>[{_HAN}])|[^\s{_HAN}]+")
_INSIDE_WORD = re.compile(r"[0-9A-Za-z\u00c0-\u058f]{2}")
_REFERENCE = re.compile(r"&nbsp;?|&#?\w{1,32};", re.ASCII)
_INVISIBLE = "\u200b"

_LONG_CHARACTERS, _LONG_WORDS, _LONG_HAN = 24, 8, 10
"""From any of these sizes a quote may have a changed word, and may begin or end inside a word."""
_FEWEST_WORDS, _WORDS_A_CHANGE, _MOST_CHANGES = 4, 10, 10
_HAN_A_WORD, _HAN_A_CHANGE = 2, 4
_LETTERS_A_CHANGE = 24
_LONGEST_PIECE = 12


@dataclass(frozen=True, slots=True)
class Quotation:
    """Where a document holds a quote."""

    field: str
    start: int
    end: int
    """In characters of the field as it is stored. Several values count as lines of one text."""
    text: str
    """The document's own wording."""


class Place(NamedTuple):
    changes: int
    start: int
    end: int


class Word(NamedTuple):
    """What stands between spaces, or one Chinese character."""

    key: str
    """Its folded letters."""
    start: int
    end: int
    is_han: bool


class Quote:
    def __init__(self, text: str) -> None:
        self.text, self.words = text, _words(text, 0, len(text))
        if not self.words:
            raise InputError("the quote has no letter or digit; give some words to look for")
        self.han = sum(word.is_han for word in self.words)
        size = len(self.words) - self.han + self.han // _HAN_A_WORD
        characters = len(self.words) if self.han else 0
        self.is_long = (
            len(text) >= _LONG_CHARACTERS or size >= _LONG_WORDS or characters >= _LONG_HAN
        )
        self.changes = 0
        """How many of its words may differ."""
        if self.is_long and size >= _FEWEST_WORDS:
            self.changes = min(max(1, size // _WORDS_A_CHANGE), _MOST_CHANGES)
        self._width = max(1, min(_HAN_A_CHANGE, (characters + 1) // _HAN_A_CHANGE))
        """How many Chinese characters one change may cover."""
        self._letters = _spelt(self.words)
        self._anchors = []
        for piece in self.pieces(self.words):
            before = self.words[: self.words.index(piece[0])]
            self._anchors.append((_spelt(piece), len(_spelt(before)), len(before)))

    @property
    def whole_words(self) -> list[Word]:
        """Without the first and the last, if they may be cut."""
        ends = (0, len(self.text)) if self.is_long else ()
        return [w for w in self.words if w.is_han or not (w.start in ends or w.end in ends)]

    def pieces(self, words: Sequence[Word]) -> list[Sequence[Word]]:
        """Runs of these words, so many and so far apart that the changes leave one whole."""
        count = self.changes + 1
        gap = self._width - 1
        step = (len(words) + gap) // count
        return [words[n * step :][: min(step - gap, _LONGEST_PIECE)] for n in range(count)]

    def place_in(self, text: str) -> Place | None:
        """The closest wording, in what a reader sees or else in the markup itself."""
        forms = dict.fromkeys((_without_markup(text), text))
        return min(filter(None, map(self._closest, forms)), default=None)

    def _closest(self, text: str) -> Place | None:
        folded = fold([text])
        letters, is_kept = _letters(folded)
        if not any(anchor in letters for anchor, *_ in self._anchors):
            return None
        places = np.append(origins(text)[is_kept[:-1]], len(text))
        for at in _occurrences(self._letters, letters):
            start, end = int(places[at]), int(places[at + len(self._letters) - 1]) + 1
            if self.is_long or not (_splits_word(text, start) or _splits_word(text, end)):
                return Place(0, start, end)
        if not self.changes:
            return None
        starts = {
            at - letters_before: (at, words_before)
            for anchor, letters_before, words_before in self._anchors
            for at in _occurrences(anchor, letters)
        }
        slack, found = self.changes * _LETTERS_A_CHANGE, []
        for start, (at, words_before) in starts.items():
            ends = places.take([start - slack, start + len(self._letters) + slack], mode="clip")
            near = _words(text, *ends)
            anchored = bisect(near, places[at], key=lambda word: word.end)
            found.append(self._around(near, anchored, words_before))
        return min(filter(None, found), default=None)

    def _around(self, near: list[Word], theirs: int, ours: int) -> Place | None:
        """Follow both texts in both directions, from a word that they share."""
        right = self._follow(range(ours, len(self.words)), near[theirs:])
        left = right and self._follow(range(ours)[::-1], near[:theirs][::-1])
        if not (left and right and right[1]) or left[0] + right[0] > self.changes:
            return None
        return Place(
            left[0] + right[0], near[theirs - left[1]].start, near[theirs + right[1] - 1].end
        )

    def _follow(self, ours: range, theirs: list[Word]) -> tuple[int, int] | None:
        """The fewest changes that get to the end of our words, and how many of theirs that takes.

        For each shift between the texts it keeps only the farthest reach, as in Ukkonen's method.
        """
        words, reached = [self.words[at] for at in ours], {0: 0}
        for changes in range(self.changes + 1):
            ahead: dict[int, int] = {}
            for shift in sorted(reached, key=abs):
                i, j = reached[shift], reached[shift] + shift
                while i < len(ours) and j < len(theirs) and self._is_word(ours[i], theirs[j].key):
                    i, j = i + 1, j + 1
                if i == len(ours):
                    return changes, j
                for a, b in product(self._skips(words, i), self._skips(theirs, j)):
                    ahead[b - a] = max(a, ahead.get(b - a, 0))
            reached = ahead
        return None

    def _is_word(self, at: int, key: str) -> bool:
        """The quote's first and last word may be cut."""
        ours = self.words[at].key
        if at == 0:
            return key.endswith(ours)
        return key.startswith(ours) if at == len(self.words) - 1 else key == ours

    def _skips(self, words: list[Word], at: int) -> range:
        """Where a text can go on after a change: past nothing, a word, or a few characters."""
        characters = sum(1 for _ in takewhile(lambda w: w.is_han, words[at : at + self._width]))
        return range(at, min(at + max(1, characters), len(words)) + 1)


def _words(text: str, start: int, end: int) -> list[Word]:
    found = list(_WORD.finditer(text, start, end))
    folded = fold([word[0] for word in found])
    letters, is_kept = _letters(folded)
    cuts = np.append(0, np.cumsum(is_kept))[folded.bounds].tolist()
    keyed = zip(found, cuts, cuts[1:], strict=False)
    return [Word(letters[a:b], *word.span(), bool(word["han"])) for word, a, b in keyed if a < b]


def _letters(folded: Folded) -> tuple[str, Array]:
    """The letters, digits and decimal points, and which of the entries those are."""
    codes, is_kept = folded.entries & CODE_POINT, folded.entries & LETTER != 0
    is_digit = folded.entries & (NUMERAL | WIDE) == NUMERAL
    is_kept[1:-1] |= (codes[1:-1] == ord(".")) & is_digit[:-2] & is_digit[2:]
    return codes[is_kept].astype("<u4").tobytes().decode("utf-32-le"), is_kept


def _spelt(words: Sequence[Word]) -> str:
    return "".join(word.key for word in words)


def _occurrences(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _splits_word(text: str, at: int) -> bool:
    return at > 0 and _INSIDE_WORD.match(text, at - 1) is not None


def _without_markup(text: str) -> str:
    """Unlike `visible_text`, it leaves every other character in its place."""
    if "<" in text and SIGN_OF_HTML.search(text):
        text = TAG.sub(lambda tag: (_INVISIBLE if tag["inline"] else " ") * len(tag[0]), text)
    if "&" in text:
        text = _REFERENCE.sub(lambda name: unescaped(name[0]).ljust(len(name[0]), _INVISIBLE), text)
    return text
