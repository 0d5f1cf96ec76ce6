"""Carries on a story that has lost its keeper, where the writes are not ours."""

from dataclasses import replace

from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Address
from es_simhash.core.marks import Marks
from es_simhash.pipeline.batch_writer import Result, look_up
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.orphans import Judged, Orphans, is_new_keeper
from es_simhash.pipeline.recent import Recent


class LostKeepers:
    """`annotate` cannot make an orphan the keeper, so a new copy takes the orphans' group."""

    def __init__(self, dry_run: Recent) -> None:
        self._dry_run, self._settings = dry_run, dry_run.settings
        self._inherited: set[str] = set()
        """Groups with a keeper that the store may not have yet."""

    def continue_groups(self, reader: GroupReader, judged: list[Judged]) -> list[Result]:
        """The batch's results, with the groups that the documents are to have."""
        results = [result for _, result in judged]
        if groups := self._groups(reader, judged):
            for at, result in enumerate(results):
                if result.is_new and result.marks and result.marks.group in groups:
                    marks = Marks(result.marks, group=groups[result.marks.group])
                    verdict = marks.verdict(result.address.id)
                    results[at] = replace(result, verdict=verdict, marks=marks)
            self._remember([result.address for result in results], groups)
        return results

    def _groups(self, reader: GroupReader, judged: list[Judged]) -> dict[str, str]:
        """For the group that a new keeper would found, the one that it takes instead."""
        store, settings = reader.store, self._settings
        if not (new := [(d, result) for d, result in judged if is_new_keeper(result)]):
            return {}
        documents = [document for document, _ in new]
        signatures = signatures_of([document.content for document in documents], settings)
        # Only the story rule needs the other keepers, to tell what text is common.
        found = look_up(store, settings, documents, signatures) if settings.match else []
        just_judged = {result.address for _, result in judged if result.is_new}
        copies = Orphans(store, self._dry_run, found, just_judged).of(new, signatures)
        wanted = {address: some[0].marks.group for address, some in copies.items()}
        standing = {keeper.marks.group for keeper in reader.keepers(wanted.values())}
        groups = {}
        for _, result in new:
            group = wanted.get(result.address)
            if group and group not in standing and group not in self._inherited:
                self._inherited.add(group)
                groups[result.marks.group] = group
        return groups

    def _remember(self, addresses: list[Address], groups: dict[str, str]) -> None:
        latest = (self._dry_run.with_id(address.id).get(address) for address in addresses)
        documents = [
            replace(stored, marks=Marks(stored.marks, group=groups[stored.marks.group]))
            for stored in latest
            if stored and stored.marks.group in groups
        ]
        read = self._settings.rule.signatures_from
        self._dry_run.add(documents, read([stored.marks for stored in documents]))
