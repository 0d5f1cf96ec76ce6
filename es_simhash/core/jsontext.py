"""JSON in and out, without rounding the user's numbers."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from es_simhash.core.records import is_missing
from es_simhash.errors import InputError

Json = dict[str, Any]


def _exact_number(literal: str) -> float | Decimal:
    number = float(literal)
    if repr(number) == literal:
        return number
    try:
        exact = Decimal(literal)
    except ArithmeticError:
        raise ValueError(f"the number {literal:.40} is out of range") from None
    return number if Decimal(repr(number)) == exact else exact


def _plain(value: Any) -> Any:
    if is_missing(value):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy scalars and arrays
        return value.tolist()
    if hasattr(value, "isoformat"):  # pandas timestamps
        return value.isoformat()
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def loads(text: bytes | str) -> Any:
    """Parse JSON, keeping as `Decimal` what a float would round. Raises `ValueError`."""
    try:
        return _decoder.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        # The standard parser also takes what other programs write: NaN, half a surrogate pair.
        return json.loads(text, parse_float=_exact_number)


def dumps(value: Any) -> bytes:
    """One line of UTF-8 JSON. NaN, which JSON lacks, becomes null."""
    try:
        return _encoded(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"cannot be written as JSON ({error}); convert the value first") from None


def _encoded(value: Any) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:  # half a surrogate pair can only be written as an escape
        value = msgspec.to_builtins(value, builtin_types=[Decimal], str_keys=True, enc_hook=_plain)
    if isinstance(value, str):
        return json.dumps(value).encode()
    if isinstance(value, dict):
        return b"{%s}" % b",".join(b"%s:%s" % (_encoded(k), _encoded(v)) for k, v in value.items())
    return b"[%s]" % b",".join(map(_encoded, value))
