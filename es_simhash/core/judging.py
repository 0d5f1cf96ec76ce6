"""A batch as a pure step: documents and candidate keepers go in, and decisions come out."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, cast

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Address, Change, Document, Stored
from es_simhash.core.format.marks import STALE, are_marks, describe, own_group, same_basis
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.core.marks import Marks
from es_simhash.core.matching.entries import Entries, Entry, Link
from es_simhash.core.matching.rule import evidence
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError

NoChange = Literal["unchanged", "skipped"]
_SAME_STORY = 0.5


class Decision(NamedTuple):
    marks: Marks
    """The document's verdict."""
    before: Marks
    """The marks that it replaces."""
    change: Change | NoChange
    """What to write, or why nothing has to be written."""
    round: int
    """The decision holds once every change of the earlier rounds has been written."""
    is_new: bool
    """False if the document keeps the verdict that it had."""
    keeper: Address | None = None
    """Set if it has just been judged a duplicate."""
    may_skip: bool = False
    """Whether it is to be left out if some document covers it."""
    cover: Address | None = None
    """That document, once it is known."""


class _Unread(Exception):
    def __init__(self, keepers: list[Entry]) -> None:
        self.keepers = keepers


class Judge:
    """Gives one decision a document, as if they came one at a time and every write succeeded.

    A write can fail, and its document is then nobody's keeper. So whatever rests on a write gets a
    later round, and the caller judges the later rounds again if a write does fail.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        signatures: Array,
        candidates: Entries,
        settings: Settings,
        covers: Mapping[int, Address] = {},
    ) -> None:
        """The documents at the positions in `covers` are left out, if they may be."""
        self._documents, self._signatures = documents, signatures
        self._settings, self._covers = settings, covers
        self._described = describe([d.content for d in documents], signatures, settings)
        batch = Entries([Entry(d.address.id, d.address) for d in documents], signatures)
        texts = [document.content.text for document in documents]
        self._texts: dict[Hashable, str | None] = {}
        self._matcher = settings.rule.matcher(
            batch, texts, candidates, partial(_texts_of, self._texts)
        )
        self._rounds = _Rounds()
        self._written: dict[Address, Stored] = {}
        self._judged_at: dict[Address, int] = {}
        self.decisions: list[Decision] = []

    def decide(self, texts: Mapping[Hashable, str | None]) -> list[Entry]:
        """Go as far as these texts of candidates allow. Returns those that it needs to go on.

        The story rule reads few of the candidates, and which ones depends on earlier verdicts.
        """
        self._texts.update(texts)
        try:
            while len(self.decisions) < len(self._documents):
                self.decisions.append(self._decision(len(self.decisions)))
        except _Unread as unread:
            return unread.keepers
        for position, keys in self._matcher.held_marks():  # quick only for the whole batch
            _add_keys(self.decisions[position], keys)
        return []

    def _decision(self, position: int) -> Decision:
        document, marks = self._documents[position], Marks(self._described[position])
        address, matcher = document.address, self._matcher
        stored = self._written.get(address, document.stored)
        before = stored.marks if stored else Marks()
        keeper, may_skip, cover = None, False, None
        if stored and document.mode != "in_place" and same_basis(before, marks):
            marks, is_new, changes_keepers = before, False, False
            change = _replacement(document, stored, marks, is_new_verdict=False)
        else:
            link, is_new = matcher.closest(position), True
            group = document.group or self._continued_group(position, before)
            marks |= _verdict_marks(marks, link, address, group)
            if link is None:
                marks.pop("reserve", None)  # a keeper's keys are in use, as its `passages`
            keeper = cast(Address, link.keeper.identity) if link else None
            may_skip = document.mode == "skip" and link is not None and stored is None
            cover = self._covers.get(position) if may_skip else None
            change = "skipped" if cover else _change(document, stored, marks)
            changes_keepers = matcher.store(position, link, marks.group, not cover)
            self._judged_at[address] = position
        if isinstance(change, Change):
            self._written[address] = Stored(address, change.source or {}, marks)
        round = self._rounds.assign(address, matcher.related(position), changes_keepers, cover)
        return Decision(marks, before, change, round, is_new, keeper, may_skip, cover)

    def _continued_group(self, position: int, before: Marks) -> str | None:
        """A keeper's group, if its new text is of the same story as its old one."""
        if not (before and before.is_keeper and before.stamp in (self._settings.stamp, STALE)):
            return None
        rule, new = self._settings.rule, self._signatures[position : position + 1]
        at = self._judged_at.get(self._documents[position].address)
        old = read_signatures([before]) if at is None else self._signatures[at : at + 1]
        # The old text may be gone, so the story rule goes by the sketch here.
        is_alike = not rule.reads_texts or (evidence(new, old)[0][1] or 0) >= _SAME_STORY
        return before.group if is_alike and rule.holds(new, old)[0] else None


def _texts_of(texts: Mapping[Hashable, str | None], keepers: list[Entry]) -> list[str | None]:
    if unread := [keeper for keeper in keepers if keeper.identity not in texts]:
        raise _Unread(unread)
    return [texts[keeper.identity] for keeper in keepers]


def merged_marks(documents: Sequence[Document], keeper: Document, settings: Settings) -> list[Json]:
    """The marks that make stored documents a keeper's duplicates, on an editor's word alone."""
    contents = [document.content for document in documents]
    signatures = signatures_of(contents, settings)
    described = describe(contents, signatures, settings)
    likenesses = evidence(
        signatures, signatures_of([keeper.content], settings).repeat(len(contents))
    )
    relations = settings.rule.relations([(keeper.content.text, one.text) for one in contents])
    named = Entry(keeper.address.id, keeper.address, keeper.group or "")
    return [
        dict.fromkeys(document.stored.marks if document.stored else ())
        | marks
        | _verdict_marks(marks, Link(named, *likeness, relation), document.address, None)
        | {"merged": True}
        for document, marks, likeness, relation in zip(
            documents, described, likenesses, relations, strict=True
        )
    ]


def _add_keys(decision: Decision, keys: Json) -> None:
    if decision.is_new:
        decision.marks.update(keys)
        if isinstance(decision.change, Change) and decision.change.marks:
            decision.change.marks.update(keys)


class _Rounds:
    """Gives each document the earliest round that keeps it in order with those it relates to."""

    def __init__(self) -> None:
        self._for_its_matches: dict[Hashable, int] = {}
        self._for_its_next_version: dict[Hashable, int] = {}
        self._once_written: dict[Hashable, int] = {}

    def assign(
        self,
        address: Address,
        related: Iterable[Hashable],
        changes_keepers: bool,
        cover: Address | None,
    ) -> int:
        related = list(related)
        round = self._for_its_next_version.get(address, 0)
        if cover:
            related.append(cover)
            round = max(round, self._once_written.get(cover, 0))
        for other in related:
            round = max(round, self._for_its_matches.get(other, 0))
        for other in related:  # if this one is judged again, they must still be as they are now
            self._for_its_next_version[other] = max(round, self._for_its_next_version.get(other, 0))
        self._for_its_next_version[address] = round + 1
        self._once_written[address] = round + 1
        self._for_its_matches[address] = round + changes_keepers
        return round


def _verdict_marks(marks: Json, link: Link | None, address: Address, group: str | None) -> Json:
    if link is None:
        identity = "\n".join(part or "" for part in address)
        return {"duplicate": False, "group": group or own_group(marks, identity)}
    keeper, distance, similarity, figures_differ, relation = link
    verdict: Json = {"duplicate": True, "group": keeper.group, "duplicate_of": keeper.id}
    verdict["distance"] = distance
    if similarity is not None:
        verdict.update(similarity=similarity, figures_differ=figures_differ)
    if relation:
        verdict["relation"] = relation
    return verdict


def _change(document: Document, stored: Stored | None, marks: Json) -> Change | NoChange:
    if stored is None:
        return Change("put", document.address, document.source, marks, None, document.relay)
    if document.mode == "in_place":
        # An update merges, so what the new verdict lacks has to be cleared by name.
        cleared = dict.fromkeys(stored.marks)
        return Change("mark", document.address, marks=cleared | marks, version=stored.version)
    return _replacement(document, stored, marks, is_new_verdict=True)


def _replacement(
    document: Document, stored: Stored, marks: Json, *, is_new_verdict: bool
) -> Change | NoChange:
    source = document.source
    if document.relay:  # its sender expects a write, and has its own conditions
        return Change("put", document.address, source, marks, stored.version, document.relay)
    other_targets = {k: v for k, v in stored.source.items() if k not in source and are_marks(v)}
    if _same_json({k: v for k, v in stored.source.items() if k not in other_targets}, source):
        if not is_new_verdict:
            return "unchanged"
        source = source | other_targets  # their verdicts hold, as no field of the user's changed
    return Change("put", document.address, source, marks, stored.version)


def unwanted_replacements(documents: Sequence[Document]) -> list[int]:
    """The positions of those that would replace another document, and may not. A replay may."""
    sources = {d.address: d.stored.source for d in documents if d.stored}
    unwanted = []
    for at, document in enumerate(documents):
        before = None if document.may_replace else sources.get(document.address)
        fields = {name: value for name, value in (before or {}).items() if not are_marks(value)}
        if before is None or _same_json(fields, document.source):
            sources[document.address] = document.source
        else:
            unwanted.append(at)
    return unwanted


def _same_json(stored: Json, given: Json) -> bool:
    """Stricter than `==`, to which 1, 1.0 and True are all one."""
    try:
        return dumps(loads(dumps(stored))) == dumps(loads(dumps(given)))
    except InputError:
        return False
