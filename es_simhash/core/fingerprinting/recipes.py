"""Recipes: frozen, versioned rules from text to fingerprint.

Users have stored their output, so it never changes. A change is a new version beside the old one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from es_simhash.core.arrays import BLOCK, Array, bounds_of, mix64, ranges
from es_simhash.core.fingerprinting.fingerprint import BITS, Fingerprint
from es_simhash.core.imports import import_quietly
from es_simhash.core.text.characters import Folded, fold, spaced_letters
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.prose import fold_prose
from es_simhash.core.text.shingles import Shingles, shingle_sets
from es_simhash.core.text.words import cut_chinese
from es_simhash.errors import InputError, UsageError

DEFAULT_RECIPE = "shingles"
_CHUNK_CHARACTERS = 400_000
"""Enough to spread NumPy's cost a call, and few enough for the arrays to stay in cache."""


Normalise = Callable[[Sequence[str]], Folded]


def _fold_visible(texts: Sequence[str]) -> Folded:
    return fold([visible_text(text) for text in texts])


class Chunk:
    """A few texts, and the stages of their analysis, each worked out when first needed."""

    def __init__(self, texts: Sequence[str], normalise: Normalise = _fold_visible) -> None:
        self.texts = texts
        self._normalise = normalise

    @cached_property
    def folded(self) -> Folded:
        return self._normalise(self.texts)

    @cached_property
    def shingles(self) -> Shingles:
        return shingle_sets(self.folded)


def chunks(texts: Sequence[str], normalise: Normalise = _fold_visible) -> Iterator[Chunk]:
    start = characters = 0
    for end, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"a text must be a str, not {type(text).__name__}; convert it first")
        characters += len(text) + 20
        if characters >= _CHUNK_CHARACTERS or end == len(texts):
            yield Chunk(texts[start:end], normalise)
            start, characters = end, 0


@dataclass(frozen=True)
class Recipe:
    name: str
    version: int
    apply: Callable[[Chunk], list[int | None]]
    """The fingerprint of each text, or None where it has no letter or digit."""
    normalise: Normalise = _fold_visible
    """How it reads a text, for the sketch and the figures too."""

    @property
    def label(self) -> str:
        """The name with its version, as stored."""
        return f"{self.name}-{self.version}"


def _of_shingles(chunk: Chunk) -> list[int | None]:
    hashes, bounds = chunk.shingles
    sizes = np.diff(bounds)
    majorities = 2 * _bit_counts(hashes, bounds) > sizes[:, None]
    values = np.packbits(majorities, axis=1, bitorder="little").view("<u8").ravel()
    return [v if size else None for v, size in zip(values.tolist(), sizes.tolist(), strict=True)]


def _bit_counts(hashes: Array, bounds: Array) -> Array:
    """For each text and bit, how many of its hashes have that bit set once they are mixed.

    Adding words in which only each byte's lowest bit is left counts eight bits at once, for as
    long as no byte overflows: hence the pieces of 255 hashes.
    """
    piece_counts = -(-np.diff(bounds) // 255)
    pieces = np.repeat(bounds[:-1], piece_counts)
    pieces += 255 * ranges(np.zeros_like(piece_counts), piece_counts)
    sums = np.empty((len(pieces), 8), "<u8")
    edges, step = np.append(pieces, len(hashes)), BLOCK // 255
    for first in range(0, len(pieces), step):
        some = edges[first : first + step + 1]
        features, starts = mix64(hashes[some[0] : some[-1]]), some[:-1] - some[0]
        for bit in range(8):
            sums[first : first + step, bit] = np.add.reduceat(features & 0x0101010101010101, starts)
            features >>= 1
    totals = np.zeros((len(pieces) + 1, 8, 8), np.int32)
    totals[1:] = sums.view(np.uint8).reshape(-1, 8, 8).transpose(0, 2, 1)
    two_at_once = totals.view(np.int64)
    np.cumsum(two_at_once, axis=0, out=two_at_once)
    return np.diff(totals[bounds_of(piece_counts)], axis=0).reshape(-1, BITS)


def _of_words(chunk: Chunk) -> list[int | None]:
    simhash = import_quietly("simhash").Simhash
    word_sets = (
        {word for piece in cut_chinese(text) for word in piece.split()}
        for text in spaced_letters(chunk.folded)
    )
    return [simhash(words).value if words else None for words in word_sets]


def _classic(text: str) -> int | None:
    simhash = import_quietly("simhash").Simhash
    if not re.search(r"[^\W_]", text):
        return None
    letters = re.sub(r"\W+", "", text.lower())
    counts = Counter(letters[at : at + 4] for at in range(max(len(letters) - 3, 1)))
    # The package multiplies bytes by a large integer weight, which overflows under NumPy 2.
    weights = {
        gram: n if n <= simhash.large_weight_cutoff else float(n) for gram, n in counts.items()
    }
    return int(simhash(weights).value)


RECIPES = (
    Recipe("shingles", 1, _of_shingles),
    Recipe("words", 1, _of_words),
    Recipe("classic", 1, lambda chunk: [_classic(text) for text in chunk.texts]),
    Recipe("prose", 1, _of_shingles, fold_prose),
)


def recipe_named(name: str) -> Recipe:
    """The recipe with this label. A bare name always means version 1."""
    for recipe in RECIPES:
        if recipe.label in (name, f"{name}-1"):
            return recipe
    known = ", ".join(recipe.name for recipe in RECIPES)
    raise UsageError(f"unknown recipe {name!r}; choose one of {known}, or upgrade es-simhash")


def fingerprints(texts: Sequence[str], recipe: str = DEFAULT_RECIPE) -> list[Fingerprint | None]:
    """The fingerprint of each text. Many at once are far quicker than one at a time."""
    if isinstance(texts, str):
        raise UsageError("fingerprints() takes a list of texts; use fingerprint() for one")
    chosen = recipe_named(recipe)
    values = (v for chunk in chunks(list(texts), chosen.normalise) for v in chosen.apply(chunk))
    return [None if value is None else Fingerprint(value) for value in values]


def fingerprint(text: str | None, recipe: str = DEFAULT_RECIPE) -> Fingerprint | None:
    """The fingerprint of a text, or None if it has no letter or digit."""
    return fingerprints(["" if text is None else text], recipe)[0]
