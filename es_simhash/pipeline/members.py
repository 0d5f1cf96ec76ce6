"""Finds the stored documents that may cover a duplicate, and reads what they say now."""

from collections import Counter
from collections.abc import Collection

from es_simhash.core.content import read_content
from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import Select, all_of, terms
from es_simhash.core.format.marks import basis
from es_simhash.core.jsontext import Json
from es_simhash.core.marks import Marks
from es_simhash.core.removal import MEMBERS_READ, Present, text_to_prove
from es_simhash.core.settings import Settings
from es_simhash.core.titles import unread_title
from es_simhash.errors import InputError
from es_simhash.stores.protocol import AS_WRITTEN, Store


def duplicates_beside(
    store: Store, settings: Settings, marks: Collection[Marks], where: Json | None = None
) -> list[Stored]:
    """The first duplicates in the groups of these marks, and those that may have their texts."""
    select = Select(store.target, settings)
    where = all_of(select.duplicates, where)
    found: dict[Address, Stored] = {}
    groups = {one.group for one in marks}
    while groups:
        limit = MEMBERS_READ * len(groups)
        page = store.fetch(all_of(where, select.in_groups(groups)), [], [AS_WRITTEN], limit)
        found.update((stored.address, stored) for stored in page)
        sizes = Counter(stored.marks.group for stored in page)
        # In a full page, large groups may have crowded out the others.
        groups = {group for group in groups if sizes[group] < MEMBERS_READ and len(page) == limit}
    if marks:
        # The digest cannot be searched, but these two follow from the text.
        names = [name for name in ("fingerprint", "figures") if all(name in one for one in marks)]
        alike = [terms(select.field(name), {one[name] for one in marks}) for name in names]
        twins = store.fetch(all_of(where, *alike), [], [AS_WRITTEN])
        found.update((stored.address, stored) for stored in twins)
    return list(found.values())


def present(stored: Stored | None, settings: Settings) -> Present | None:
    if stored is None:
        return None
    try:
        content = read_content(stored.source, settings)
    except InputError:
        return Present("", is_as_judged=False)
    now = basis(content, settings)
    if now.get("scope") != stored.marks.scope:
        return Present("", is_as_judged=False)  # it says nothing in its old scope
    text = text_to_prove(stored.source, content, settings)
    # An index may keep no text in `_source`.
    is_as_judged = not text or now["digest"] == stored.marks.digest
    return Present(text, is_as_judged, unread_title(stored.source, settings))
