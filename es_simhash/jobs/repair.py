"""Makes groups true again: withdraws each verdict that no longer holds, then judges those anew."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of
from es_simhash.core.format.marks import STALE, read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.table import matching_pairs
from es_simhash.core.verdicts import Summary
from es_simhash.jobs.backfill import Backfill
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.scanning import is_as_judged, pages, until_settled, write_all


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
    def __init__(self, backfill: Backfill) -> None:
        self._backfill = backfill
        self._store, self._settings = backfill.store, backfill.settings
        self._select = Select(self._store.target, self._settings)
        self._standing: set[Address] = set()

    def run(self) -> RepairSummary:
        """Each step writes only what is true by itself, so it is safe to stop anywhere."""
        select, backfill = self._select, self._backfill
        self._store.require_updatable(all_of(backfill.query))
        edited = self._withdraw(select.judged, self._settings.source_fields, self._edited)
        rival_keepers = self._withdraw(select.keepers, [], self._rivals)
        # Keepers first: one that was only waiting for its verdict keeps its duplicates.
        backfill.run()
        orphans = self._withdraw(select.duplicates, [], self._orphans)
        return RepairSummary(edited, rival_keepers, orphans, backfill.run())

    def _withdraw(
        self, where: Json, fields: Sequence[str], untrue: Callable[[list[Stored]], list[Stored]]
    ) -> int:
        backfill, withdrawn = self._backfill, 0

        def one_pass() -> bool:
            nonlocal withdrawn
            self._standing.clear()
            is_settled = True
            chosen = all_of(where, backfill.query)
            for page in pages(self._store, chosen, fields, backfill.order, backfill.on_progress):
                changes = [
                    Change(
                        "mark", stored.address, marks={"settings": STALE}, version=stored.version
                    )
                    for stored in untrue(page)
                ]
                applied = write_all(self._store, changes)
                withdrawn += applied
                is_settled &= applied == len(changes)
            return is_settled

        until_settled(one_pass)
        return withdrawn

    def _edited(self, page: list[Stored]) -> list[Stored]:
        return [stored for stored in page if not is_as_judged(stored, self._settings)]

    def _rivals(self, page: list[Stored]) -> list[Stored]:
        """Of keepers that match each other, the first in the scan stands."""
        rule = self._settings.rule
        signatures = read_signatures([stored.marks for stored in page])
        others = list(
            self._store.candidates(signatures, rule, self._select.judged, keepers_only=True)
        )
        pairs = matching_pairs(signatures, read_signatures([other.marks for other in others]), rule)
        rivals = defaultdict(set)
        for position, other in zip(*(side.tolist() for side in pairs), strict=True):
            if others[other].address != page[position].address:
                rivals[position].add(others[other].address)
        beaten = []
        for position, addresses in sorted(rivals.items()):
            if addresses & self._standing:
                beaten.append(page[position])
            else:
                self._standing.add(page[position].address)
        return beaten

    def _orphans(self, page: list[Stored]) -> list[Stored]:
        keepers = keepers_of(self._store, self._settings, page)
        return [stored for stored, keeper in zip(page, keepers, strict=True) if keeper is None]
