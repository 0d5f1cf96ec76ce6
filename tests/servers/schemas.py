"""Checks requests against the JSON Schemas that Elastic publishes in elastic/schemas-js."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from .messages import Request

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[3] / "shared/elastic/json-schema/es"
_BASE = "file:///schemas/"
_BULK = "_global.bulk.json#/$defs/_global.bulk__"

# Validation is slow, and a long run repeats itself.
_REQUESTS_PER_ENDPOINT = 25
_ITEMS_PER_LIST = 12

# Short forms that servers accept and the schemas leave out, as in {"term": {"field": "value"}}.
_SCALAR = {"type": ["string", "number", "boolean"]}
_SHORT_FORMS = {
    "DynamicMapping": {"type": "boolean"},
    "FieldAndFormat": {"type": "string"},
    "FieldSort": {"enum": ["asc", "desc"]},
    "MatchPhraseQuery": _SCALAR,
    "MatchQuery": _SCALAR,
    "PrefixQuery": _SCALAR,
    "ScoreSort": {"enum": ["asc", "desc"]},
    "Script": {"type": "string"},
    "SourceFilter": {"type": ["string", "array"], "items": {"type": "string"}},
    "TermQuery": _SCALAR,
    "WildcardQuery": _SCALAR,
}


@cache
def published_schemas() -> "Schemas | None":
    """None where the schemas are absent: they are not part of this repository."""
    if chosen := os.environ.get("ES_SIMHASH_TEST_SCHEMAS"):
        return Schemas(Path(chosen))
    return Schemas(_BESIDE_CHECKOUT) if _BESIDE_CHECKOUT.is_dir() else None


class Schemas:
    def __init__(self, folder: Path) -> None:
        self._files = {
            path.name: _adapted(json.loads(path.read_bytes()))
            for path in folder.iterdir()
            if path.suffix == ".json" and not path.name.endswith(".response.json")
        }
        self._registry = Registry().with_resources(
            (_BASE + name, DRAFT202012.create_resource(schema))
            for name, schema in self._files.items()
        )
        self._routes = [
            (url["methods"], _path_pattern(url["path"]), name)
            for name, schema in self._files.items()
            for url in schema.get("x-urls", [])
        ]
        self._verdicts: dict[tuple[str, str], str | None] = {}

    def violations(self, requests: Iterable[Request]) -> list[str]:
        """What is wrong with the requests. One to an endpoint that has no schema passes."""
        found = []
        checked = Counter[str]()
        for request in requests:
            for methods, pattern, name in self._routes:
                if request.method in methods and (route := pattern.fullmatch(request.path)):
                    checked[name] += 1
                    if checked[name] <= _REQUESTS_PER_ENDPOINT:
                        problems = filter(None, self._check(request, name, route.groupdict()))
                        found += [f"{request.method} {request.path}: {p}" for p in problems]
                    break
        return list(dict.fromkeys(found))

    def _check(self, request: Request, name: str, in_path: dict[str, str]) -> Iterator[str | None]:
        properties = self._files[name]["properties"]
        yield from (f"unknown parameter {key}" for key in request.params if key not in properties)
        if name == "bulk.request.json":
            for action, *document in request.bulk_items[:_ITEMS_PER_LIST]:
                yield self._problem(_BULK + "OperationContainer", action)
                if "update" in action:
                    yield self._problem(_BULK + "UpdateAction", document[0])
        elif request.body and "ndjson" not in self._files[name].get("x-body-format", []):
            # A schema describes path, parameters and body as one object.
            root = next((key for key in properties if properties[key].get("x-body-root")), None)
            body = {root: request.json} if root else request.json
            yield self._problem(name, dict.fromkeys(in_path, "name") | body)

    def _problem(self, reference: str, value: Any) -> str | None:
        value = _shortened(value)
        key = (reference, json.dumps(value))
        if key not in self._verdicts:
            validator = Draft202012Validator({"$ref": _BASE + reference}, registry=self._registry)
            error = best_match(validator.iter_errors(value))
            self._verdicts[key] = error and f"{error.json_path}: {error.message[:300]}"
        return self._verdicts[key]


def _path_pattern(template: str) -> re.Pattern[str]:
    # No index name starts with an underscore, which tells /{index} from /_bulk.
    template = template.replace("{index}", "(?!_){index}")
    return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))


def _adapted(schema: dict[str, Any]) -> dict[str, Any]:
    _close_objects(schema)
    definitions = schema.get("$defs", {})
    for name, definition in definitions.items():
        kind = name.split("__")[-1]
        if kind in _SHORT_FORMS:
            definitions[name] = {"anyOf": [_SHORT_FORMS[kind], definition]}
        elif kind == "SlicedScroll":
            definition["properties"]["id"] = {"type": ["integer", "string"]}
    return schema


def _close_objects(schema: Any) -> None:
    """Refuse unknown keys, which the schemas allow as published, so that misspellings show."""
    if not isinstance(schema, dict):
        return
    properties = schema.get("properties", {})
    if "aggregations" in properties:
        properties["aggs"] = properties["aggregations"]
    alternatives = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])]
    if properties and not alternatives:
        schema.setdefault("additionalProperties", False)
    nested = [schema.get("items"), schema.get("additionalProperties")]
    for part in (*properties.values(), *schema.get("$defs", {}).values(), *alternatives, *nested):
        _close_objects(part)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:_ITEMS_PER_LIST]]
    return value
