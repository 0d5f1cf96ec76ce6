"""Makes groups true again: withdraws each verdict that no longer holds, then judges those anew."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from es_simhash.core.content import read_content, signatures_of
from es_simhash.core.documents import Change, Stored
from es_simhash.core.filters import Select, all_of
from es_simhash.core.format.marks import STALE, read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.keepers import Keeper, Keepers
from es_simhash.core.matching.table import matching_pairs
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary
from es_simhash.jobs.backfill import Backfill, Listeners, Selection
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.scanning import is_as_judged, pages, write_in_passes
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.stories import read_candidates


@dataclass(frozen=True)
class RepairSummary:
    edited: int
    """Documents whose text had changed since their verdict."""
    rival_keepers: int
    """Keepers that matched an earlier keeper."""
    orphans: int
    """Duplicates whose keeper was gone, changed or no longer a keeper."""
    judged: Summary
    """The new verdicts, including those of documents that had none."""


class Repair:
    def __init__(
        self, pipeline: Pipeline, settings: Settings, selection: Selection, listeners: Listeners
    ) -> None:
        self._store, self._settings = pipeline.store, settings
        self._selection, self._on_progress = selection, listeners.on_progress
        self._backfill = Backfill(pipeline, settings, selection, listeners)
        self._select = Select(self._store.target, settings)
        self._standing: dict[Hashable, set[Hashable]] = {}
        """The keepers that match others and stay keepers, each with those that it matches."""

    def run(self) -> RepairSummary:
        """Each step writes only what is true by itself, so it is safe to stop anywhere."""
        select = self._select
        self._store.require_updatable(all_of(self._selection.query))
        edited = self._withdraw(select.judged, self._settings.source_fields, self._edited)
        if self._settings.match:
            fields = self._settings.source_fields
            rival_keepers = self._withdraw(select.keepers, fields, self._double_stories)
        else:
            rival_keepers = self._withdraw(select.keepers, [], self._double_keepers)
        # Keepers first: one that was only waiting for its verdict keeps its duplicates.
        self._backfill.run()
        orphans = self._withdraw(select.duplicates, [], self._orphans)
        return RepairSummary(edited, rival_keepers, orphans, self._backfill.run())

    def _withdraw(
        self, where: Json, fields: Sequence[str], untrue: Callable[[list[Stored]], list[Stored]]
    ) -> int:
        chosen, order = all_of(where, self._selection.query), self._selection.order

        def one_pass() -> Iterator[list[Change]]:
            self._standing.clear()
            for page in pages(self._store, chosen, fields, order, self._on_progress):
                yield [
                    Change("mark", d.address, marks={"settings": STALE}, version=d.version)
                    for d in untrue(page)
                ]

        return write_in_passes(self._store, one_pass)

    def _edited(self, page: list[Stored]) -> list[Stored]:
        return [stored for stored in page if not is_as_judged(stored, self._settings)]

    def _double_keepers(self, page: list[Stored]) -> list[Stored]:
        """Of keepers that match each other, the first in the scan stands."""
        rule = self._settings.rule
        signatures = read_signatures([stored.marks for stored in page])
        others = list(
            self._store.candidates(signatures, rule, self._select.judged, keepers_only=True)
        )
        pairs = matching_pairs(signatures, read_signatures([other.marks for other in others]), rule)
        matching = defaultdict(set)
        for position, other in zip(*(side.tolist() for side in pairs), strict=True):
            if others[other].address != page[position].address:
                matching[position].add(others[other].address)
        beaten = []
        for position, addresses in sorted(matching.items()):
            if addresses & self._standing.keys():
                beaten.append(page[position])
            else:
                self._standing[page[position].address] = set()
        return beaten

    def _double_stories(self, page: list[Stored]) -> list[Stored]:
        """The same, but each must match the other: a match one way may have been refused before."""
        settings = self._settings
        page = [stored for stored in page if is_as_judged(stored, settings)]
        contents = [read_content(stored.source, settings) for stored in page]
        members = [Keeper(stored.address.id, stored.address) for stored in page]
        batch = Keepers(members, signatures_of(contents, settings))
        texts = [content.text for content in contents]
        found = read_candidates(self._store, settings, settings.rule, batch, texts)
        beaten = []
        for stored, candidates in zip(page, found, strict=True):
            matches = {one.link.keeper.identity for one in candidates if one.is_match}
            if any(stored.address in self._standing.get(other, ()) for other in matches):
                beaten.append(stored)
            elif matches:
                self._standing[stored.address] = matches
        return beaten

    def _orphans(self, page: list[Stored]) -> list[Stored]:
        keepers = keepers_of(self._store, self._settings, page)
        return [stored for stored, keeper in zip(page, keepers, strict=True) if keeper is None]
