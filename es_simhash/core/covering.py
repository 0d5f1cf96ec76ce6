"""The proof that a text says nothing that another does not say."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from es_simhash.core.text.characters import CODE_POINT, fold, letters
from es_simhash.core.text.rendering import rendered
from es_simhash.core.text.sentences import WIDE, sentences_of

_LONGEST = 1_000_000
"""Characters. A longer text would take too much memory, so only its exact repeat is covered."""
_LETTER_BINS = 4096
_SIGNS = rf"(?:[^ 0-9a-z{WIDE}] )*"
_WORD = rf"(?:[{WIDE}]|[0-9a-z] |[^ {WIDE}]{{2,}} )"
_TWO_MORE_WORDS = re.compile(rf"[^ {WIDE}]* ?(?:{_SIGNS}{_WORD}){{2}}")


def covers(text: str, copy: str) -> bool:
    """Whether each sentence or line of `copy` is in `text`, in order and unbroken.

    The last may be cut short, unless it ends in a full stop or a figure.
    """
    if text == copy:
        return True
    if max(len(text), len(copy)) > _LONGEST:
        return False
    whole, part = _text(text), _text(copy)
    # Most copies with words of their own have more of some letter, which is quick to see.
    return bool((part.letters <= whole.letters).all()) and whole.sentences.hold(part.sentences)


class _Text:
    def __init__(self, text: str) -> None:
        self._rendered = rendered(text)
        codes = letters(fold([self._rendered]))[0] & CODE_POINT
        self.letters = np.bincount(codes % _LETTER_BINS, minlength=_LETTER_BINS)

    @cached_property
    def sentences(self) -> "_Sentences":
        return _Sentences(self._rendered)


_text = lru_cache(32)(_Text)
"""A group's members are read again for each of its duplicates."""


class _Sentences:
    """Laid end to end, so that two texts need not break in the same places."""

    def __init__(self, text: str) -> None:
        parts, ends_in_stop = sentences_of(text)
        self._each = [part.said for part in parts]
        self._all = "".join(self._each)
        self._may_be_cut = not ends_in_stop and not re.match("[0-9] ", self._all[-2:])
        breaks = list(accumulate(map(len, self._each), initial=0))
        self._breaks = set(breaks)
        spans = zip(pairwise(breaks), parts, strict=True)
        self._doubtful = {span for span, part in spans if part.is_doubtful}

    def hold(self, copy: "_Sentences") -> bool:
        position = done = 0
        while done < len(copy._each):
            starts = self._starts(copy._each[done].rstrip(), position)
            run = next(filter(None, (self._run(start, copy, done) for start in starts)), None)
            if run is None:
                return False
            position, done = run
        return done > 0 and (position, len(self._all)) not in self._doubtful

    def _starts(self, words: str, position: int) -> Iterator[int]:
        """Where a sentence begins with these words, with only whole ones since `position`."""
        start = position - 1
        while (start := self._all.find(words, start + 1)) >= 0:
            if start in self._breaks and (position, start) not in self._doubtful:
                yield start

    def _run(self, position: int, copy: "_Sentences", first: int) -> tuple[int, int] | None:
        """Follow both texts until both break. Returns how far each has got."""
        last = len(copy._each) - 1
        for number in range(first, last + 1):
            sentence = copy._each[number]
            is_here = self._all.startswith(sentence, position)
            if is_here and position + len(sentence) in self._breaks:
                return position + len(sentence), number + 1
            if number == last and copy._may_be_cut and self._goes_on(sentence.rstrip(), position):
                return len(self._all), number + 1
            if not is_here:
                break
            position += len(sentence)
        return None

    def _goes_on(self, words: str, position: int) -> bool:
        """If less than two words follow, the last was more likely changed than cut."""
        more = _TWO_MORE_WORDS.match(self._all, position + len(words))
        return self._all.startswith(words, position) and more is not None
