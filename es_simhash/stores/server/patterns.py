"""A name that stands for several indices, as in `news-*,archive,-news-test`.

Whether a server applies an exclusion depends on its version, on its security and on whether an
alias leads to the index. So we apply each one again, to its replies and in our searches.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from es_simhash.core.filters import terms
from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError

_OWN_INDICES = ("es-simhash-turns", "es-simhash-overrides")
"""They are hidden from wildcards, but not on a server that refuses that setting."""


@dataclass
class Pattern:
    parts: tuple[str, ...]
    _passed_over: frozenset[str] = frozenset()
    """The excluded indices that the server listed when it last described the pattern."""

    @classmethod
    def of(cls, name: str) -> "Pattern | None":
        """None for the name of one index, alias or data stream."""
        if not is_pattern(name):
            return None
        for part in name.split(","):
            if part != part.strip():
                raise UsageError(f"no index can match {part!r}; write the list without spaces")
            if part.startswith(("-<", "<-")):
                raise UsageError(
                    f"only some servers exclude by date math, as in {part!r}; write the date out"
                )
        return cls(tuple(name.split(",")))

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

    @property
    def exclusions(self) -> list[tuple[str, list[str]]]:
        """What follows each minus sign, with the parts after it that add indices."""
        return [
            (part[1:], [later for later in self.parts[at:] if not later.startswith("-")])
            for at, part in enumerate(self.parts)
            if part.startswith("-")
        ]

    def matches(self, index: str) -> bool:
        """Whether an index of that name is a member, or would be once it is created."""
        return not is_pattern(index) and self._has(index) and not self.excludes(index)

    def excludes(self, index: str, *other_names: str | None) -> bool:
        """The other names are those of its aliases and data stream.

        A later part takes it back only by naming it in full, or by narrowing the exclusion.
        """
        names = [index, *filter(None, other_names)]
        return index in _OWN_INDICES or any(
            _fits(exclusion, *names)
            and not any(p == index or (_fits(exclusion, p) and _fits(p, *names)) for p in later)
            for exclusion, later in self.exclusions
        )

    def members(self, reply: Json) -> Json:
        """A reply with an entry for each index, less the excluded ones."""
        if {isinstance(about, dict) and "aliases" in about for about in reply.values()} == {True}:
            self._passed_over = frozenset(
                name
                for name, about in reply.items()
                if self.excludes(name, about.get("data_stream"), *about["aliases"])
            )
        return {name: about for name, about in reply.items() if name not in self._passed_over}

    def narrowed(self, search: Json) -> Json:
        """Kept from excluded indices. To name the members instead would lose aliases' filters."""
        # These hold for an index that is newer than our last look, too.
        final = [exclusion for exclusion, later in self.exclusions if not later]
        unwanted = [{"wildcard": {"_index": {"value": exclusion}}} for exclusion in final]
        if self._passed_over:
            unwanted.append(terms("_index", sorted(self._passed_over)))
        if not unwanted:
            return search
        return search | {"query": _without(unwanted, search.get("query", {"match_all": {}}))}

    def _has(self, index: str) -> bool:
        return any(_fits(part, index) for part in self.parts if not part.startswith("-"))


def is_pattern(name: str) -> bool:
    return "*" in name or "," in name


def is_date_math(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")


def _fits(part: str, *names: str) -> bool:
    wildcard = part.removesuffix("::data").replace("[", "[[]")
    return any(fnmatchcase(name, wildcard) for name in names)


def _without(unwanted: list[Json], query: Json) -> Json:
    if hybrid := query.get("hybrid"):  # OpenSearch runs one only at the top
        return {"hybrid": hybrid | {"queries": [_without(unwanted, q) for q in hybrid["queries"]]}}
    return {"bool": {"must": [query], "must_not": unwanted}}
