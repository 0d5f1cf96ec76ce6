"""Searches that return every hit, or raise."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from es_simhash.core.documents import Address
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.matches import require_complete
from es_simhash.errors import IncompleteSearchError, SimhashError, StoreError
from es_simhash.stores.server.connection import Connection, path, reason_of, refusal

_KEEP_ALIVE = "10m"
_TRIES = 3
_FIRST_PAGE = 2000
"""Most searches fit, and a server sets memory aside for the whole page."""


def first_page(body: Json, size: int) -> Json:
    return body | {"size": size, "track_total_hits": False}


@dataclass(frozen=True)
class Reader:
    connection: Connection
    name: str
    window: int
    """The most hits that one reply may hold."""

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

    def hits(self, body: Json, limit: int | None = None) -> list[Json]:
        """All hits, or the first `limit`. It takes one request if they fit a page."""
        page = first_page(body, min(body.get("size", _FIRST_PAGE), self.window))
        if limit is not None:
            page["size"] = min(page["size"], limit)
        hits: list[Json] = self.search(page)["hits"]["hits"]
        if len(hits) < page["size"] or len(hits) == limit:
            return hits
        for _ in range(_TRIES - 1):
            with suppress(IncompleteSearchError):
                return list(islice(self.scroll(body, self.window), limit))
        return list(islice(self.scroll(body, self.window), limit))

    def scroll(self, body: Json, page_size: int) -> Generator[Json, None, None]:
        """Scroll is the one way to page that every server and version shares."""
        page = body | {"size": min(page_size, self.window), "track_total_hits": True}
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
        if cursor:
            with suppress(SimhashError):  # it expires by itself
                once = replace(self.connection, retry_for=0)
                once.request("DELETE", "/_search/scroll", {"scroll_id": [cursor]})
