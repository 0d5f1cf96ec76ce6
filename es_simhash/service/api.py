"""Serves the endpoints over HTTP, and describes them in OpenAPI."""

import re
from functools import partial
from importlib.metadata import version
from typing import Any, get_origin

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from es_simhash.core.jsontext import Json, loads
from es_simhash.errors import UsageError
from es_simhash.service.endpoints import ENDPOINTS, Endpoint
from es_simhash.service.indices import Indices, caller_of
from es_simhash.service.limits import MIB, Allowance
from es_simhash.service.replies import json_reply

_LARGEST_BODY = 10 * MIB
_SCHEMAS = "#/components/schemas/{name}"
_REPLIES = {
    "200": {"description": "What the command of the same name prints with `--json`."},
    "default": {"description": "An error, in Elasticsearch's shape."},
}


def routes(indices: Indices) -> list[Route]:
    return [
        Route("/_simhash/openapi.json", lambda request: json_reply(request, openapi())),
        *(
            Route(_path(one), partial(_answer, indices, one), methods=[one.method])
            for one in ENDPOINTS
        ),
    ]


def _path(endpoint: Endpoint) -> str:
    return f"/{{index}}/_simhash/{endpoint.path}"


async def _answer(indices: Indices, endpoint: Endpoint, request: Request) -> Response:
    name = request.path_params.pop("index")
    try:
        given = await (_body(request) if endpoint.method == "POST" else _query(request, endpoint))
        arguments = msgspec.convert(given, endpoint.takes, strict=endpoint.method == "POST")
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the request is not valid: {error}; see /_simhash/openapi.json") from None

    def answer() -> Response:
        result = endpoint.handler(indices.for_reading(caller_of(request), name), arguments)
        return json_reply(request, result, headers={"cache-control": "no-store"})

    return await run_in_threadpool(answer)


async def _body(request: Request) -> Any:
    allowance: Allowance = request.state.allowance
    allowance.max_body = min(allowance.max_body, _LARGEST_BODY)
    body = await allowance.unpack(request, await allowance.read(request))
    return loads(bytes(body) or b"{}")


async def _query(request: Request, endpoint: Endpoint) -> Json:
    query = request.query_params
    lists = {f.name for f in msgspec.structs.fields(endpoint.takes) if get_origin(f.type) is list}
    given = {name: query.getlist(name) if name in lists else query[name] for name in query}
    return {name: value for name, value in given.items() if name != "pretty"} | request.path_params


def openapi() -> Json:
    schemas, components = msgspec.json.schema_components(
        [endpoint.takes for endpoint in ENDPOINTS], ref_template=_SCHEMAS
    )
    paths: dict[str, Json] = {}
    for endpoint, schema in zip(ENDPOINTS, schemas, strict=True):
        in_path = re.findall(r"\{(\w+)\}", _path(endpoint))
        operation: Json = {
            "operationId": endpoint.handler.__name__,
            "summary": endpoint.handler.__doc__,
            "parameters": [
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in in_path
            ],
            "responses": _REPLIES,
        }
        if endpoint.method == "POST":
            operation["requestBody"] = {"content": {"application/json": {"schema": schema}}}
        else:
            fields = components[endpoint.takes.__name__]
            operation["parameters"] += [
                {"name": name, "in": "query", "required": name in fields["required"], "schema": one}
                for name, one in fields["properties"].items()
                if name not in in_path
            ]
        paths.setdefault(_path(endpoint), {})[endpoint.method.lower()] = operation
    info = {"title": "es-simhash", "version": version("es-simhash")}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": components}}
