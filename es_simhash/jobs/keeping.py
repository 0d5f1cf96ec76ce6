"""Finds the keeper that each duplicate names, and checks that it still holds."""

from collections.abc import Sequence

from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, term
from es_simhash.core.format.marks import read_signatures
from es_simhash.core.settings import Settings
from es_simhash.stores.protocol import Store


def keepers_of(
    store: Store, settings: Settings, duplicates: Sequence[Stored]
) -> list[Stored | None]:
    """For each duplicate its keeper (marks only), or None if that is gone or no longer matches."""
    select = Select(store.target, settings)
    groups = select.in_groups({duplicate.marks["group"] for duplicate in duplicates})
    where = all_of(groups, select.judged_or_indexed, term(select.field("duplicate"), False))
    by_name = {(k.marks["group"], k.address.id): k for k in store.fetch(where, fields=[])}
    keepers = [by_name.get((d.marks["group"], d.marks["duplicate_of"])) for d in duplicates]
    holds = settings.rule.holds(
        read_signatures([duplicate.marks for duplicate in duplicates]),
        read_signatures([keeper.marks if keeper else {} for keeper in keepers]),
    )
    return [keeper if matches else None for keeper, matches in zip(keepers, holds, strict=True)]
