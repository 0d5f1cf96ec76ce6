"""Marks: the object that we store on each document. docs/format.md is its specification."""

import re
import uuid
from binascii import b2a_base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, digest_of, signatures_of
from es_simhash.core.fingerprinting.blocks import stored_blocks
from es_simhash.core.fingerprinting.fingerprint import BAND_STRINGS, BANDS, Fingerprint
from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, recipe_named
from es_simhash.core.fingerprinting.signatures import bare_signatures
from es_simhash.core.format.terms import block_terms, figures_term, scope_term
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError

DEFAULT_TARGET = "simhash"
BAND_FIELDS = tuple(f"band_{band}" for band in range(BANDS))
UNJUDGED = "unjudged"
"""The `settings` stamp of a document from `index_fields`, which nothing has compared yet."""
STALE = "stale"
"""The `settings` stamp of a document whose verdict `repair` has withdrawn."""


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
    columns = zip(
        described,
        signatures[["has_fingerprint", "has_sketch", "figures"]].tolist(),
        fingerprints.tolist(),
        block_terms(stored_blocks(fingerprints)),
        settings.rule.key_marks(signatures),
        np.ascontiguousarray(signatures["sketch"]),
        strict=True,
    )
    for marks, (has_fingerprint, has_sketch, figures), value, blocks, keys, sketch in columns:
        if has_fingerprint:
            marks["fingerprint"] = f"{value:016x}"
            bands = map(BAND_STRINGS.__getitem__, value.to_bytes(BANDS, "big"))
            marks.update(zip(BAND_FIELDS, bands, strict=True))
            # A string, because Kibana rounds JSON numbers above 2**53.
            marks["bits"] = str(value - (value >> 63 << 64))
            marks["blocks"] = " ".join(blocks)
        if has_sketch:
            marks.update(keys)
            marks["sketch"] = b2a_base64(sketch, newline=False).decode()
            marks["figures"] = figures_term(figures)
    return described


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
