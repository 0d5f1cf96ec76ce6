"""The actions of a write request, and the order in which they can be sent."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from es_simhash.core.documents import Address
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.stores.server.concrete import ConcreteIndex

Verb = Literal["index", "create", "update", "delete"]
_LONGEST_ID = 512


class Options(msgspec.Struct, forbid_unknown_fields=True):
    """What an action line may say. It is passed on as it came."""

    index: str | None = msgspec.field(name="_index", default=None)
    id: str | int | None = msgspec.field(name="_id", default=None)
    type: str | None = msgspec.field(name="_type", default=None)
    source: Any = msgspec.field(name="_source", default=None)
    routing: str | int | None = None
    pipeline: str | None = None
    op_type: Literal["index", "create", None] = None
    version: int | str | None = None
    version_type: Literal["internal", "external", "external_gt", "external_gte", None] = None
    if_seq_no: int | str | None = None
    if_primary_term: int | str | None = None
    retry_on_conflict: int | str | None = None
    require_alias: bool | str | None = None
    require_data_stream: bool | str | None = None
    list_executed_pipelines: bool | str | None = None
    dynamic_templates: Json | None = None


_read_line = msgspec.json.Decoder(dict[Verb, Options]).decode
_IN_AN_UPDATE = {
    *("doc", "script", "upsert", "doc_as_upsert", "scripted_upsert", "detect_noop", "_source"),
    *("if_seq_no", "if_primary_term"),
}
_IN_THE_URL = ("routing", "pipeline", "require_alias", "require_data_stream", "if_seq_no")


@dataclass(slots=True, eq=False)
class Action:
    verb: Verb
    options: Options
    line: bytes | memoryview
    source: memoryview | None
    item: Json | None = None
    """Its answer, once there is one."""
    made_id: str | None = None

    @classmethod
    def of(
        cls, verb: Verb, options: Options, url: Mapping[str, str], line: Any, source: Any
    ) -> "Action":
        """`url` has the request's index and parameters, which hold where the action is silent."""
        for name in ("index", *_IN_THE_URL):
            if name in url and getattr(options, name) is None:
                setattr(options, name, url[name])
        return cls(verb, options, line, source)

    @property
    def index(self) -> str:
        return self.options.index or ""

    @property
    def addressee(self) -> tuple[object, ...]:
        """All that decides which index takes it."""
        return self.index, self.options.require_alias, self.options.require_data_stream

    @property
    def id(self) -> str | None:
        return self.made_id if self.options.id is None else str(self.options.id)

    @property
    def is_whole(self) -> bool:
        """Whether it brings a whole document."""
        return self.verb in ("index", "create")

    def answer(self, key: str) -> str:
        return str((self.item or {}).get(key, ""))

    def address_in(self, index: ConcreteIndex) -> Address:
        routing = "" if self.options.routing is None else str(self.options.routing)
        of_alias = index.aliases.get(self.index, {}).get("index_routing")
        return Address(self.answer("_id") or self.id or "", index.name, routing or of_alias)

    def require_id(self) -> str:
        """Its copies must be able to name it before the cluster has answered."""
        if self.id is None:
            self.made_id = secrets.token_urlsafe(15)
        return self.id or ""

    def source_with(self, target: str, marks: Json | None, fields: Json) -> bytes:
        """Spliced in, so that the rest is stored byte for byte as it was sent."""
        sent = bytes(self.source or b"").rstrip()
        if not fields or dumps(target) in sent:
            given = loads(sent)
            if not given or target in given:
                return dumps(given | {target: marks})
        return b"%b,%b" % (sent[:-1], dumps({target: marks})[1:])


def read_bulk(body: bytearray, url: Mapping[str, str]) -> Iterator[Action]:
    """Raises `ValueError` at anything for which a cluster would refuse the whole request."""
    view, start = memoryview(body), 0
    while start < len(body):
        line = view[start : (end := body.index(b"\n", start))]
        start = end + 1
        if len(line) < len('{"index":{}}') and not bytes(line).strip():
            continue
        try:
            ((verb, options),) = _read_line(line).items()
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(error) from None
        source = None
        if verb != "delete":
            source = view[start : (end := body.index(b"\n", start))]
            start = end + 1
        yield Action.of(verb, options, url, line, source)


def is_valid(action: Action) -> bool:
    """A cluster checks this of every action before it writes any."""
    options, id = action.options, action.id
    has_version, is_conditional = options.version is not None, options.if_seq_no is not None
    if not action.index or (id is not None and not 0 < len(id.encode()) <= _LONGEST_ID):
        return False
    if id is None and (has_version or is_conditional or not action.is_whole):
        return False
    if has_version != (options.version_type not in (None, "internal")):
        return False
    if is_conditional != (options.if_primary_term is not None) or (is_conditional and has_version):
        return False
    if action.verb == "update":
        return not has_version and _is_update(bytes(action.source or b""))
    return action.verb != "create" or not (has_version or is_conditional)


def _is_update(source: bytes) -> bool:
    try:
        body = loads(source)
    except (ValueError, RecursionError):
        return False
    is_known = isinstance(body, dict) and body.keys() <= _IN_AN_UPDATE
    return is_known and ("doc" in body) != ("script" in body)


def in_stages(actions: Sequence[Action]) -> Iterator[list[Action]]:
    """Lists of whole documents and of other actions, in turn, that keep each id's order.

    No document passes an update or delete, whose outcome may decide whether it is a duplicate.
    """
    stages: dict[int, list[Action]] = {}
    last_of: dict[str | None, int] = {}
    last_change = 0
    for action in actions:
        last = last_of.get(action.id, -1) if action.id else -1
        if action.is_whole:
            stage = max(last + 1, last_change) | 1
        else:
            stage = max(last + last % 2, 0)
            last_change = max(last_change, stage)
        last_of[action.id] = stage
        stages.setdefault(stage, []).append(action)
    return (stages[stage] for stage in sorted(stages))
