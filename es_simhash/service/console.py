"""Serves the console's page, with the names of those indices that the caller may read."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

import es_simhash.service.console_endpoints  # noqa: F401 (it registers what the page calls)
from es_simhash.core.filters import with_ids
from es_simhash.errors import SimhashError
from es_simhash.inspection.page import console_page
from es_simhash.service.guard import HOME
from es_simhash.service.indices import Caller, Indices, caller_of
from es_simhash.service.replies import RefusedError, status_of

_HEADERS = {
    # The page holds the rest of its policy, but this part counts only in a header.
    "content-security-policy": "frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


def route(indices: Indices) -> Route:
    def page(request: Request) -> Response:
        statuses = {name: _status(indices, caller_of(request), name) for name in indices.own}
        if 401 in statuses.values():  # in our own words, as the cluster's may name an index
            raise RefusedError(401, "give your user name and password for the cluster")
        readable = [name for name, status in statuses.items() if status in (200, 404, 409)]
        names = [Path(name).name if name.endswith(".db") else name for name in readable]
        data = {"indices": names, "is_down": 503 in statuses.values()}
        return HTMLResponse(console_page(data), headers=_HEADERS)

    return Route(HOME, page)


def _status(indices: Indices, caller: Caller, name: str) -> int:
    try:
        indices.for_reading(caller, name)._store.count(with_ids([]))
    except SimhashError as error:
        return status_of(error)
    return 200
