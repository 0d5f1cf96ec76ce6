"""Several searches in one request, each of them complete."""

from collections.abc import Sequence
from itertools import islice

from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.matching.matches import require_complete
from es_simhash.core.records import values_at
from es_simhash.errors import StoreError
from es_simhash.stores.server.connection import Connection, is_transient, path, refusal

_TRIES = 3


def search_all(
    connection: Connection, name: str, searches: Sequence[Json], preference: str
) -> list[Json]:
    """A reply to each search. Requests with the same `preference` go to the same replicas.

    The shards of an index that does not map a search's `collapse` field fail, and no option tells
    them not to. They have nothing to collapse, so that one failure is forgiven.
    """
    if not searches:
        return []
    body = b"".join(
        dumps(line) + b"\n"
        for search in searches
        for line in (
            {"preference": preference, "allow_partial_search_results": "collapse" in search},
            search,
        )
    )
    for _ in islice(connection.attempts(), _TRIES):
        replies = connection.request("POST", path(name, "_msearch"), body)["responses"]
        try:
            return [_checked(reply, name) for reply in replies]
        except StoreError as error:
            if error.status and not is_transient(error.status, str(error)):
                raise
            failure = error
    raise failure


def _checked(reply: Json, name: str) -> Json:
    if "error" in reply:
        if _lack_only_the_field(list(values_at(reply, "error.failed_shards"))):
            return {}
        raise refusal(reply.get("status", 500), reply, f"POST {path(name, '_search')}")
    shards = reply["_shards"]
    # A server lists one failure of each kind and index, so another kind cannot hide among these.
    if _lack_only_the_field(shards.get("failures", [])):
        shards = {"total": shards["total"] - shards["failed"], "successful": shards["successful"]}
    require_complete(reply | {"_shards": shards})
    return reply


def _lack_only_the_field(failures: Sequence[Json]) -> bool:
    reasons = [str(failure.get("reason")) for failure in failures]
    return bool(reasons) and all(
        "no mapping found for" in reason and "in order to collapse on" in reason
        for reason in reasons
    )
