"""Finds the keeper of each duplicate."""

from collections.abc import Sequence

from es_simhash.core.documents import Stored
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.settings import Settings
from es_simhash.pipeline.groups import GroupReader
from es_simhash.stores.protocol import Store


def keepers_of(
    store: Store, settings: Settings, duplicates: Sequence[Stored]
) -> list[Stored | None]:
    """For each duplicate its keeper (marks only), or None if that is gone or no longer matches.

    After a takeover in a large story, it is not the one that the duplicate names.
    """
    found = GroupReader(store, settings).keepers(duplicate.marks.group for duplicate in duplicates)
    by_group = {keeper.marks.group: keeper for keeper in found}
    by_name = {(keeper.marks.group, keeper.address.id): keeper for keeper in found}
    keepers = [
        by_name.get((d.marks.group, d.marks.keeper_id or "")) or by_group.get(d.marks.group)
        for d in duplicates
    ]
    holds = settings.rule.holds(
        read_signatures([duplicate.marks for duplicate in duplicates]),
        read_signatures([keeper.marks if keeper else {} for keeper in keepers]),
    )
    return [
        keeper if matches or duplicate.marks.is_merged else None
        for duplicate, keeper, matches in zip(duplicates, keepers, holds, strict=True)
    ]
