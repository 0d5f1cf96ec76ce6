"""Cuts text into words, Chinese by jieba."""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from es_simhash.core.imports import import_quietly
from es_simhash.core.text.characters import fold, spaced_letters
from es_simhash.core.text.figures import figure_digests
from es_simhash.core.text.slices import slices

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003fffd"
_HAN_RUN = f"([{_HAN}]+)"
_NUMBER_OR_WORD = re.compile(r"(?:(?<![A-Za-z0-9])[-−+])?\.?\d+(?:[.,]\d+)*|[^\W\d_]+|.", re.DOTALL)


class KeyedWords(NamedTuple):
    """Word i is `text[cuts[i] : cuts[i + 1]]`, with the punctuation after it."""

    cuts: Sequence[int]
    keys: list[str]
    """Equal for words that differ at most in case, script, spacing or punctuation."""


@cache
def _tokenizer() -> Any:
    # Our own instance cannot see words that the host program adds. Filling it directly avoids
    # `initialize`, which logs and trusts a cache file in the shared temp folder.
    tokenizer = import_quietly("jieba").Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def cut_chinese(text: str) -> Iterator[str]:
    """Every character of the text, in pieces: Chinese words, and whatever lies between them."""
    for position, piece in enumerate(re.split(_HAN_RUN, text)):
        if position % 2:
            # The HMM reads a global list that the host's `jieba.del_word` writes to.
            yield from _tokenizer().cut(piece, HMM=False)
        elif piece:
            yield piece


def keyed_words(*texts: str) -> list[KeyedWords]:
    """The words of each text. A word takes 12 bytes, since equal keys are one string."""
    vocabulary: dict[str, str] = {}
    return [_keyed_words(text, vocabulary) for text in texts]


def _keyed_words(text: str, vocabulary: dict[str, str]) -> KeyedWords:
    cuts, position = array("I"), 0
    keys: list[str] = []
    for tokens in map(_tokens, slices(text)):
        key_of = _keys(list(set(tokens)))
        for token in tokens:
            if key := key_of.get(token):
                cuts.append(position if keys else 0)  # opening punctuation joins the first word
                keys.append(vocabulary.setdefault(key, key))
            position += len(token)
    if text and not keys:
        return KeyedWords([0, len(text)], [""])
    cuts.append(len(text))
    return KeyedWords(cuts, keys)


def _tokens(text: str) -> list[str]:
    """The text as words, numbers and single other characters."""
    # Cutting the folded text gives both Chinese scripts the same word boundaries.
    alphabet = sorted(set(text))
    folds = zip(alphabet, spaced_letters(fold(alphabet)), strict=True)
    simplified = text.translate(
        {ord(c): f[0] for c, f in folds if len(f.strip()) == 1 == len(f) - 1}
    )
    lengths = (len(t) for piece in cut_chinese(simplified) for t in _NUMBER_OR_WORD.findall(piece))
    return [text[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _keys(tokens: list[str]) -> dict[str, str]:
    """The key of each token that has a letter or digit."""
    folded = fold(tokens)
    columns = zip(tokens, spaced_letters(folded), figure_digests(folded).tolist(), strict=True)
    return {
        token: f"{letters.replace(' ', '')} {figure}"
        for token, letters, figure in columns
        if letters.strip()
    }
