"""Editors' decisions, which outrank the match rule."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from es_simhash.core.content import digest_of, spelt
from es_simhash.core.marks import Marks
from es_simhash.errors import InputError

Action = Literal["separate", "merge", "promote"]
_IDS_NEEDED = {"separate": 2, "merge": 2, "promote": 1}


@dataclass(frozen=True)
class Override:
    """`separate` keeps two documents in different stories, and `merge` in one. `promote` makes a
    document the keeper of its story."""

    action: Action
    ids: tuple[str, ...]
    time: str = ""
    """When it was decided, in ISO 8601 and UTC."""
    note: str | None = None
    groups: tuple[str, ...] = field(default=(), compare=False)
    """Those of a separation's documents, between which it goes on once they are deleted."""

    @property
    def id(self) -> str:
        """The same for every decision on the same documents, so that the later one replaces."""
        return digest_of("\0".join(sorted(self.ids)), digits=12)

    def holds_for(self, marks: Sequence[Marks]) -> bool:
        """Whether the marks of its documents are as the editor wants them."""
        if self.action == "promote":
            return marks[0].is_keeper
        return (marks[0].group == marks[1].group) == (self.action == "merge")

    def pairs_of_groups(self, now: Mapping[str, str]) -> set[tuple[str, ...]]:
        """The groups that a separation keeps apart, given those of the documents that exist."""
        recorded = dict(zip(self.ids, self.groups, strict=False))
        pairs = {self.groups, tuple(now.get(id) or recorded.get(id, "") for id in self.ids)}
        return {pair for pair in pairs if len(set(pair) - {""}) == 2}

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Override":
        action, ids, note = entry.get("action"), entry.get("ids"), entry.get("note")
        if not isinstance(action, str) or action not in _IDS_NEEDED:
            raise InputError(f"the action is {action!r:.40}; use separate, merge or promote")
        needed = _IDS_NEEDED[action]
        is_list = isinstance(ids, list | tuple) and all(type(id) in (str, int) for id in ids)
        names = tuple(map(spelt, ids or ())) if is_list else ()
        if len(names) != needed or len(set(names) - {""}) != needed:
            wanted = "one id" if needed == 1 else "two different ids"
            raise InputError(f"{action} takes {wanted}, not {ids!r:.80}")
        time, groups = str(entry.get("time") or ""), entry.get("groups")
        groups = tuple(map(str, groups)) if isinstance(groups, list) and len(groups) == 2 else ()
        return cls(action, names, time, str(note) if note else None, groups)  # type: ignore[arg-type]


class OverrideSet:
    """All the overrides of an index, oldest first."""

    def __init__(self, overrides: Iterable[Override] = ()) -> None:
        self._all = sorted(overrides, key=lambda override: (override.time, override.id))
        self._by_document: defaultdict[str, list[Override]] = defaultdict(list)
        self._by_group: defaultdict[str, list[Override]] = defaultdict(list)
        for override in self._all:
            for group in override.groups:
                self._by_group[group].append(override)
            for id in override.ids:
                self._by_document[id].append(override)

    def __iter__(self) -> Iterator[Override]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    @property
    def ids(self) -> Set[str]:
        """Of every document that an override names."""
        return self._by_document.keys()

    def on(self, id: str, action: Action | None = None) -> list[Override]:
        return [one for one in self._by_document.get(id, ()) if action in (None, one.action)]

    def on_any(self, ids: Iterable[str], groups: Iterable[str] = ()) -> list[Override]:
        concerned = {override for id in ids for override in self._by_document.get(id, ())}
        concerned.update(override for group in groups for override in self._by_group.get(group, ()))
        return [override for override in self._all if override in concerned] if concerned else []

    def separated_from(self, id: str) -> set[str]:
        return {other for override in self.on(id, "separate") for other in override.ids} - {id}

    def promoted_at(self, id: str) -> str:
        """Empty if it never was, which sorts before every time."""
        return max((override.time for override in self.on(id, "promote")), default="")

    def sets_apart(self, id: str, group: str = "") -> bool:
        """Whether an editor wants this document, or its story, to stand whatever it matches."""
        return group in self._by_group or any(one.action != "merge" for one in self.on(id))
