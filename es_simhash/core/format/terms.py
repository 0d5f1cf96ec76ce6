"""How signatures are spelt in the marks, and read back from them."""

from binascii import a2b_base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, distinct
from es_simhash.core.fingerprinting.blocks import PAIRS_BELOW
from es_simhash.core.fingerprinting.signatures import blank_signatures
from es_simhash.core.fingerprinting.sketch import KEYS, SKETCH_WORDS
from es_simhash.core.story.passages import BIN_SHIFT
from es_simhash.core.story.signatures import widened
from es_simhash.errors import UnsuitableIndexError

_ENOUGH_PASSAGES = 20
"""A document that holds fewer passage keys, as it is short or mostly common text, holds its sketch
keys too. One or the other then finds it for any text that is similar."""
_PAIR_DIGITS, _TRIPLE_DIGITS, _KEY_DIGITS, _WORDING_DIGITS = 3, 5, 6, 10
_ALPHABET = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8
)
_DIGIT_OF = np.zeros(256, np.uint64)
_DIGIT_OF[_ALPHABET] = np.arange(64)


def read_signatures(stored: Sequence[Mapping[str, Any]]) -> Array:
    """The signatures that these marks were made from."""
    signatures = blank_signatures(len(stored))
    with _undamaged():
        for name in ("fingerprint", "figures", "scope"):
            signatures[name] = [int(marks.get(name) or "0", 16) for marks in stored]
        signatures["time"] = [marks.get("time") or 0 for marks in stored]
        signatures["has_fingerprint"] = [bool(marks.get("fingerprint")) for marks in stored]
        sketched = [row for row, marks in enumerate(stored) if marks.get("sketch")]
        if sketched:
            sketches = b"".join([a2b_base64(stored[row]["sketch"]) for row in sketched])
            signatures["has_sketch"][sketched] = True
            signatures["sketch"][sketched] = np.frombuffer(sketches, "<u8").reshape(
                -1, SKETCH_WORDS
            )
        keyed = [row for row in sketched if _needs_keys(stored[row])]
        keys = _numbers("".join([stored[row]["keys"] for row in keyed]).replace(" ", ""))
        signatures["keys"][keyed] = keys.reshape(len(keyed), KEYS)
    return signatures


def _needs_keys(marks: Mapping[str, Any]) -> bool:
    """The story rule mostly stores passage keys in their place."""
    return bool(marks.get("keys") or not (marks.get("passages") or marks.get("reserve")))


def read_story_signatures(stored: Sequence[Mapping[str, Any]]) -> Array:
    """The same, with the wording and the passage keys that each document holds."""
    signatures = widened(read_signatures(stored))
    with _undamaged():
        rows = [row for row, marks in enumerate(stored) if marks.get("passages")]
        held = [stored[row]["passages"].replace(" ", "") for row in rows]
        wordings = "".join([terms[:_WORDING_DIGITS] for terms in held])
        signatures["wording"][rows] = _numbers(wordings, _WORDING_DIGITS)
        keys = _numbers("".join([terms[_WORDING_DIGITS:] for terms in held]))
        counts = [(len(terms) - _WORDING_DIGITS) // _KEY_DIGITS for terms in held]
        signatures["passages"][np.repeat(np.array(rows, np.intp), counts), keys >> BIN_SHIFT] = keys
    return signatures


def passage_marks(signatures: Array) -> list[str]:
    """For each signature its wording and then its passage keys, as stored. Empty if it has none."""
    wordings, keys = signatures["wording"], signatures["passages"]
    terms = np.full((np.count_nonzero(keys), 1 + _KEY_DIGITS), ord(" "), np.uint8)
    terms[:, 1:] = _digits(keys[keys != 0], _KEY_DIGITS)
    text, bounds = terms.tobytes().decode(), bounds_of(np.count_nonzero(keys, axis=1))
    spans = pairwise((bounds * terms.shape[1]).tolist())
    firsts = np.where(wordings, _base64(wordings, _WORDING_DIGITS), "").tolist()
    return [first + text[start:end] for first, (start, end) in zip(firsts, spans, strict=True)]


def spare_key_marks(signatures: Array) -> dict[int, dict[str, str]]:
    """The sketch keys, as stored, of the positions whose passage keys are too few."""
    rows = np.flatnonzero(np.count_nonzero(signatures["passages"], axis=1) < _ENOUGH_PASSAGES)
    if not len(rows):
        return {}
    terms = key_terms(signatures["keys"][rows])
    return {row: {"keys": " ".join(keys)} for row, keys in zip(rows.tolist(), terms, strict=True)}


def passage_terms(signatures: Array) -> list[str]:
    """The distinct wordings and passage keys of them all, as stored."""
    wordings, keys = distinct(signatures["wording"]), distinct(signatures["passages"])
    return [
        *_base64(wordings[wordings != 0], _WORDING_DIGITS).tolist(),
        *key_terms(keys[keys != 0]),
    ]


@contextmanager
def _undamaged() -> Iterator[None]:
    try:
        yield
    except (AttributeError, ValueError, TypeError, KeyError, OverflowError) as error:
        raise UnsuitableIndexError(
            f"a document's es-simhash fields are damaged ({error}); `uninstall`, then `backfill`"
        ) from None


def scope_term(scope: int) -> str:
    return f"{scope:016x}"


def figures_term(figures: int) -> str:
    return f"{figures:08x}"


def block_terms(blocks: Array) -> Any:
    """The blocks as stored, in nested lists of the array's shape."""
    is_pair = blocks < PAIRS_BELOW
    if is_pair.all():
        return _base64(blocks, _PAIR_DIGITS).tolist()
    terms = _base64(blocks, _TRIPLE_DIGITS)
    terms[is_pair] = _base64(blocks[is_pair], _PAIR_DIGITS)
    return terms.tolist()


def key_terms(keys: Array) -> Any:
    """The sketch keys as stored, in nested lists of the array's shape."""
    return _base64(keys, _KEY_DIGITS).tolist()


@cache
def _shifts(digits: int) -> Array:
    return np.arange(0, 6 * digits, 6, dtype=np.uint64)[::-1]


def _base64(numbers: Array, digits: int) -> Array:
    return _digits(numbers, digits).astype(np.uint32).view(f"U{digits}")[..., 0]


def _digits(numbers: Array, digits: int) -> Array:
    return _ALPHABET.take((numbers[..., None] >> _shifts(digits) & 63).astype(np.intp, order="C"))


def _numbers(keys: str, digits: int = _KEY_DIGITS) -> Array:
    values = _DIGIT_OF.take(np.frombuffer(keys.encode("ascii"), np.uint8))
    numbers: Array = values.reshape(-1, digits) @ (np.uint64(1) << _shifts(digits))
    return numbers
