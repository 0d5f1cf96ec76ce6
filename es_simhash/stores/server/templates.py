"""Hands our mapping on to the indices that a rollover will create."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from es_simhash.core.format.mapping import stored_mapping
from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashWarning, StoreError
from es_simhash.stores.server.concrete import INHERITED_KEY
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.layout import Layout

_GENERATION = re.compile(r"-\d+$")
_DATE = re.compile(r"(?<!\d)(\d\d[-._]\d\d[-._](\d\d){1,2}|20\d\d([-._]?w?\d\d?)*)(?![^-._])")
_MAPPED_LATE = "after a rollover, our mapping and settings are added only before our first write"


def extend_templates(connection: Connection, layout: Layout, target: str, stored: Json) -> None:
    """Add a component to the user's own index template. One of ours would displace theirs."""
    rolling = {
        index.data_stream or index.name: index.data_stream or layout.name
        for index in layout
        if index.data_stream or (layout.name in index.aliases and _GENERATION.search(index.name))
    }
    if not rolling:
        return
    name = _template_name(layout, target)
    # Other indices may share the template, so the settings say whose they are.
    inherited = {owner: {target: stored} for owner in rolling.values()}
    ours = stored_mapping(target, stored) | {"_meta": {INHERITED_KEY: inherited}}
    with _if_possible(_MAPPED_LATE):
        templates = _index_templates(connection)
        members = defaultdict(list)
        for member in sorted(rolling):
            members[_template_for(member, templates)].append(member)
        for template in filter(None, members):
            _add_component(connection, name, ours, template, templates[template])
        if None in members:
            # Legacy templates merge, and yield to all other kinds, so this one displaces none.
            body = {"index_patterns": sorted({*map(_successors, members[None])}), "mappings": ours}
            connection.request("PUT", path("_template", name), body)


def remove_templates(connection: Connection, layout: Layout, target: str) -> None:
    name = _template_name(layout, target)
    with _if_possible(f"if there is a template {name!r}, it stays"):
        for template, body in _index_templates(connection).items():
            if name in body.get("composed_of", []):
                parts = [part for part in body["composed_of"] if part != name]
                _put_index_template(connection, template, body, parts)
        for kind in ("_component_template", "_template"):
            try:
                connection.request("DELETE", path(kind, name))
            except StoreError as error:
                if error.status not in (404, 410):
                    raise


@contextmanager
def _if_possible(consequence: str) -> Iterator[None]:
    """Templates need a cluster privilege that the owner of one index often lacks (403).

    A legacy one may not overlap a composable one (400), and Serverless has none at all (410).
    """
    try:
        yield
    except StoreError as error:
        if error.status not in (400, 403, 410):
            raise
        warnings.warn(f"{consequence}, because {error}", SimhashWarning, stacklevel=2)


def _add_component(
    connection: Connection, name: str, ours: Json, template: str, body: Json
) -> None:
    parts = body.get("composed_of", [])
    if name not in parts and str(body.get("_meta", {}).get("managed")).lower() == "true":
        warnings.warn(
            f"{_MAPPED_LATE}, because the index template {template!r} is managed and we leave it "
            "alone; give these indices a template of their own, and call `Index.setup`",
            SimhashWarning,
            stacklevel=2,
        )
        return
    connection.request("PUT", path("_component_template", name), {"template": {"mappings": ours}})
    if name not in parts:
        _put_index_template(connection, template, body, [*parts, name])


def _successors(index: str) -> str:
    """A pattern for the names that rollover gives, with a later date and a zero-padded number."""
    return _DATE.sub(lambda date: re.sub(r"\d+", "*", date[0]), _GENERATION.sub("", index)) + "-0*"


def _template_name(layout: Layout, target: str) -> str:
    return re.sub(r"[*,]", "_", f"es-simhash-{layout.name}-{target}").lower()


def _index_templates(connection: Connection) -> Json:
    reply = connection.request("GET", "/_index_template")
    return {entry["name"]: entry["index_template"] for entry in reply["index_templates"]}


def _template_for(name: str, templates: Json) -> str | None:
    matching = [
        template
        for template, body in templates.items()
        if any(fnmatchcase(name, pattern) for pattern in body["index_patterns"])
    ]
    return max(matching, key=lambda name: templates[name].get("priority", 0), default=None)


def _put_index_template(
    connection: Connection, name: str, template: Json, parts: list[str]
) -> None:
    kept = {
        k: v for k, v in template.items() if not k.startswith(("created_date", "modified_date"))
    }
    connection.request("PUT", path("_index_template", name), kept | {"composed_of": parts})
