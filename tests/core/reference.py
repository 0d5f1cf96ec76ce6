"""docs/format.md in plain Python, sharing no arithmetic with the product."""

import base64

from es_simhash.core.text.characters import CODE_POINT, WIDE, fold, letters

_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def mix32(x):
    x = (x ^ x >> 16) * 0x85EBCA6B % 2**32
    x = (x ^ x >> 13) * 0xC2B2AE35 % 2**32
    return x ^ x >> 16


def mix64(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def shingles(text):
    entries = letters(fold([text]))[0].tolist()
    found = set()
    for start, entry in enumerate(entries):
        width = 3 if entry & WIDE else 5
        if start == 0 or start + width <= len(entries):
            value = 0
            for letter in entries[start : start + width]:
                value = (value * 0x9E3779B1 + (letter & CODE_POINT)) % 2**32
            found.add(mix32(value))
    return found


def fingerprint(hashes):
    features = [mix64(value) for value in hashes]
    ones = (sum(feature >> bit & 1 for feature in features) for bit in range(64))
    return sum(1 << bit for bit, count in enumerate(ones) if 2 * count > len(features))


def sketch(hashes):
    smallest = {(value >> 16) * 384 >> 16: value for value in sorted(hashes, reverse=True)}
    symbols = [1 + (smallest[bin] % 256 * 3 >> 8) if bin in smallest else 0 for bin in range(384)]
    bits = [symbol & 1 for symbol in symbols] + [symbol >> 1 for symbol in symbols]
    return base64.b64encode(int("".join(map(str, bits)), 2).to_bytes(96, "big")).decode()


def keys(hashes):
    smallest = {value >> 26: value for value in sorted(hashes, reverse=True)}
    values = [
        smallest[v if v in smallest else min(smallest, key=lambda bin: mix64(64 * v + bin))]
        for v in range(48)
    ]
    terms = []
    for position in range(12):
        state = 0
        for value in values[4 * position : 4 * position + 4]:
            state = mix64(state ^ value)
        terms.append(_base64(position << 32 | state >> 32, 6))
    return terms


def blocks(value):
    bands = value.to_bytes(8, "big")
    terms = [_base64(p << 16 | bands[2 * p] << 8 | bands[2 * p + 1], 3) for p in range(4)]
    for band in range(8):
        half = band // 4 * 4
        a, b, c = (bands[other] for other in range(half, half + 4) if other != band)
        terms.append(_base64((4 + band) << 24 | a << 16 | b << 8 | c, 5))
    return terms


def figures(numerals):
    """Takes each numeral with its role."""
    tokens = (mix64(n << 24 | role << 21 | ord(c)) for n, (c, role) in enumerate(numerals))
    return f"{sum(tokens) % 2**32:08x}"


def _base64(number, digits):
    return "".join(_DIGITS[number >> 6 * place & 63] for place in reversed(range(digits)))
