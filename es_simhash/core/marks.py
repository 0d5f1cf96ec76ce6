"""What the marks on a document mean. `core/format` says how they are stored."""

from typing import Any

from es_simhash.core.verdicts import Relation, Verdict


class Marks(dict[str, Any]):
    """Our object on one document, without nulls. It is empty if the document has none."""

    __slots__ = ()

    @property
    def stamp(self) -> str | None:
        """Names the settings under which the document was judged."""
        return self.get("settings")

    @property
    def recipe(self) -> str | None:
        return self.get("recipe")

    @property
    def has_fingerprint(self) -> bool:
        """False for a document with no text."""
        return bool(self.get("fingerprint"))

    @property
    def scope(self) -> str | None:
        return self.get("scope")

    @property
    def time(self) -> int:
        return int(self.get("time", 0))

    @property
    def holds_wording(self) -> bool:
        """Whether the story rule judges later documents against it."""
        return "passages" in self

    @property
    def digest(self) -> str:
        """Equal for identical texts."""
        return str(self.get("digest", ""))

    @property
    def group(self) -> str:
        return str(self.get("group", ""))

    @property
    def is_duplicate(self) -> bool:
        return self.get("duplicate") is True

    @property
    def is_keeper(self) -> bool:
        """A document with no text is the keeper of a group of its own."""
        return self.get("duplicate") is False

    def is_keeper_of(self, group: str) -> bool:
        return self.is_keeper and self.group == group

    @property
    def is_merged(self) -> bool:
        """Whether it is a duplicate on an editor's word, match or not."""
        return bool(self.get("merged"))

    @property
    def keeper_id(self) -> str | None:
        """The keeper that a duplicate was judged against."""
        return self.get("duplicate_of")

    @property
    def relation(self) -> Relation | None:
        """To that keeper, under the story rule."""
        return self.get("relation")

    @property
    def distance(self) -> int:
        """To that keeper, or 0."""
        return int(self.get("distance", 0))

    @property
    def similarity(self) -> float:
        """To that keeper, or 0."""
        return float(self.get("similarity", 0))

    @property
    def evidence(self) -> tuple[int | None, float | None, bool | None]:
        """The distance and similarity to that keeper, and whether their figures differ."""
        return self.get("distance"), self.get("similarity"), self.get("figures_differ")

    def verdict(self, id: str, covered_by: str | None = None) -> Verdict:
        if not self.is_duplicate:
            return Verdict(id, "unique" if self.has_fingerprint else "no_text")
        keeper, likeness, relation = self.keeper_id, self.evidence, self.relation
        skipped = covered_by is not None
        return Verdict(id, "duplicate", keeper, *likeness, None, skipped, relation, covered_by)
