"""Finds the story of each document in a batch, exactly as if they came one at a time."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from es_simhash.core.format.terms import passage_marks, spare_key_marks
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Entry, Fetch, Link
from es_simhash.core.matching.rule import Rule, evidence
from es_simhash.core.story.holders import Holders, Pair, Rows
from es_simhash.core.story.model import THRESHOLD, Model
from es_simhash.core.story.reading import Reading, read_in_parts, read_pairs
from es_simhash.core.story.signs import LONGEST, signs_differ
from es_simhash.core.verdicts import Relation

_WORTH_LOOKING, _PATIENCE = 2, 24
"""If looking ahead finds fewer pairs than the first, so many documents are next read one by one."""


class Candidate(NamedTuple):
    """A keeper that a document was compared with."""

    link: Link
    is_match: bool
    reading: Reading | None
    """None if the document has the very words of the keeper, or of one of its duplicates."""
    holders: list[int]
    """For each passage key in the shared text, how many other stories hold it."""


class StoryMatcher:
    """Serves one batch. Ask for each position's `closest` keeper in order, and `store` it or not.

    Reading is quick only for many pairs at once, but which pairs a document needs depends on the
    verdicts before it. So the matcher looks ahead with guessed verdicts, and reads those pairs.
    """

    def __init__(
        self,
        rule: Rule,
        model: Model,
        batch: Entries,
        texts: Sequence[str],
        stored: Entries,
        fetch: Fetch,
        executor: Executor | None = None,
    ) -> None:
        self._read_pairs = partial(read_in_parts, executor) if executor else read_pairs
        self._rule, self._fetch, self._model = rule, fetch, model
        self._first = first = len(stored.members)
        self._texts: dict[int, str | None] = dict(enumerate(texts, first))
        everyone = Entries.joined([stored, batch]) if first else batch
        self._signatures = everyone.signatures
        self._has_text: list[bool] = self._signatures["has_fingerprint"].tolist()
        self._holders = Holders(everyone, first, rule.within_ms)
        self.held = batch.signatures.copy()
        """The batch's signatures. `store` leaves in each the keys that its document is to hold."""
        self._readings: dict[Pair, Reading | None] = {}
        self._evidence: dict[Pair, tuple[int, float | None, bool | None]] = {}
        self._patience = 0
        self._twins: dict[int, int] = {}
        self._keepers: dict[int, int] = {}
        self._replaced: list[int] = []

    def closest(self, position: int) -> Link | None:
        """The likeliest among those that are keepers by now. No document is its own keeper."""
        row, holders = self._first + position, self._holders
        for holder, keeper in self._twins_of(holders, row):
            self._prepare(row, [], [(row, keeper)])
            link = self._link((row, keeper), holders.members[holder].relation or "copy")
            if self._is_allowed(link):
                self._twins[row], self._keepers[row] = holder, keeper
                return link
        postings = holders.postings(row)
        if pairs := list(holders.candidates(row, postings)):
            self._prepare(row, pairs, [])
            for pair, relation in self._matches(holders, pairs, postings):
                if self._is_allowed(link := self._link(pair, relation)):
                    self._keepers[row] = pair[1]
                    return link
        return None

    def store(self, position: int, link: Link | None, group: str = "", kept: bool = True) -> bool:
        """Let the document replace its earlier version. Returns whether the holders changed."""
        row, holders = self._first + position, self._holders
        id, identity, *_ = holders.members[row]
        if (earlier := holders.remove(identity)) is not None:
            self._replaced.append(earlier)
        if link:
            self.held["passages"][position] = 0
            if not kept or row in self._twins:
                self.held["wording"][position] = 0
                return earlier is not None
            holders.add(row, Entry(id, identity, link.keeper.group, link.relation))
        elif self._has_text[row]:
            full = holders.admit(row, Entry(id, identity, group), holders.postings(row))
            if full:
                self.held["passages"][position, full] = 0
        return self._has_text[row] or earlier is not None

    def holders(self) -> Entries:
        """Those of the batch that hold keys, once all have been stored."""
        batch = Entries(self._holders.members[self._first :], self.held)
        return batch.only(self.held["wording"].nonzero()[0].tolist())

    def held_marks(self) -> Iterator[tuple[int, Json]]:
        spare, members = spare_key_marks(self.held), self._holders.members[self._first :]
        for position, terms in enumerate(passage_marks(self.held)):
            if terms:
                keys = {} if members[position].relation else spare.get(position, {})
                yield position, {"passages": terms, **keys}

    def positions(self) -> range:
        return range(len(self.held))

    def related(self, position: int) -> Iterator[Hashable]:
        """The earlier documents on whose being stored, or replaced, this one's verdict rests."""
        row, holders = self._first + position, self._holders
        replaced = (other for other in self._replaced if holders.share_a_key(row, other))
        for other in (self._keepers.get(row), self._twins.get(row), *replaced):
            if other is not None:
                yield holders.members[other].identity

    def candidates(self) -> list[list[Candidate]]:
        """In place of judging the batch: what each document finds among the stored keepers."""
        holders, rows = self._holders, range(self._first, len(self._has_text))
        twins = {(row, k): one for row in rows for one, k in self._twins_of(holders, row)[::-1]}
        postings = {row: holders.postings(row) for row in rows}
        pairs = [pair for row in rows for pair in holders.candidates(row, postings[row])]
        pairs = [pair for pair in pairs if pair not in twins]
        self._read(pairs, list(twins))

        found: list[list[Candidate]] = [[] for _ in rows]
        for pair, holder in twins.items():
            link = self._link(pair, holders.members[holder].relation or "copy")
            found[pair[0] - self._first].append(Candidate(link, self._is_allowed(link), None, []))
        for pair in pairs:
            if reading := self._readings[pair]:
                link = self._link(pair, reading.relation)
                others = holders.others(pair, postings[pair[0]], reading.shared_bins)
                is_match = reading.chance(self._model, others) >= THRESHOLD
                candidate = Candidate(link, is_match and self._is_allowed(link), reading, others)
                found[pair[0] - self._first].append(candidate)
        return found

    def _twins_of(self, holders: Holders, row: int) -> list[tuple[int, int]]:
        """Each holder of the very same words with its keeper, unless a symbol tells them apart."""
        found, texts = holders.with_wording(row), self._texts
        if not found or len(own := texts[row] or "") > LONGEST:
            return found
        if any(holder not in texts for holder, _ in found):
            later = range(row, len(self._has_text))
            short = (other for other in later if len(texts[other] or "") <= LONGEST)
            self._load(holder for other in short for holder, _ in holders.with_wording(other))
        return [twin for twin in found if not signs_differ(own, texts[twin[0]] or own)]

    def _load(self, rows: Iterable[int]) -> None:
        if lacking := list({row: None for row in rows if row not in self._texts}):
            fetched = self._fetch([self._holders.members[row] for row in lacking])
            self._texts.update(zip(lacking, fetched, strict=True))

    def raced_copies(self) -> list[list[Entry]]:
        """For a batch of stored keepers: the others that each would have joined, had it seen them.

        Copies that missed each other would make their own text look common. So the largest set of
        keepers is found that all match, if none of them counts as another holder.
        """
        holders, rows = self._holders, range(self._first, len(self._has_text))
        postings = {row: holders.postings(row) for row in rows}
        twins = [{k for _, k in holders.with_wording(row)} for row in rows]
        alike = [
            [pair for pair in holders.alike(row, postings[row]) if pair[1] not in its_twins]
            for row, its_twins in zip(rows, twins, strict=True)
        ]
        read = self.candidates()
        self._read([pair for pairs in alike for pair in pairs if pair not in self._readings], [])
        found = []
        for row, pairs, its_twins, candidates in zip(rows, alike, twins, read, strict=True):
            copies: set[int] = set()
            while copies != (copies := {other for _, other in pairs}):
                left_out = copies | its_twins
                rest = [tuple(set(some) - left_out) for some in postings[row]]
                matches = self._matches(holders, pairs, rest)
                pairs = [match[0] for match in matches if self._is_allowed(self._link(*match))]
            keepers = [candidate.link.keeper for candidate in candidates if candidate.is_match]
            found.append([*keepers, *(holders.members[other] for other in sorted(copies))])
        return found

    def _matches(
        self, holders: Holders, pairs: list[Pair], postings: list[Rows]
    ) -> list[tuple[Pair, Relation]]:
        """Of the pairs that have been read, those that are one story, the likeliest first."""
        found = []
        for pair in pairs:
            reading = self._readings.get(pair)
            if reading and reading.best_chance >= THRESHOLD:
                others = holders.others(pair, postings, reading.shared_bins)
                if (chance := reading.chance(self._model, others)) >= THRESHOLD:
                    found.append((chance, pair, reading.relation))
        return [match[1:] for match in sorted(found, key=lambda match: -match[0])]

    def _link(self, pair: Pair, relation: Relation) -> Link:
        return Link(self._holders.members[pair[1]], *self._evidence[pair], relation)

    def _is_allowed(self, link: Link) -> bool:
        return not (self._rule.same_figures and link.figures_differ)

    def _prepare(self, row: int, to_read: list[Pair], twins: list[Pair]) -> None:
        if all(p in self._readings for p in to_read) and all(p in self._evidence for p in twins):
            return
        needed = len(self._readings) + len(to_read)
        if looks_ahead := not self._patience:
            self._look_ahead(row, to_read := list(to_read), twins := list(twins))
        self._read([pair for pair in dict.fromkeys(to_read) if pair not in self._readings], twins)
        if not looks_ahead:
            self._patience -= 1
        elif len(self._readings) < needed + _WORTH_LOOKING:
            self._patience = _PATIENCE

    def _look_ahead(self, start: int, to_read: list[Pair], twins: list[Pair]) -> None:
        """Add the pairs that the rest of the batch is likely to need."""
        holders = self._holders.copy()
        for row in range(start, len(self._has_text)):
            id, identity, *_ = holders.members[row]
            if same := self._twins_of(holders, row):
                twins.append((row, same[0][1]))
                continue
            postings = holders.postings(row)
            weights = holders.candidates(row, postings)
            to_read += weights
            likely = self._guess(holders, weights, postings) if weights else None
            holders.remove(identity)
            if likely:
                holders.add(row, Entry(id, identity, holders.members[likely[1]].group, "copy"))
            elif self._has_text[row]:
                holders.admit(row, Entry(id, identity, f"row {row}"), postings)

    def _guess(
        self, holders: Holders, weights: dict[Pair, int], postings: list[Rows]
    ) -> Pair | None:
        for pair, _ in self._matches(holders, list(weights), postings):
            return pair
        best, weight = next(iter(weights.items()))
        return best if best not in self._readings and holders.is_mostly(best[0], weight) else None

    def _read(self, pairs: list[Pair], twins: list[Pair]) -> None:
        texts = self._texts
        self._load(keeper for _, keeper in pairs)
        self._readings.update(dict.fromkeys(pairs))
        pairs = [pair for pair in pairs if texts[pair[1]] is not None]
        if both := pairs + twins:
            own, theirs = (self._signatures.take(side) for side in zip(*both, strict=True))
            self._evidence.update(zip(both, evidence(own, theirs), strict=True))
            its_texts = [(texts[keeper] or "", texts[row] or "") for row, keeper in pairs]
            readings = self._read_pairs(its_texts, self._model, own)
            self._readings.update(zip(pairs, readings, strict=True))
