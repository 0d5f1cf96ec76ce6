"""Signatures with the keys by which the story rule finds candidates."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from es_simhash.core.arrays import Array, mix64
from es_simhash.core.fingerprinting.recipes import chunks
from es_simhash.core.fingerprinting.signatures import SIGNATURE, text_signatures
from es_simhash.core.story.long_texts import WINDOW, long_keys
from es_simhash.core.story.passages import SAMPLED, as_wording, passage_keys, wording_keys
from es_simhash.core.story.words import words_of
from es_simhash.core.text.characters import Folded
from es_simhash.core.text.prose import fold_prose

STORY_SIGNATURE = np.dtype(
    [
        *((name, SIGNATURE[name]) for name in SIGNATURE.names or ()),
        ("wording", "<u8"),
        ("passages", "<u8", SAMPLED),
        ("places", "<i4", SAMPLED),
    ],
    align=True,
)
"""That of a stored document has only the keys that it holds, and no places."""
_PROBE = (
    "<p>港鐵乘客量增長-1.5%，即12,000人次</p> [Caf\u00e9 trade](https://example.org/?a=b) IS up"
)


def widened(signatures: Array) -> Array:
    """The same signatures, with room for the keys."""
    wide = np.zeros(len(signatures), STORY_SIGNATURE)
    for name in signatures.dtype.names or ():
        wide[name] = signatures[name]
    return wide


def with_passages(signatures: Array, texts: Sequence[str]) -> Array:
    signatures = widened(signatures)
    start = 0
    for chunk in chunks(texts):
        rows = signatures[start : start + len(chunk.texts)]
        start += len(rows)
        rows["passages"], rows["places"], rows["wording"] = _keys(fold_prose(chunk.texts))
    # A recipe may see letters where there is no prose, and equal texts must still match.
    wordless = signatures["wording"] == 0
    signatures["wording"][wordless] = as_wording(mix64(signatures["fingerprint"][wordless]))
    for keys in ("wording", "passages"):
        signatures[keys][~signatures["has_fingerprint"]] = 0
    return signatures


def _keys(folded: Folded) -> tuple[Array, ...]:
    entries, bounds = folded
    if bounds[-1] - bounds[-2] > WINDOW:  # a chunk ends with the text that fills it
        short = Folded(entries[: bounds[-2]], bounds[:-1])
        parts = [_keys(short)] if len(bounds) > 2 else []
        return tuple(
            map(np.concatenate, zip(*parts, long_keys(entries[bounds[-2] :]), strict=True))
        )
    words = words_of(folded)
    return *passage_keys(words), wording_keys(words)


@cache
def story_checksum() -> str:
    """This installation's keys for a hard text. Stored, it reveals drift."""
    keys = with_passages(text_signatures([_PROBE], "shingles"), [_PROBE])
    return hashlib.sha256(keys["wording"].tobytes() + keys["passages"].tobytes()).hexdigest()[:16]
