"""The replies that the service makes itself, shaped as Elasticsearch shapes its own."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from es_simhash.core.jsontext import dumps
from es_simhash.errors import (
    InputError,
    SimhashError,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.stores.server.connection import MissingIndexError

Headers = list[tuple[bytes, bytes]]
_COMPATIBLE = re.compile(r"vnd\.elasticsearch\+json; ?compatible-with=(\d+)")
_TYPES = {
    400: "illegal_argument_exception",
    401: "security_exception",
    403: "security_exception",
    404: "resource_not_found_exception",
    405: "method_not_allowed_exception",
    408: "timeout_exception",
    409: "illegal_state_exception",
    413: "content_too_long_exception",
    503: "unavailable_exception",
}
_ADVICE = {
    401: {"www-authenticate": 'Basic realm="es-simhash", charset="UTF-8"'},
    503: {"retry-after": "1"},
}


class RefusedError(SimhashError):
    """The service answers with this status itself."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json_reply(
    request: Request, body: Any, status: int = 200, headers: Mapping[str, str] = {}
) -> Response:
    """Compact unless asked, since some shippers look for a literal `"errors":true`."""
    content = dumps(body)
    if request.query_params.get("pretty", "false") != "false":
        content = msgspec.json.format(content) + b"\n"
    media_type = "application/json"
    if compatible := _COMPATIBLE.search(request.headers.get("accept", "")):
        media_type = f"application/vnd.elasticsearch+json;compatible-with={compatible[1]}"
    ours = {"x-elastic-product": "Elasticsearch", "x-content-type-options": "nosniff"}
    return Response(content, status, {**ours, **headers}, media_type)


def error_reply(request: Request, status: int, reason: str) -> Response:
    cause = {"type": _TYPES.get(status, "exception"), "reason": reason}
    body = {"error": {"root_cause": [cause], **cause}, "status": status}
    return json_reply(request, body, status, _ADVICE.get(status, {}))


def status_of(error: SimhashError) -> int:
    if isinstance(error, RefusedError):
        return error.status
    if isinstance(error, UsageError | InputError):
        return 400
    if isinstance(error, UnsuitableIndexError):
        return 404 if isinstance(error, MissingIndexError) else 409
    if isinstance(error, StoreError) and error.status in (400, 401, 403):
        return error.status
    return 503


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name.lower(), value) for name, value in headers if name.lower() not in names]
