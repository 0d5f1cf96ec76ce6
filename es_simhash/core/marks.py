"""What the marks on a document mean. `core/format` says how they are stored."""

from typing import Any


class Marks(dict[str, Any]):
    """Our object on one document, without nulls. It is empty if the document has none."""

    __slots__ = ()

    @property
    def stamp(self) -> str | None:
        """Names the settings under which the document was judged."""
        return self.get("settings")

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
    def similarity(self) -> float:
        """To that keeper, or 0."""
        return float(self.get("similarity", 0))

    @property
    def evidence(self) -> tuple[int | None, float | None, bool | None]:
        """The distance and similarity to that keeper, and whether their figures differ."""
        return self.get("distance"), self.get("similarity"), self.get("figures_differ")
