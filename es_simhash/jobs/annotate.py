"""Tags the actions of someone else's bulk pipeline."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from copy import copy
from typing import Any

from es_simhash.core.documents import Document
from es_simhash.core.jsontext import Json, loads
from es_simhash.core.records import Record
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError, SimhashWarning
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import Arrivals, incoming
from es_simhash.pipeline.foreign import as_mapping
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.intake import Item, take_in
from es_simhash.pipeline.lost_keepers import LostKeepers
from es_simhash.pipeline.orphans import loses_keepers
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.recent import Recent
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
    waiting: deque[tuple[Item, Document]] = deque()
    arrivals = Arrivals(store, "tag")

    def documents() -> Iterator[Document]:
        records = (_record(snapshot(action), store, arrivals) for action in actions)
        for item in take_in(records, settings, id_field="_id"):
            document = incoming(item, "tag", store.target, obeys_index=True)
            waiting.append((item, document))
            yield document

    dry_run = Recent(settings)
    lost_keepers = LostKeepers(dry_run)
    with closing(pipeline.ingest(documents(), settings, batching, dry_run)) as batches:
        for results in batches:
            if store.destinations:
                store.map_new_indices()
            batch = [waiting.popleft() for _ in results]
            if loses_keepers(store):
                judged = [(d, result) for (_, d), result in zip(batch, results, strict=True)]
                reader = GroupReader(store, settings, pipeline.view.show_writes)
                results = lost_keepers.continue_groups(reader, judged)
            for (item, _), result in zip(batch, results, strict=True):
                action = item.record.original
                yield _tagged(action, result, store) if result.marks else _as_is(item, result)


def snapshot(action: Any) -> Any:
    """A bulk helper reads each action at once, so its caller may be reusing one dictionary."""
    action = as_mapping(action)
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


def _record(action: Any, store: ServerStore, arrivals: Arrivals) -> Record:
    try:
        metadata, source = _parts(action)
        index = metadata.get("_index") or store.name
        fields = source | {
            "_id": metadata.get("_id"),
            "_routing": metadata.get("routing", metadata.get("_routing")),
        }
    except (TypeError, ValueError):
        return Record({}, error=_NOT_OURS, original=action)
    is_whole = metadata.get("_op_type", "index") in ("index", "create")
    if not is_whole or (home := _home(index, store)) is None:
        return Record({}, error=_NOT_OURS, original=action)
    try:
        arrivals.require_index(index)
    except InputError as error:
        return Record(fields, error=str(error), original=action)
    return Record(fields | {"_index": home}, original=action)


def _home(index: Any, store: ServerStore) -> str | None:
    """The concrete index that an action names. Empty if it leaves that open; None if not ours."""
    if index == store.name:
        return ""
    if not store.destinations:
        return index if index in store.layout().indices else None
    with suppress(InputError):
        name, layout = store.destinations.checked(index), store.layout()
        return "" if name in layout.names and name not in layout.indices else name
    return None


def _destination(named: str | None, result: Result, store: ServerStore) -> str:
    """The index to write to. Under a pattern it is made ready, since the write is not ours."""
    found, places = result.address.index, store.destinations
    if not places:
        return found if found and not store.is_data_stream else named or store.name
    if index := store.layout().indices.get(found):
        return index.data_stream or found
    if not named or named == store.name:
        return places.open_default()
    name = places.checked(named)
    places.open([name])  # the bulk helper reports a name that no index can have
    return name


def _tagged(action: Any, result: Result, store: ServerStore) -> Json:
    metadata, source = _parts(action)
    index = _destination(metadata.get("_index"), result, store)
    tagged = metadata | {"_index": index, "_id": result.address.id}
    if result.address.routing and "_routing" not in tagged:
        tagged["routing"] = result.address.routing
    return tagged | {"_source": source | {store.target: dict(result.marks)}}


def _as_is(item: Item, result: Result) -> Any:
    if item.error != _NOT_OURS:
        message = f"document {item.id!r} is passed on without a verdict: {result.verdict.error}"
        warnings.warn(message, SimhashWarning, stacklevel=3)
    return item.record.original
