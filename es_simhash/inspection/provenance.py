"""Who published each story first, and who followed. It needs no marks but the groups."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from statistics import median

from es_simhash.core.content import stored_text
from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, with_ids
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.comparison import as_read
from es_simhash.core.matching.rule import evidence
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings, chosen_settings
from es_simhash.core.story.differences import Passage, passages
from es_simhash.core.times import DATE_ORDERS, instant_ms, moment_at
from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.inspection.evidence import Member
from es_simhash.inspection.shown import shortened, shown_texts, warn_of_absent
from es_simhash.stores.protocol import Order, Store

_DIFFERENCES, _DIFFERENCE_CHARACTERS = 10, 200


@dataclass(frozen=True, slots=True)
class Publication:
    """A document of a story, and how it differs from the story's earliest."""

    id: str
    index: str
    group: str
    source: str | None
    time: datetime | None
    """In UTC. None if the document has none, and then so is `lag`."""
    lag: float | None
    """Seconds after the earliest."""
    is_keeper: bool
    text: str
    """Only the start."""
    similarity: float | None
    figures_differ: bool | None
    added: int
    """Characters in the passages that the earliest lacks."""
    removed: int
    """Characters in the earliest's passages that this one lacks."""
    differences: tuple[Passage, ...]
    """The first ten, shortened. `a` is the earliest's side."""
    fields: dict[str, str] = field(hash=False)
    """Those that `show` names, as text."""


@dataclass(frozen=True, slots=True)
class Source:
    """How often a source leads and follows. "First" means first in this index."""

    source: str | None
    """None stands for the documents that name no source."""
    documents: int
    first: int
    """The stories with copies that it published first."""
    reposts: int
    """Its documents that came later in a story."""
    median_lag: float | None
    """Of its reposts, in seconds after their stories' earliest documents."""
    follows: str | None
    """The other source that was most often first where this one reposted."""
    followed: int
    """How many of its reposts came after that source."""


class Provenance:
    """One question about an index. It counts the documents whose time it could not read."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        source_field: str | None,
        time_field: str | None,
        date_order: str | None,
    ) -> None:
        if not (time_field := time_field or settings.time_field):
            raise UsageError("name the field with each document's time, with --time-field")
        self._store, self._settings = store, settings
        self._select = Select(store.target, settings)
        self._source_field, self._time_field = source_field or "", time_field
        self._fields = [*filter(None, (source_field, time_field))]
        self._date_order = chosen_settings(date_order=date_order).get("date_order")
        self._dated = self._undated = 0
        self._first_undated = ""

    def timeline(self, id: str, show: Sequence[str] = ()) -> list[Publication]:
        group, settings = group_of(self._store, self._settings, id), self._settings
        members = all_of(self._select.judged, self._select.in_groups([group]))
        found = self._store.fetch(members, [*settings.content_fields, *self._fields, *show])
        if not found:
            raise UsageError(f"no document or group in {self._store.name!r} has the id {id!r}")
        story = self._by_time(found)
        self._check(map(self._source, found), self._store.count(self._select.pending))

        start, earliest = story[0]
        signatures = read_signatures([stored.marks for _, stored in story])
        likenesses = evidence(signatures.take([0] * len(story)), signatures)
        differences = cache(partial(_differences, self._text(earliest)))
        publications = []
        for (time, stored), (_, similarity, figures_differ) in zip(story, likenesses, strict=True):
            member = Member.from_stored(stored, settings, show).brief()
            publications.append(
                Publication(
                    member.id,
                    stored.address.index,
                    group,
                    self._source(stored),
                    None if time is None else moment_at(time),
                    None if time is None or start is None else (time - start) / 1000,
                    not stored.marks.is_duplicate,
                    member.text,
                    similarity,
                    figures_differ,
                    *differences(self._text(stored)),
                    fields=member.fields,
                )
            )
        warn_of_absent(show, [one.fields for one in publications])
        return publications

    def sources(self, query: Json | None = None) -> list[Source]:
        if not self._source_field:
            raise UsageError("name the field with each document's source, with --source-field")
        counts: defaultdict[str | None, _Counts] = defaultdict(_Counts)
        pending = 0
        # In the order of the groups, only one story is in memory at a time.
        by_group = [Order(self._select.field("group"))]
        with closing(self._store.scan(all_of(query), self._fields, by_group, 2000)) as documents:
            for _, run in groupby(documents, lambda stored: stored.marks.group):
                story = []
                for stored in run:
                    counts[self._source(stored)].documents += 1
                    if stored.marks.stamp == self._settings.stamp:
                        story.append(stored)
                    else:
                        pending += 1
                if len(story) > 1:
                    self._count_story(story, counts)
        self._check(counts, pending)
        found = (one.of(source) for source, one in counts.items())
        return sorted(found, key=lambda one: (-one.first, -one.documents, one.source or ""))

    def _count_story(self, story: list[Stored], counts: dict[str | None, "_Counts"]) -> None:
        dated = [
            (time, self._source(one)) for time, one in self._by_time(story) if time is not None
        ]
        if not dated:
            return
        (start, leader), *later = dated
        counts[leader].first += 1
        for time, source in later:
            counts[source].lags.append((time - start) / 1000)
            if leader is not None and leader != source:
                counts[source].leaders[leader] += 1

    def _by_time(self, story: Iterable[Stored]) -> list[tuple[int | None, Stored]]:
        """Earliest first, and the undated last. At equal times the keeper counts as earlier."""
        ties = sorted(story, key=lambda one: (one.marks.is_duplicate, one.address[:2]))
        timed = [(self._time(stored), stored) for stored in ties]
        return sorted(timed, key=lambda pair: (pair[0] is None, pair[0] or 0))

    def _text(self, stored: Stored) -> str:
        return as_read(stored_text(stored.source, self._settings.fields), self._settings)

    def _source(self, stored: Stored) -> str | None:
        name = self._source_field
        return shown_texts(stored.source, [name]).get(name) if name else None

    def _time(self, stored: Stored) -> int | None:
        value = next(values_at(stored.source, self._time_field), None)
        try:
            time = instant_ms(value, self._date_order or self._settings.date_order)
        except InputError as error:
            problem = f"{stored.address.id!r}: {'it has none' if value is None else error}"
        else:
            self._dated += 1
            return time
        if _is_date_in_some_order(value):  # passing over these would make a later copy the first
            raise InputError(problem)
        self._undated += 1
        self._first_undated = self._first_undated or problem
        return None

    def _check(self, sources: Iterable[str | None], pending: int) -> None:
        """A mistyped field would otherwise give an answer that looks like one."""
        if self._undated and not self._dated:
            raise UsageError(
                f"no time was found in {self._time_field!r} ({self._first_undated}); "
                "check --time-field"
            )
        problems = []
        if self._source_field and set(sources) == {None}:
            problems.append(f"no source was found in {self._source_field!r}; check --source-field")
        if self._undated:
            problems.append(
                f"{self._undated:,} documents have no time in {self._time_field!r}, so they count "
                f"as neither first nor later ({self._first_undated})"
            )
        if pending:
            problems.append(
                f"{pending:,} documents have no verdict yet, so they are in no story; "
                "run `backfill`"
            )
        for problem in problems:
            warnings.warn(problem, SimhashWarning, stacklevel=4)


@dataclass
class _Counts:
    documents: int = 0
    first: int = 0
    lags: list[float] = field(default_factory=list)
    leaders: Counter[str] = field(default_factory=Counter)

    def of(self, source: str | None) -> Source:
        leader = max(sorted(self.leaders), key=self.leaders.__getitem__, default=None)
        lag = median(self.lags) if self.lags else None
        followed = max(self.leaders.values(), default=0)
        return Source(source, self.documents, self.first, len(self.lags), lag, leader, followed)


def group_of(store: Store, settings: Settings, id: str) -> str:
    """An id that no document has may be a group's."""
    named = store.fetch(with_ids([id]), fields=[]) if id else []
    if any(one.marks.stamp != settings.stamp for one in named):
        raise UsageError(f"{id!r} has no verdict yet, and so no story; run `backfill`")
    groups = {one.marks.group for one in named} or {id}
    if len(groups) > 1:
        raise UsageError(
            f"{len(named)} documents have the id {id!r}; give the group of the one that you "
            f"mean: {', '.join(sorted(groups))}"
        )
    return groups.pop()


def _differences(earliest: str, text: str) -> tuple[int, int, tuple[Passage, ...]]:
    """How many characters were added and removed, and where first."""
    found = [] if text == earliest else [one for one in passages(earliest, text) if not one.same]
    listed = (replace(one, a=_brief(one.a), b=_brief(one.b)) for one in found[:_DIFFERENCES])
    return sum(len(one.b) for one in found), sum(len(one.a) for one in found), tuple(listed)


def _brief(text: str) -> str:
    return shortened(" ".join(text.split()), _DIFFERENCE_CHARACTERS)


def _is_date_in_some_order(value: object) -> bool:
    for order in DATE_ORDERS:
        with suppress(InputError):
            instant_ms(value, order)
            return True
    return False
