"""Looks up the matches of texts, fingerprints and stored documents."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, read_content, signatures_of
from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import Select, all_of, exists, none_of, with_ids
from es_simhash.core.fingerprinting.fingerprint import Fingerprint, require_fingerprint
from es_simhash.core.fingerprinting.signatures import bare_signatures
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.matches import Match, ranked
from es_simhash.core.matching.rule import Rule, evidence
from es_simhash.core.matching.threshold import (
    BARE_DISTANCE,
    DEFAULT_SIMILARITY,
    NEEDS_TEXT,
    ThresholdRule,
)
from es_simhash.core.query import MAX_BAND_DISTANCE, Plan
from es_simhash.core.settings import Settings, resolve
from es_simhash.errors import IncompleteSearchError, SimhashWarning, UsageError
from es_simhash.jobs.find_stories import story_matches
from es_simhash.stores.protocol import Store

Query = str | Fingerprint | None
BAND_CROSSOVER = 20_000
"""Up to this many documents the band query is as quick as the blocks: see docs/performance.md."""
_SURVEY_SECONDS = 30


@dataclass(frozen=True)
class Criteria:
    """What a caller asked for. None leaves it to the index's settings."""

    max_distance: int | None = None
    min_similarity: float | None = None
    same_figures: bool | None = None
    filter: Json | None = None
    plan: Plan | None = None
    allow_partial: bool = False

    def __post_init__(self) -> None:
        if self.plan not in (None, "bands", "blocks"):
            raise UsageError(f"plan is 'bands' or 'blocks', not {self.plan!r}")
        if self.filter is not None and not (
            isinstance(self.filter, Mapping) and len(self.filter) == 1
        ):
            raise UsageError(
                f'filter is one query clause, such as {{"term": {{"lang": "zh"}}}}, not '
                f"{self.filter!r:.80}; join several in a `bool`"
            )


@dataclass(frozen=True)
class Search:
    signatures: Array
    rule: Rule
    where: Json
    plan: Plan
    itself: Address | None = None
    texts: Sequence[str] = ()
    """Those of the signatures, which only the story rule needs."""


@dataclass(frozen=True)
class _Survey:
    settings: Settings
    recipes: dict[str, int]
    """How many documents each recipe has."""
    taken: float
    unjudged: int = 0
    """How many have a fingerprint, but not the passage keys that the story rule needs."""

    @property
    def is_old(self) -> bool:
        return time.monotonic() - self.taken > _SURVEY_SECONDS

    @property
    def other_recipes(self) -> dict[str, int]:
        return {name: n for name, n in self.recipes.items() if name != self.settings.recipe}


class Finder:
    """Keeps what it learnt of the index for a short while, so that a look-up is one request."""

    def __init__(self, store: Store, chosen: Json) -> None:
        self._store = store
        self._chosen = chosen
        self._survey: _Survey | None = None

    def forget(self) -> None:
        self._survey = None

    def search_for(self, queries: Sequence[Query], criteria: Criteria) -> Search:
        """The queries are all texts or all fingerprints. None has no matches."""
        survey = self._surveyed(criteria.allow_partial)
        if all(query is None or isinstance(query, str) for query in queries):
            texts = [str(query or "") for query in queries]
            rule = _rule(survey.settings, criteria, has_text=True)
            return self._search(rule.sign(texts, survey.settings.recipe), rule, criteria, texts)
        if any(isinstance(query, str) for query in queries):
            raise UsageError("the queries mix texts and fingerprints; look each kind up separately")
        fingerprints = [None if query is None else require_fingerprint(query) for query in queries]
        rule = _rule(survey.settings, criteria, has_text=False)
        return self._search(bare_signatures(fingerprints), rule, criteria)

    def search_by_id(self, id: str, criteria: Criteria) -> Search:
        """A stored document has a scope and a time, so those of the index's settings apply too."""
        settings = self._surveyed(criteria.allow_partial).settings
        stored = self.document(id, settings, criteria.filter)
        content = read_content(stored.source, settings)
        signatures = signatures_of([content], settings)
        if is_unseen := _has_unseen_text(stored, content, signatures, settings):
            signatures = settings.rule.signatures_from([stored.marks])
            signatures["scope"], signatures["time"] = content.scope, content.time
        has_text = bool(signatures["has_sketch"][0] or not signatures["has_fingerprint"][0])
        rule = _rule(settings, criteria, has_text)
        if is_unseen and rule.reads_texts:
            rule = replace(rule.with_similarity(DEFAULT_SIMILARITY), same_figures=rule.same_figures)
        rule = replace(rule, same_scope=settings.rule.same_scope, within_ms=settings.rule.within_ms)
        search = self._search(signatures, rule, criteria, [content.text])
        return replace(search, itself=stored.address)

    def run(self, search: Search) -> list[list[Match]]:
        """For each signature, every match, closest first."""
        signatures = search.signatures
        searchable = signatures.compress(signatures["has_fingerprint"])
        matches: list[list[Match]] = [[] for _ in range(len(signatures))]
        if not len(searchable):
            return matches
        if search.rule.reads_texts:
            found_in = self._surveyed(allow_partial=True).settings
            stories = story_matches(
                self._store, found_in, search.rule, signatures, search.texts, search.where
            )
            return [
                ranked(m for m in some if Address(m.id, m.index, m.routing) != search.itself)
                for some in stories
            ]
        fetched = self._store.candidates(searchable, search.rule, search.where, plan=search.plan)
        found = list({stored.address: stored for stored in fetched}.values())
        theirs = read_signatures([stored.marks for stored in found])
        queries, rows = search.rule.pairs(signatures, theirs)
        pairs = evidence(signatures.take(queries), theirs.take(rows))
        for query, row, pair in zip(queries.tolist(), rows.tolist(), pairs, strict=True):
            id, index, routing = address = found[row].address
            if address != search.itself:
                matches[query].append(Match(id, index, *pair, routing))
        return [ranked(some) for some in matches]

    def with_sources(self, matches: list[Match]) -> list[Match]:
        documents = self._store.get([Address(m.id, m.index, m.routing) for m in matches])
        return [
            _with_source(match, stored) for match, stored in zip(matches, documents, strict=True)
        ]

    def document(self, id: str, settings: Settings, filter: Json | None) -> Stored:
        """Behind an alias, or with routing, ids can repeat. The filter may then tell them apart."""
        store = self._store
        found = store.fetch(with_ids([id]), settings.source_fields) if id else []
        if not found:
            raise UsageError(f"no document in {store.name!r} has the id {id!r}; check the id")
        namesakes = len(found)
        if namesakes > 1 and filter:
            found = store.fetch(all_of(with_ids([id]), filter), settings.source_fields)
        if len(found) != 1:
            raise UsageError(
                f"{namesakes} documents in {store.name!r} have the id {id!r}; "
                "name the concrete index, or add a filter that only one of them meets"
            )
        return found[0]

    def _search(
        self, signatures: Array, rule: Rule, criteria: Criteria, texts: Sequence[str] = ()
    ) -> Search:
        survey = self._surveyed(allow_partial=True)
        if rule.reads_texts and survey.unjudged and not criteria.allow_partial:
            self.forget()
            raise IncompleteSearchError(
                f"{survey.unjudged:,} documents have no verdict under the story rule, so a search "
                "cannot see them; run `backfill`, or use --allow-partial"
            )
        plan, reach = criteria.plan, rule.reach or 0
        if plan == "bands" and reach > MAX_BAND_DISTANCE:
            raise UsageError(
                f"bands are exact only to {MAX_BAND_DISTANCE} bits; use the blocks plan"
            )
        is_small = sum(survey.recipes.values()) <= BAND_CROSSOVER and len(signatures) == 1
        plan = plan or ("bands" if is_small and reach <= MAX_BAND_DISTANCE else "blocks")
        is_mixed = survey.recipes.keys() - {survey.settings.recipe}
        this_recipe = Select(self._store.target, survey.settings).this_recipe if is_mixed else None
        where = all_of(this_recipe, criteria.filter)
        return Search(signatures, rule, where, plan, texts=texts)

    def _surveyed(self, allow_partial: bool) -> _Survey:
        survey = self._survey
        if survey is None or survey.is_old or (survey.other_recipes and not allow_partial):
            survey = self._survey = self._take_survey()
        if (others := survey.other_recipes) and not allow_partial:
            raise IncompleteSearchError(
                f"{sum(others.values()):,} documents have recipe {', '.join(others)}, which a "
                f"search with {survey.settings.recipe} cannot see; run `backfill`, name their "
                "recipe, or use --allow-partial"
            )
        return survey

    def _take_survey(self) -> _Survey:
        store = self._store
        settings = resolve(self._chosen, store.settings())
        store.require_installed()
        recipes = store.tally(all_of(), "recipe", 20)
        if unseen := store.count(none_of(exists(f"{store.target}.recipe"))):
            message = f"{unseen:,} documents have no fingerprint yet, so none of them can be found"
            warnings.warn(f"{message}; run `backfill`", SimhashWarning, stacklevel=5)
        seen = Select(store.target, settings).judged_or_indexed
        waiting = all_of(exists(f"{store.target}.recipe"), none_of(seen))
        unjudged = store.count(waiting) if settings.rule.reads_texts else 0
        return _Survey(settings, recipes, time.monotonic(), unjudged)


def _has_unseen_text(
    stored: Stored, content: Content, signature: Array, settings: Settings
) -> bool:
    """Whoever called `index_fields` chose the text, and `_source` can leave fields out."""
    marks = stored.marks
    may_be_unseen = marks.stamp == UNJUDGED or not signature["has_fingerprint"][0]
    return may_be_unseen and marks.recipe == settings.recipe and marks.digest != content.digest


def _rule(settings: Settings, criteria: Criteria, has_text: bool) -> Rule:
    distance, similarity = criteria.max_distance, criteria.min_similarity
    if not has_text or settings.fingerprint_field:
        if similarity is not None or criteria.same_figures:
            raise UsageError(NEEDS_TEXT)
        choices = (distance, settings.max_distance, BARE_DISTANCE)
        return ThresholdRule(next(choice for choice in choices if choice is not None))
    figures = settings.same_figures if criteria.same_figures is None else criteria.same_figures
    if distance is None and similarity is None:
        return replace(settings.rule, same_figures=figures, same_scope=False, within_ms=None)
    if distance is None and similarity is not None:
        return replace(settings.rule.with_similarity(similarity), same_figures=figures)
    return ThresholdRule(distance, similarity, same_figures=figures)


def _with_source(match: Match, stored: Stored | None) -> Match:
    return replace(match, source=stored.source) if stored else match
