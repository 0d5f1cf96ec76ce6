"""Notices scopes that were probably meant to be one, such as `Sport` and `sport `."""

import unicodedata
import warnings

from es_simhash.errors import SimhashWarning

_REMEMBERED = 50_000
_SHOWN_CHARACTERS = 60


class ScopeSpellings:
    """Warns once. It forgets all scopes whenever it has seen too many, so memory stays flat."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._first: dict[int, tuple[int, str]] = {}
        self._has_warned = False

    def add(self, values: list[str]) -> None:
        """Take note of the values that make up one document's scope."""
        if self._has_warned:
            return
        if len(self._first) >= _REMEMBERED:
            self._first.clear()
        loose = frozenset(filter(None, map(_loosely, values)))
        spelling = "\n".join(values)
        exact, shown = hash(spelling), spelling[:_SHOWN_CHARACTERS]
        first_exact, first_shown = self._first.setdefault(hash(loose), (exact, shown))
        if first_exact != exact:
            self._has_warned = True
            warnings.warn(
                f"the scopes {first_shown!r} and {shown!r} in {self._field!r} differ only in case "
                "or spacing, and their documents are never compared; if they are one, spell it "
                "one way",
                SimhashWarning,
                stacklevel=3,
            )


def _loosely(value: str) -> str:
    return "".join(unicodedata.normalize("NFKC", value).casefold().split())
