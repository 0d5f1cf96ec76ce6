"""Error replies in the form that each product gives them."""

import json
from typing import Any

from .messages import Reply, Request

OVERLOADED = "rejected execution of coordinating operation"

# The action that an endpoint runs, and the Elasticsearch privileges that grant it.
_ACTIONS = {
    "_bulk": ("indices:data/write/bulk", "create_doc,create,delete,index,write,all"),
    "_mget": ("indices:data/read/mget", "read,all"),
    "_refresh": ("indices:admin/refresh", "maintenance,manage,all"),
    "_settings": ("indices:monitor/settings/get", "monitor,view_index_metadata,manage,all"),
}


def rejection(is_opensearch: bool) -> dict[str, str]:
    kind = "rejected_execution_exception" if is_opensearch else "es_rejected_execution_exception"
    return {"type": kind, "reason": OVERLOADED}


def error_reply(
    request: Request, status: int, is_opensearch: bool, overrides: dict[str, str]
) -> Reply:
    if status == 401 and is_opensearch and not overrides:
        return Reply(401, {"Content-Type": "text/plain; charset=UTF-8"}, b"Unauthorized")
    error = _cause(request, status, is_opensearch) | overrides
    body = {"error": {"root_cause": [error], **error}, "status": status}
    return json_reply(status, body, is_opensearch)


def json_reply(status: int, body: Any, is_opensearch: bool) -> Reply:
    headers = {"Content-Type": "application/json"}
    if not is_opensearch and status != 401:
        headers["X-Elastic-Product"] = "Elasticsearch"
    return Reply(status, headers, json.dumps(body).encode())


def _cause(request: Request, status: int, is_opensearch: bool) -> dict[str, str]:
    match status:
        case 401:
            reason = f"unable to authenticate user [tester] for REST request [{request.path}]"
            return {"type": "security_exception", "reason": reason}
        case 403:
            return {"type": "security_exception", "reason": _refusal(request, is_opensearch)}
        case 429:
            return rejection(is_opensearch)
        case 503:
            reason = "blocked by: [SERVICE_UNAVAILABLE/1/state not recovered / initialized];"
            return {"type": "cluster_block_exception", "reason": reason}
        case _:
            return {"type": "exception", "reason": "injected by the test proxy"}


def _refusal(request: Request, is_opensearch: bool) -> str:
    segments = request.path.strip("/").split("/")
    if request.is_to("_mapping", "GET"):
        action, privileges = "indices:admin/mappings/get", "view_index_metadata,manage,all"
    elif request.is_to("_mapping"):
        action, privileges = "indices:admin/mapping/put", "manage,all"
    elif request.method == "PUT" and len(segments) == 1:
        action, privileges = "indices:admin/create", "create_index,manage,all"
    else:
        action, privileges = _ACTIONS.get(segments[-1], ("indices:data/read/search", "read,all"))
    if is_opensearch:
        return (
            f"no permissions for [{action}] and "
            "User [name=tester, backend_roles=[], requestedTenant=null]"
        )
    target = "" if segments[0].startswith("_") else f" on indices [{segments[0]}]"
    return (
        f"action [{action}] is unauthorized for user [tester] with effective roles [tester]"
        f"{target}, this action is granted by the index privileges [{privileges}]"
    )
