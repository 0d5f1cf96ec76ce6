"""Judges a stream of documents in memory, where nothing is written and so nothing can fail."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, cast

from es_simhash.core.arrays import Array
from es_simhash.core.matching.keepers import Keeper, Keepers, KeeperTable
from es_simhash.core.matching.matcher import Link, Matcher
from es_simhash.core.matching.rule import Rule
from es_simhash.core.story.table import PassageTable

if TYPE_CHECKING:  # the story rule is slow to load, so only those who use it do
    from es_simhash.core.story.matcher import Fetch, StoryMatcher


class Texts(Protocol):
    """A list, or one on disk."""

    def append(self, text: str, /) -> None: ...

    def __getitem__(self, position: int, /) -> str: ...


def table_for(rule: Rule) -> KeeperTable | PassageTable:
    return PassageTable(rule) if rule.is_story else KeeperTable(rule)


def matcher_for(
    rule: Rule, batch: Keepers, texts: Sequence[str], candidates: Keepers, fetch: "Fetch"
) -> "Matcher | StoryMatcher":
    if rule.is_story:
        from es_simhash.core.story.matcher import StoryMatcher

        return StoryMatcher(rule, batch, texts, candidates, fetch)
    return Matcher(rule, batch, candidates)


class MemoryIndex:
    """A document's identity is its place in the stream, so one with a repeated id replaces none.

    Only the story rule needs the texts. It sets them aside in `texts`, which must be empty.
    """

    def __init__(self, rule: Rule, texts: Texts | None = None) -> None:
        self._rule = rule
        self._keepers = table_for(rule)
        self._texts: Texts = [] if texts is None else texts
        self._seen = 0

    def add_keepers(self, ids: Sequence[str], signatures: Array, texts: Sequence[str] = ()) -> None:
        """Make keepers of these, whatever they match."""
        batch = self._numbered(ids, signatures, texts)
        if self._rule.is_story:
            matcher = self._story_matcher(batch, texts)
            for position, keeper in enumerate(batch.members):
                matcher.store(position, None, keeper.group)
            batch = matcher.holders()
        self._keepers.add(batch)

    def judge(
        self, ids: Sequence[str], signatures: Array, texts: Sequence[str] = ()
    ) -> list[Link | None]:
        """A link for each duplicate, and None for the others, which become keepers."""
        batch = self._numbered(ids, signatures, texts)
        if self._rule.is_story:
            stories = self._story_matcher(batch, texts)
            links = _links(stories, batch, range(len(ids)))
            self._keepers.add(stories.holders())
        else:
            matcher = Matcher(self._rule, batch, self._candidates(batch))
            links = _links(matcher, batch, matcher.matching_positions())
            self._keepers.add(batch.only([at for at, link in enumerate(links) if link is None]))
        return links

    def _story_matcher(self, batch: Keepers, texts: Sequence[str]) -> "StoryMatcher":
        from es_simhash.core.story.matcher import StoryMatcher

        return StoryMatcher(self._rule, batch, texts, self._candidates(batch), self._fetch)

    def _candidates(self, batch: Keepers) -> Keepers:
        return self._keepers.matching(batch.signatures)

    def _fetch(self, keepers: list[Keeper]) -> list[str]:
        return [self._texts[cast(int, keeper.identity)] for keeper in keepers]

    def _numbered(self, ids: Sequence[str], signatures: Array, texts: Sequence[str]) -> Keepers:
        numbers = range(self._seen, self._seen + len(ids))
        self._seen += len(ids)
        if not self._rule.is_story:
            return Keepers(list(map(Keeper, ids, numbers)), signatures)
        for _, text in zip(ids, texts, strict=True):
            self._texts.append(text)
        return Keepers(list(map(Keeper, ids, numbers, map(str, numbers))), signatures)


def _links(
    matcher: "Matcher | StoryMatcher", batch: Keepers, positions: Iterable[int]
) -> list[Link | None]:
    links: list[Link | None] = [None] * len(batch.members)
    for position in positions:
        links[position] = matcher.closest(position)
        matcher.store(position, links[position], batch.members[position].group)
    return links
