"""Makes documents for the pipeline out of input records, and out of what a store holds."""

from typing import Literal

from es_simhash.core.content import read_content
from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.format.marks import are_marks, basis, same_basis
from es_simhash.core.records import fields_under
from es_simhash.core.removal import require_remove
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Remove
from es_simhash.errors import InputError, UsageError
from es_simhash.pipeline.intake import Item
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.store import ServerStore

Policy = Literal["tag", "skip"]
_METADATA = ("_id", "_routing", "_index")


def require_policy(on_duplicate: str, remove: str) -> None:
    if on_duplicate not in ("tag", "skip"):
        raise UsageError(f"on_duplicate is 'tag' or 'skip', not {on_duplicate!r}")
    require_remove(remove)
    if remove == "all" and on_duplicate != "skip":
        raise UsageError("only `skip` removes duplicates; add --on-duplicate skip to --remove all")


def incoming(item: Item, policy: Policy, target: str, *, obeys_index: bool = False) -> Document:
    """With `obeys_index`, a record's `_index` is where it goes. Otherwise, where it came from."""
    source, error = dict(item.record.fields), item.error
    _, routing, index = (source.pop(name, None) for name in _METADATA)
    if source.get(target) is None or are_marks(source[target]):
        source.pop(target, None)
    if theirs := fields_under(source, target):
        error = f"its own field {theirs[0]!r} would be overwritten; rename it, or use --target"
    if unmet := sorted(item.record.demands - {"create"}):
        error = (
            f"its bulk action has a {unmet[0]!r}, which `ingest` cannot send; take that out, "
            "or send the file to the server's _bulk API and run `backfill`"
        )
    routing = None if routing in (None, "") else str(routing)
    address = Address(item.id, (obeys_index and index) or "", routing)
    document = Document(address, source, item.content, policy, None, error, item.record.origin)
    document.may_replace = "create" not in item.record.demands
    return document


class Arrivals:
    """The records of one input. Only under a pattern does a record's `_index` say where it goes."""

    def __init__(self, store: Store, policy: Policy, remove: Remove = "covered") -> None:
        self._store, self._policy, self._remove = store, policy, remove
        self._places = store.destinations if isinstance(store, ServerStore) else None
        self._has_begun = False

    @property
    def need_an_index(self) -> bool:
        return self._places is not None and self._places.write_to is None

    def require_index(self, given: object) -> None:
        """An input that begins without one is refused whole. A later record fails alone."""
        if self._places and self.need_an_index and given in (None, "", self._store.name):
            raise (InputError if self._has_begun else UsageError)(self._places.nowhere)
        self._has_begun = True

    def document(self, item: Item) -> Document:
        document = incoming(item, self._policy, self._store.target)
        document.remove = self._remove
        if self._places and not document.error:
            given = item.record.fields.get("_index")
            try:
                self.require_index(given)
                if given not in (None, "", self._store.name):
                    document.address = document.address._replace(index=self._places.checked(given))
            except InputError as error:
                document.error = str(error)
        return document


def in_place(stored: Stored, settings: Settings, target: str) -> Document:
    """Raises `InputError` if the document cannot be judged."""
    if has_own_target(stored, target):
        raise InputError(f"its own field {target!r} is in the way; use --target")
    content = read_content(stored.source, settings)
    # A keeper that took its story over has a group that its own content would not give.
    marks = stored.marks
    was_keeper = marks.has_fingerprint and not marks.is_duplicate
    keeps = was_keeper and same_basis(
        marks | {"settings": settings.stamp}, basis(content, settings)
    )
    group = marks.group if keeps else None
    return Document(stored.address, stored.source, content, "in_place", stored, group=group)


def is_as_judged(stored: Stored, settings: Settings) -> bool:
    """Whether the document still says what it said when it got its verdict."""
    try:
        return same_basis(stored.marks, basis(read_content(stored.source, settings), settings))
    except InputError:
        return False


def has_own_target(stored: Stored, target: str) -> bool:
    """Whether the user keeps something of their own where our marks would go."""
    is_foreign = bool(stored.marks) and not are_marks(stored.marks)
    return is_foreign or bool(fields_under(stored.source, target))
