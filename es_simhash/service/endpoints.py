"""What the API offers under `/NAME/_simhash/`. Each endpoint calls the method of its name."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from msgspec import Meta, Struct, structs

from es_simhash.core.fingerprinting.fingerprint import Fingerprint
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.comparison import compare as compare_texts
from es_simhash.errors import UsageError
from es_simhash.index import Index
from es_simhash.inspection.as_json import comparison_json, match_json, override_json, page_json

Count = Annotated[int, Meta(ge=0, le=10_000)]
_OF_THE_RULE = ("recipe", "max_distance", "min_similarity", "same_figures", "match", "weights")
Handler = TypeVar("Handler", bound=Callable[[Index, Any], object])


class Endpoint(NamedTuple):
    method: str
    path: str
    handler: Callable[[Index, Any], object]
    """Its second parameter has the type of the body, or of the query string if there is none."""

    @property
    def takes(self) -> Any:
        return list(self.handler.__annotations__.values())[1]


ENDPOINTS: list[Endpoint] = []


def endpoint(method: str, path: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ENDPOINTS.append(Endpoint(method, path, handler))
        return handler

    return register


class Arguments(Struct, forbid_unknown_fields=True):
    pass


class Find(Arguments):
    text: str | None = None
    id: str | None = None
    fingerprint: str | None = None
    quote: str | None = None
    filter: Json | None = None
    limit: Count | None = None
    show: list[str] = []
    max_distance: int | None = None
    min_similarity: float | None = None
    same_figures: bool | None = None
    allow_partial: bool = False


@endpoint("POST", "find")
def find(index: Index, arguments: Find) -> Json:
    """List the matches of a text, a stored document, a fingerprint or a quote, closest first."""
    criteria = structs.asdict(arguments)
    text, fingerprint = criteria.pop("text"), criteria.pop("fingerprint")
    if [text, arguments.id, fingerprint, arguments.quote].count(None) != 3:
        raise UsageError("give exactly one of text, id, fingerprint and quote")
    query = text if fingerprint is None else Fingerprint.from_hex(fingerprint)
    matches = index.find(query, **criteria)
    return {"matches": [match_json(match, arguments.show) for match in matches]}


class Compare(Arguments):
    a: str
    b: str


@endpoint("POST", "compare")
def compare(index: Index, texts: Compare) -> Json:
    """Show how close two texts are under the index's settings, and where they differ."""
    settings = index.settings
    rule = {name: getattr(settings, name) for name in _OF_THE_RULE}
    return comparison_json(compare_texts(texts.a, texts.b, **rule))


@endpoint("POST", "verdict")
def verdict(index: Index, document: Json) -> object:
    """Give the verdict that this document would get. Nothing is written."""
    return index.verdict(document)


class Search(Arguments):
    query: str | Json | None = None
    size: Count = 10
    offset: Count = 0
    sort: str | list[str | Json] | None = None
    facets: list[str] = []
    filter: Json | None = None
    show: list[str] = []
    highlight: list[str] | Json = []
    copies: Count = 3
    facet_size: Count = 100


@endpoint("POST", "search")
def search(index: Index, arguments: Search) -> Json:
    """Search for words or with a query, and list each story once."""
    return page_json(index.search(**structs.asdict(arguments)))


class Groups(Arguments):
    limit: Count = 100
    members: Count = 100
    show: list[str] = []


@endpoint("GET", "groups")
def groups(index: Index, arguments: Groups) -> Json:
    """List each keeper with its duplicates, largest group first."""
    return {"groups": list(index.groups(**structs.asdict(arguments)))}


class Provenance(Arguments):
    source_field: str | None = None
    time_field: str | None = None
    date_order: str | None = None


class Timeline(Provenance, kw_only=True):
    id: str
    show: list[str] = []


@endpoint("GET", "timeline")
def timeline(index: Index, arguments: Timeline) -> Json:
    """List the story of a document or group by time, and how each differs from the first."""
    return {"timeline": index.timeline(**structs.asdict(arguments))}


@endpoint("GET", "sources")
def sources(index: Index, arguments: Provenance) -> Json:
    """Count how often each source is first in this index, and whom it follows."""
    return {"sources": index.sources(**structs.asdict(arguments))}


class Status(Arguments):
    sample: Count = 2000


@endpoint("GET", "status")
def status(index: Index, arguments: Status) -> object:
    """Show the index's totals and problems, and what mends each."""
    return index.status(sample=arguments.sample)


@endpoint("GET", "overrides")
def list_overrides(index: Index, _: Arguments) -> Json:
    """Show the editors' decisions that are in force, oldest first."""
    return {"overrides": [override_json(one) for one in index.overrides.list()]}


class Decision(Arguments):
    action: Literal["separate", "merge", "promote"]
    ids: list[str]
    note: str | None = None


@endpoint("POST", "overrides")
def add_override(index: Index, decision: Decision) -> Json:
    """Separate or merge two documents, or promote one."""
    if len(decision.ids) != (count := 1 if decision.action == "promote" else 2):
        raise UsageError(f"{decision.action} takes {count} ids, not {len(decision.ids)}")
    decide = getattr(index.overrides, decision.action)
    return override_json(decide(*decision.ids, note=decision.note))


class Withdrawal(Arguments):
    id: str


@endpoint("DELETE", "overrides/{id}")
def undo_override(index: Index, withdrawal: Withdrawal) -> Json:
    """Withdraw a decision, and let the match rule decide again."""
    return override_json(index.overrides.undo(withdrawal.id))
