"""Searches that return every hit, or raise."""

import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from threading import Event
from typing import Any

from es_simhash.core.documents import Address
from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.matching.matches import require_complete
from es_simhash.errors import IncompleteSearchError, SimhashError, SimhashWarning, StoreError
from es_simhash.stores.retry import repeat_if_stale
from es_simhash.stores.server.connection import Connection, path, reason_of, refusal

_KEEP_ALIVE = "10m"
_TRIES = 3
_FIRST_PAGE = 2000
"""Most searches fit, and a server sets memory aside for the whole page."""
_SAMPLE = 16
_PAGE_BYTES = 16 << 20
_LINGERING = (
    f"the server refuses to clear a scroll, so each long scan stays open for {_KEEP_ALIVE}, and a "
    "node allows 500; on OpenSearch, grant the cluster permission `indices:data/read/scroll/clear`"
)


@dataclass(frozen=True)
class Reader:
    connection: Connection
    name: str
    window: int
    """The most hits that one reply may hold."""
    scrolls_linger: Event = field(default_factory=Event)
    """Set once the server has refused to clear a scroll."""

    def first_page(self, body: Json, size: int) -> Json:
        return body | {"size": min(size, self.window), "track_total_hits": False}

    def search(self, body: Json, **params: str) -> Json:
        """One complete reply."""
        for _ in islice(self.connection.attempts(), _TRIES):
            reply = self.connection.request(
                "POST",
                path(self.name, "_search"),
                body,
                allow_partial_search_results="false",
                **params,
            )
            try:
                require_complete(reply)
            except IncompleteSearchError as error:
                self._release(reply.get("_scroll_id"))
                failure = error
            else:
                return reply
        raise failure

    def count(self, where: Json) -> int:
        reply = self.search({"query": where, "size": 0, "track_total_hits": True})
        return int(reply["hits"]["total"]["value"])

    def tally(self, where: Json, field: str, limit: int) -> dict[Any, int]:
        # Asking each shard for far more than the limit keeps the counts right across shards.
        values = {"field": field, "size": limit, "shard_size": 10_000 + limit}
        body = {"query": where, "size": 0, "aggregations": {"values": {"terms": values}}}
        buckets = self.search(body)["aggregations"]["values"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def hits(self, body: Json, limit: int | None = None) -> list[Json]:
        """All hits, or the first `limit`. It takes one request if they fit a page."""
        page = self.first_page(body, body.get("size", _FIRST_PAGE))
        if limit is not None:
            page["size"] = min(page["size"], limit)
        hits: list[Json] = self.search(page)["hits"]["hits"]
        if len(hits) < page["size"] or len(hits) == limit:
            return hits
        return repeat_if_stale(lambda: list(islice(self.scroll(body, self.window), limit)))

    def scroll(self, body: Json, page_size: int) -> Generator[Json, None, None]:
        """Scroll is the one way to page that every server and version shares."""
        page = body | {"size": min(page_size, self.window), "track_total_hits": True}
        if page["size"] > _SAMPLE and _has_users_fields(body):
            page["size"] = min(page["size"], self._hits_that_fit(body))
        if self.scrolls_linger.is_set():
            found = self.search(page)["hits"]
            if len(found["hits"]) == found["total"]["value"]:
                yield from found["hits"]
                return
        reply = self.search(page, scroll=_KEEP_ALIVE)
        cursor, missing = reply.get("_scroll_id"), reply["hits"]["total"]["value"]
        try:
            while reply["hits"]["hits"]:
                missing -= len(reply["hits"]["hits"])
                yield from reply["hits"]["hits"]
                if missing <= 0:
                    return
                reply = self._next_page(cursor)
                cursor = reply.get("_scroll_id", cursor)
        finally:
            self._release(cursor)
        if missing:
            # The user's client repeats a request whose reply was lost, and the cursor moves twice.
            raise IncompleteSearchError(
                f"a scan lost {missing} documents on the way; run this again"
            )

    def get(self, addresses: Sequence[Address], params: Json) -> list[Json | None]:
        wanted = [
            {"_index": index, "_id": id} | ({} if routing is None else {"routing": routing})
            for id, index, routing in addresses
        ]
        for _ in self.connection.attempts():
            documents = self.connection.request("POST", "/_mget", {"docs": wanted}, **params)[
                "docs"
            ]
            failures = [
                d for d in documents if "error" in d and "index_not_found" not in reason_of(d)
            ]
            if not failures:
                return [document if document.get("found") else None for document in documents]
            if "security_exception" in reason_of(failures[0]):
                raise refusal(403, failures[0], "POST /_mget")
            if "routing_missing" in reason_of(failures[0]):
                break
        raise StoreError(f"could not read a document ({reason_of(failures[0])}); run this again")

    def _hits_that_fit(self, body: Json) -> int:
        """A scroll keeps the size of its first page, so see first how large the documents are."""
        sample = self.search(self.first_page(body, _SAMPLE))["hits"]["hits"]
        return max(1, _PAGE_BYTES // max((len(dumps(hit)) for hit in sample), default=1))

    def _next_page(self, cursor: str | None) -> Json:
        # Never repeated by us: the cursor may have moved on, which would skip a page.
        once = replace(self.connection, retry_for=0)
        try:
            reply = once.request(
                "POST", "/_search/scroll", {"scroll": _KEEP_ALIVE, "scroll_id": cursor}
            )
        except StoreError as error:
            if error.status in (401, 403):
                raise
            raise IncompleteSearchError(f"a scan lost its place: {error}") from None
        require_complete(reply)
        return reply

    def _release(self, cursor: str | None) -> None:
        if not cursor:
            return
        try:
            once = replace(self.connection, retry_for=0)
            once.request("DELETE", "/_search/scroll", {"scroll_id": [cursor]})
        except SimhashError as error:
            # After a passing fault one scroll is left to expire. After a refusal, all are.
            is_refusal = isinstance(error, StoreError) and error.status in (403, 405, 410)
            if is_refusal and not self.scrolls_linger.is_set():
                self.scrolls_linger.set()
                warnings.warn(_LINGERING, SimhashWarning, stacklevel=2)


def _has_users_fields(body: Json) -> bool:
    """A search for marks alone names one field, the target."""
    source = body.get("_source", True)
    return len(source) > 1 if isinstance(source, list) else bool(source)
