"""A name that stands for several indices, as in `news-*,archive,-news-test`."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

_OWN_INDICES = ("es-simhash-turns", "es-simhash-overrides")
"""They are hidden from wildcards, but not on a server that refuses that setting."""


@dataclass(frozen=True)
class Pattern:
    parts: tuple[str, ...]

    @classmethod
    def of(cls, name: str) -> "Pattern | None":
        """None for the name of one index, alias or data stream."""
        return cls(tuple(name.split(","))) if is_pattern(name) else None

    @property
    def expression(self) -> str:
        """What to ask the server for."""
        return ",".join([*self.parts, *(f"-{own}*" for own in _OWN_INDICES if self._has(own))])

    @property
    def has_whole_names(self) -> bool:
        """A server fails the whole request if one of those does not exist."""
        return any("*" not in part for part in self.parts)

    @property
    def listed(self) -> list[str]:
        """The members that it names in full."""
        return [p for p in self.parts if "*" not in p and not is_date_math(p) and self.matches(p)]

    def matches(self, index: str) -> bool:
        """Whether an index of that name is a member, or would be once it is created."""
        return index not in _OWN_INDICES and not is_pattern(index) and self._has(index)

    def _has(self, index: str) -> bool:
        """The last part that fits decides."""
        for part in reversed(self.parts):
            if fnmatchcase(index, part.removeprefix("-").replace("[", "[[]")):
                return not part.startswith("-")
        return False


def is_pattern(name: str) -> bool:
    return "*" in name or "," in name


def is_date_math(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")
