"""Files for Elasticsearch's `_bulk` API, in which a line with an action heads each document."""

from collections.abc import Iterator

from es_simhash.core.records import Record

_ACTIONS = ("index", "create", "update", "delete")
_OPTIONS = {
    *("_index", "_type", "_id", "_routing", "_version", "_version_type", "_retry_on_conflict"),
    *("routing", "version", "version_type", "retry_on_conflict", "if_seq_no", "if_primary_term"),
    *("pipeline", "require_alias", "require_data_stream", "dynamic_templates", "op_type"),
    *("list_executed_pipelines", "_source"),
}
_DEMANDS = frozenset(
    ("create", "pipeline", "version", "_version", "if_seq_no", "dynamic_templates")
)
_NOT_WHOLE = "which is not a whole document; send it to the server's _bulk API, and run `repair`"


def with_actions_joined(records: Iterator[Record]) -> Iterator[Record]:
    """One record for each action and the document below it, with both as its `original`."""
    waiting = None
    for record in records:
        action = _action(record)
        if waiting:
            yield _joined(waiting, None if action else record)
        if action == "delete":
            yield _joined(record, None)
        elif not (action or waiting):
            yield record
        waiting = None if action in (None, "delete") else record
    if waiting:
        yield _joined(waiting, None)


def _action(record: Record) -> str | None:
    if len(record.fields) != 1:
        return None
    ((action, options),) = record.fields.items()
    is_action = action in _ACTIONS and type(options) is dict and options.keys() <= _OPTIONS
    return action if is_action else None


def _joined(head: Record, document: Record | None) -> Record:
    ((action, options),) = head.fields.items()
    named = f" of {options['_id']!r:.60}" if "_id" in options else ""
    if action in ("update", "delete"):
        return Record({}, head.origin, f"is the bulk action {action!r}{named}, {_NOT_WHOLE}")
    if document is None:
        return Record({}, head.origin, f"the bulk action{named} has no document below it; add one")
    if document.error:
        return document
    identity = {
        "_id": options.get("_id"),
        "_routing": options.get("routing", options.get("_routing")),
    }
    fields = {**document.fields, **{k: v for k, v in identity.items() if v is not None}}
    original = (head.original, document.original)
    demands = _DEMANDS.intersection((*options, str(options.get("op_type", action))))
    return Record(fields, document.origin, None, original, demands=demands)
