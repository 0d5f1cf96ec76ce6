"""Marks: the object that we store on each document. docs/format.md is its specification."""

import re
import uuid
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array, bounds_of, distinct
from es_simhash.core.content import Content, digest_of, signatures_of
from es_simhash.core.fingerprinting.blocks import PAIRS_BELOW, stored_blocks
from es_simhash.core.fingerprinting.fingerprint import BAND_STRINGS, BANDS, Fingerprint
from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, recipe_named
from es_simhash.core.fingerprinting.signatures import bare_signatures, blank_signatures
from es_simhash.core.fingerprinting.sketch import KEYS, SKETCH_WORDS
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.story.passages import BIN_SHIFT
from es_simhash.core.story.signatures import widened
from es_simhash.errors import UnsuitableIndexError, UsageError

DEFAULT_TARGET = "simhash"
BAND_FIELDS = tuple(f"band_{band}" for band in range(BANDS))
UNJUDGED = "unjudged"
"""The `settings` stamp of a document from `index_fields`, which nothing has compared yet."""
STALE = "stale"
"""The `settings` stamp of a document whose verdict `repair` has withdrawn."""

_RESERVED_KEYS = 24
"""Few duplicates ever need their keys, so they hold fewer than a keeper, to spare the disk."""
_PAIR_DIGITS, _TRIPLE_DIGITS, _KEY_DIGITS, _WORDING_DIGITS = 3, 5, 6, 10
_ALPHABET = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8
)
_DIGIT_OF = np.zeros(256, np.uint64)
_DIGIT_OF[_ALPHABET] = np.arange(64)


def checked_target(target: str) -> str:
    if not isinstance(target, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", target):
        raise UsageError(f"target {target!r} must be a plain field name, such as simhash_title")
    return target


def index_fields(
    text: str | Fingerprint | None, recipe: str = DEFAULT_RECIPE, *, target: str = DEFAULT_TARGET
) -> Json:
    """The fields to merge into a document so that `band_query` and `Index.find` can find it.

    The index needs `mapping()` first. Nothing is compared: `Index.backfill` judges such documents.
    Given a fingerprint, there is no sketch, so only a search by distance finds the document.
    """
    settings = Settings(recipe=recipe_named(recipe).label)
    if isinstance(text, Fingerprint):
        content, signatures = Content(fingerprint=text), bare_signatures([text])
    else:
        content = Content("" if text is None else text)
        signatures = signatures_of([content], settings)
    (marks,) = describe([content], signatures, settings)
    group = own_group(marks, uuid.uuid4())
    return {
        checked_target(target): marks | {"settings": UNJUDGED, "group": group, "duplicate": False}
    }


def basis(content: Content, settings: Settings) -> Json:
    """The marks that say what a verdict was based on."""
    marks: Json = {"recipe": settings.recipe, "settings": settings.stamp, "digest": content.digest}
    if settings.scope:
        marks["scope"] = scope_term(content.scope)
    if settings.time_field:
        marks["time"] = content.time
    return marks


def same_basis(marks: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(
        marks.get(name) == other.get(name) for name in ("settings", "digest", "scope", "time")
    )


def describe(contents: Sequence[Content], signatures: Array, settings: Settings) -> list[Json]:
    """The marks of each document, short of its verdict."""
    described = [basis(content, settings) for content in contents]
    fingerprints = signatures["fingerprint"]
    if settings.match:
        keys_mark, keys = "reserve", _reserves(signatures)
    else:
        keys_mark, keys = "keys", list(map(" ".join, key_terms(signatures["keys"])))
    columns = zip(
        described,
        signatures[["has_fingerprint", "has_sketch", "figures"]].tolist(),
        fingerprints.tolist(),
        block_terms(stored_blocks(fingerprints)),
        keys,
        np.ascontiguousarray(signatures["sketch"]),
        strict=True,
    )
    for marks, (has_fingerprint, has_sketch, figures), value, blocks, its_keys, sketch in columns:
        if has_fingerprint:
            marks["fingerprint"] = f"{value:016x}"
            bands = map(BAND_STRINGS.__getitem__, value.to_bytes(BANDS, "big"))
            marks.update(zip(BAND_FIELDS, bands, strict=True))
            # A string, because Kibana rounds JSON numbers above 2**53.
            marks["bits"] = str(value - (value >> 63 << 64))
            marks["blocks"] = " ".join(blocks)
        if has_sketch:
            marks[keys_mark] = its_keys
            marks["sketch"] = b2a_base64(sketch, newline=False).decode()
            marks["figures"] = figures_term(figures)
    return described


def _reserves(signatures: Array) -> list[str]:
    first = signatures.copy()
    first["passages"][np.cumsum(first["passages"] != 0, axis=1) > _RESERVED_KEYS] = 0
    return passage_marks(first)


def own_group(marks: Json, identity: object) -> str:
    """The group that a document founds as a keeper.

    It follows from the content, not the id, so a keeper whose text changes leaves its old group
    rather than passing for the keeper of copies that it no longer resembles.
    """
    if "fingerprint" not in marks:
        return digest_of(f"no text\n{identity}")
    if "scope" in marks or "time" in marks:
        return digest_of(
            "\n".join(str(marks.get(name, "")) for name in ("digest", "scope", "time"))
        )
    return str(marks["digest"])


def are_marks(value: object) -> bool:
    """Whether the value of a target field is ours, and not something of the user's."""
    return isinstance(value, Mapping) and "recipe" in value and "digest" in value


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
        # The story rule stores passage keys in their place.
        keyed = [row for row in sketched if not _has_passage_keys(stored[row])]
        keys = _numbers("".join([stored[row]["keys"] for row in keyed]).replace(" ", ""))
        signatures["keys"][keyed] = keys.reshape(len(keyed), KEYS)
    return signatures


def _has_passage_keys(marks: Mapping[str, Any]) -> bool:
    return bool(marks.get("passages") or marks.get("reserve"))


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
