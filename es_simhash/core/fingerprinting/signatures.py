"""Signatures: all that the match rule needs to know of a document, many to an array."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.fingerprint import Fingerprint
from es_simhash.core.fingerprinting.recipes import Chunk, chunks, recipe_named
from es_simhash.core.fingerprinting.sketch import KEYS, SKETCH_WORDS, sketches_and_keys
from es_simhash.core.text.figures import figure_digests
from es_simhash.core.text.prose import fold_prose

SIGNATURE = np.dtype(
    [
        ("fingerprint", "<u8"),
        ("sketch", "<u8", SKETCH_WORDS),
        ("keys", "<u8", KEYS),
        ("figures", "<u8"),
        ("scope", "<u8"),
        ("time", "<i8"),
        ("has_fingerprint", "?"),
        ("has_sketch", "?"),
    ],
    align=True,
)

_PROBE = (
    "<p>港鐵ＭＴＲ宣布，乘客量增長-1.5%，即12,000人次&hellip;</p><script>x()</script>"
    "Stra\u00dfe cafe\u0301 vi\u1ec7t soft\u00adware \u2167 &#x41;&eacute; 한국어 ガイド हिन्दी"
)
_PROSE_PROBE = (
    "\n1. [Tide](/a_(b) 't') ![logo](data:image/png;base64,iVBORw0K) [table][t]\n2. &lt;XON>\n"
    "[t]: ./t.md\n```sh\n&amp;lt;i&amp;gt;ebb&amp;lt;/i&amp;gt; https://a.example/7?utm_id=8见下文 "
    f"www.b.example {'aBc3' * 16} ёлка мо\u0301й ΆΪ İı \u06a9\u064e\u0640\u06cc \u05d1\u05b8"
)


def blank_signatures(count: int) -> Array:
    return np.zeros(count, SIGNATURE)


def text_signatures(texts: Sequence[str], recipe: str) -> Array:
    """One signature a text. Scope and time are left for the caller to fill in."""
    chosen = recipe_named(recipe)
    signatures = blank_signatures(len(texts))
    start = 0
    for chunk in chunks(texts, chosen.normalise):
        rows = signatures[start : start + len(chunk.texts)]
        start += len(rows)
        values = chosen.apply(chunk)
        rows["fingerprint"] = [value or 0 for value in values]
        rows["has_fingerprint"] = rows["has_sketch"] = [value is not None for value in values]
        rows["sketch"], rows["keys"] = sketches_and_keys(chunk.shingles)
        rows["figures"] = figure_digests(chunk.folded)
        # `classic` sees letters in bare markup, which has no shingles: equal ones must still match.
        for row in np.flatnonzero(rows["has_sketch"] & (np.diff(chunk.shingles.bounds) == 0)):
            stand_in = Chunk([f"{values[row]:016x}"]).shingles
            rows["sketch"][row], rows["keys"][row] = sketches_and_keys(stand_in)
    return signatures


def bare_signatures(fingerprints: Sequence[Fingerprint | None]) -> Array:
    """Signatures with no sketch and no figures."""
    signatures = blank_signatures(len(fingerprints))
    signatures["fingerprint"] = [int(fingerprint or 0) for fingerprint in fingerprints]
    signatures["has_fingerprint"] = [fingerprint is not None for fingerprint in fingerprints]
    return signatures


@cache
def probe_checksum(recipe: str) -> str:
    """What this installation makes of a hard text. Stored with an index, it reveals drift."""
    reads_prose = recipe_named(recipe).normalise is fold_prose
    (signature,) = text_signatures([_PROBE + _PROSE_PROBE if reads_prose else _PROBE], recipe)
    parts = (signature[name].tobytes() for name in ("fingerprint", "sketch", "keys", "figures"))
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
