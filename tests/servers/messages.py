"""The requests and replies that pass through the proxy."""

import json
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    params: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)  # with lower-case names
    body: bytes = b""  # decompressed
    status: int | None = None  # what the client was answered; None if the connection was dropped

    def is_to(self, endpoint: str, method: str | None = None) -> bool:
        """Whether the path ends in these whole segments, so `_search` is not `_search/scroll`."""
        on_path = not endpoint or self.path.endswith("/" + endpoint.strip("/"))
        return on_path and method in (None, self.method)

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None

    @property
    def bulk_items(self) -> list[list[dict[str, Any]]]:
        """Each action line of a bulk request, with its document line unless it is a delete."""
        lines = (json.loads(line) for line in self.body.splitlines() if line.strip())
        return [[action] if "delete" in action else [action, next(lines)] for action in lines]

    def with_bulk_items(self, items: list[list[dict[str, Any]]]) -> "Request":
        body = "".join(json.dumps(line) + "\n" for item in items for line in item)
        return replace(self, body=body.encode())


@dataclass
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def with_json(self, value: Any) -> "Reply":
        return replace(self, body=json.dumps(value).encode())
