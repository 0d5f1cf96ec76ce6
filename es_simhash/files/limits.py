"""Bounds on input, far above real use, that keep a damaged or hostile file from filling memory."""

from typing import Any

from es_simhash.errors import InputError

MIB = 1 << 20

MAX_RECORD_SIZE = 64 * MIB
TOO_LARGE = f"the record is over the limit of {MAX_RECORD_SIZE // MIB} MiB; split or shorten it"

MAX_DEPTH = 100
TOO_DEEP = f"the record is nested over the limit of {MAX_DEPTH} levels; flatten it"

# Prose packs about 3 to 1, and one story repeated under different ids about 200 to 1.
MAX_EXPANSION = 400
HARMLESS_SIZE = 32 * MIB


def is_too_deep(fields: dict[str, Any]) -> bool:
    """Whether parsed JSON has more than `MAX_DEPTH` levels of objects and arrays."""
    level: list[Any] = [fields]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True


def check_expansion(name: str, *, packed: int, unpacked: int, remedy: str) -> None:
    """Refuse a compression bomb."""
    if unpacked > max(HARMLESS_SIZE, packed * MAX_EXPANSION):
        raise InputError(
            f"{name} unpacks to over the limit of {MAX_EXPANSION} times its size, "
            f"as a compression bomb does; if you trust it, {remedy}"
        )
