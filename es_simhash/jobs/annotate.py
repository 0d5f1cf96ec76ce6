"""Tags the actions of someone else's bulk pipeline."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from copy import copy
from itertools import chain
from typing import Any

from es_simhash.core.documents import Document
from es_simhash.core.jsontext import Json, loads
from es_simhash.core.records import Record
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import incoming
from es_simhash.pipeline.intake import Item, take_in
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.settling import Result
from es_simhash.stores.server.store import ServerStore

# What the bulk helpers take out of an action that has no `_source`.
_WRITE_OPTIONS = "routing if_seq_no if_primary_term version version_type parent retry_on_conflict"
_ACTION_KEYS = {"_op_type", "_id", "_index", "_type", "pipeline"}
_ACTION_KEYS |= {prefix + option for option in _WRITE_OPTIONS.split() for prefix in ("", "_")}
_NOT_OURS = "not a whole document for this index"


def annotate(
    pipeline: Pipeline,
    store: ServerStore,
    settings: Settings,
    actions: Iterable[Any],
    batching: Batching,
) -> Iterator[Any]:
    """Every action, in order. Those that index a whole document here come with their marks."""
    waiting: deque[Item] = deque()

    def documents() -> Iterator[Document]:
        records = (_record(_snapshot(action), store) for action in actions)
        for item in take_in(records, settings, id_field="_id"):
            waiting.append(item)
            yield incoming(item, "tag", store.target, obeys_index=True)

    with closing(pipeline.ingest(documents(), settings, batching, Recent(settings))) as batches:
        for result in chain.from_iterable(batches):
            item = waiting.popleft()
            yield (
                _tagged(item.record.original, result, store)
                if result.marks
                else _as_is(item, result)
            )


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


def _tagged(action: Any, result: Result, store: ServerStore) -> Json:
    metadata, source = _parts(action)
    tagged = {"_index": store.name, **metadata, "_id": result.address.id}
    if result.address.index and not store.is_data_stream:
        tagged["_index"] = result.address.index
    if result.address.routing and "_routing" not in tagged:
        tagged["routing"] = result.address.routing
    return tagged | {"_source": source | {store.target: result.marks}}


def _as_is(item: Item, result: Result) -> Any:
    if item.error != _NOT_OURS:
        message = f"document {item.id!r} is passed on without a verdict: {result.verdict.error}"
        warnings.warn(message, SimhashWarning, stacklevel=3)
    return item.record.original
