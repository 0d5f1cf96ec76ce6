"""The 64-bit SimHash of a text, as a value."""

import operator
import re
from dataclasses import dataclass
from typing import Any

from es_simhash.core.imports import import_quietly
from es_simhash.errors import InputError

BITS = 64
BANDS = 8
_HEX = re.compile(r"(?:0x)?[0-9a-f]{1,16}", re.IGNORECASE)


@dataclass(frozen=True, slots=True, repr=False)
class Fingerprint:
    """A 64-bit SimHash. Similar texts have fingerprints that differ in few bits."""

    value: int
    """From 0 to 2**64 - 1."""

    def __post_init__(self) -> None:
        value = self.value
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise InputError(
                f"a fingerprint is an integer, not {type(value).__name__}; use fingerprint() for a "
                "text, Fingerprint.from_hex for hex digits or .from_simhash for a Simhash"
            )
        if not 0 <= value < 1 << BITS:
            raise InputError(
                f"a fingerprint is from 0 to 2**64 - 1, not {value}; "
                "if it was stored as a signed number, add 2**64"
            )
        object.__setattr__(self, "value", operator.index(value))

    @classmethod
    def from_hex(cls, digits: str) -> "Fingerprint":
        """Read up to 16 hex digits."""
        if not isinstance(digits, str) or not _HEX.fullmatch(digits.strip()):
            raise InputError(
                f"{digits!r:.40} is not a fingerprint; give 16 hex digits, such as 9f3a0c51e27b84d6"
            )
        return cls(int(digits, 16))

    @classmethod
    def from_simhash(cls, simhash: Any) -> "Fingerprint":
        """Take the value of a `simhash.Simhash`."""
        if simhash.f != BITS:
            raise InputError(f"this Simhash has {simhash.f} bits; make it with f={BITS}")
        return cls(simhash.value)

    def to_simhash(self) -> Any:
        """The same value as a `simhash.Simhash`."""
        return import_quietly("simhash").Simhash(self.value)

    @property
    def hex(self) -> str:
        """16 lower-case hex digits, as stored."""
        return f"{self.value:016x}"

    @property
    def bands(self) -> tuple[str, ...]:
        """The binary form, most significant bit first, cut into eight strings of eight bits."""
        return tuple(map(BAND_STRINGS.__getitem__, self.value.to_bytes(BANDS, "big")))

    def distance(self, other: "Fingerprint") -> int:
        """The Hamming distance: how many bits differ."""
        return (self.value ^ require_fingerprint(other).value).bit_count()

    def __int__(self) -> int:
        return self.value

    def __str__(self) -> str:
        return self.hex

    def __repr__(self) -> str:
        return f"Fingerprint(0x{self.hex})"


BAND_STRINGS = [f"{byte:08b}" for byte in range(256)]


def require_fingerprint(value: object) -> Fingerprint:
    """Take a `Fingerprint`, its integer or a `simhash.Simhash`."""
    if value is None:
        raise InputError(
            "there is no fingerprint: a text with no letter or digit has none, and is nobody's "
            "duplicate; check for None first"
        )
    if isinstance(value, Fingerprint):
        return value
    if hasattr(value, "build_by_features"):
        return Fingerprint.from_simhash(value)
    return Fingerprint(value)  # type: ignore[arg-type]
