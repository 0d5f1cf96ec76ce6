"""Tags the actions of someone else's bulk pipeline."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from copy import copy
from typing import Any

from es_simhash.core.documents import Change
from es_simhash.core.jsontext import Json, loads
from es_simhash.core.records import Record
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning
from es_simhash.jobs.ingest import judged
from es_simhash.jobs.judge import Case, pretend
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.intake import Item, take_in
from es_simhash.stores.server.store import ServerStore

# What the bulk helpers take out of an action that has no `_source`.
_WRITE_OPTIONS = "routing if_seq_no if_primary_term version version_type parent retry_on_conflict"
_ACTION_KEYS = {"_op_type", "_id", "_index", "_type", "pipeline"}
_ACTION_KEYS |= {prefix + option for option in _WRITE_OPTIONS.split() for prefix in ("", "_")}
_NOT_OURS = "not a whole document for this index"


def annotate(
    store: ServerStore,
    settings: Settings,
    actions: Iterable[Any],
    install: Callable[[], None],
    batching: Batching,
) -> Iterator[Any]:
    """Every action, in order. Those that index a whole document here come with their marks."""

    def change_for(case: Case, marks: Json) -> Change:
        return Change("put", case.address)

    records = (_record(_snapshot(action), store) for action in actions)
    items = take_in(records, settings, id_field="_id")
    with closing(
        judged(store, settings, items, install, batching, change_for, pretend, obeys_index=True)
    ) as results:
        for item, case in results:
            yield _tagged(item.record.original, case, store) if case else _untagged(item)


def _snapshot(action: Any) -> Any:
    """A bulk helper reads each action at once, so its caller may be reusing one dictionary."""
    if not isinstance(action, Mapping):
        return action
    return {
        key: copy(value) if key in ("_source", "doc") else value for key, value in action.items()
    }


def _parts(action: Any) -> tuple[Json, Json]:
    """The action's metadata and its document."""
    if not isinstance(action, Mapping):
        return {}, loads(action)
    if "_source" in action:
        source = action["_source"]
        metadata = {key: value for key, value in action.items() if key != "_source"}
        return metadata, dict(source) if isinstance(source, Mapping) else loads(source)
    metadata = {key: value for key, value in action.items() if key in _ACTION_KEYS}
    return metadata, {key: value for key, value in action.items() if key not in _ACTION_KEYS}


def _record(action: Any, store: ServerStore) -> Record:
    try:
        metadata, source = _parts(action)
        index = metadata.get("_index") or store.name
        fields = source | {
            "_id": metadata.get("_id"),
            "_routing": metadata.get("routing", metadata.get("_routing")),
            "_index": "" if index == store.name else index,
        }
    except (TypeError, ValueError):
        return Record({}, error=_NOT_OURS, original=action)
    if metadata.get("_op_type", "index") in ("index", "create") and store.covers(index):
        return Record(fields, original=action)
    return Record({}, error=_NOT_OURS, original=action)


def _tagged(action: Any, case: Case, store: ServerStore) -> Json:
    metadata, source = _parts(action)
    tagged = {"_index": store.name, **metadata, "_id": case.address.id}
    if case.address.index and not store.is_data_stream:
        tagged["_index"] = case.address.index
    if case.address.routing and "_routing" not in tagged:
        tagged["routing"] = case.address.routing
    return tagged | {"_source": source | {store.target: case.marks}}


def _untagged(item: Item) -> Any:
    if item.error != _NOT_OURS:
        message = f"document {item.id!r} is passed on without a verdict: {item.error}"
        warnings.warn(message, SimhashWarning, stacklevel=3)
    return item.record.original
