"""Puts our mapping and settings on an index, and on those that will succeed it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from es_simhash.core.format.mapping import META_KEY, mapping
from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashWarning, StoreError, UnsuitableIndexError
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.layout import Layout

_TEMPLATE_PREFIX = "es-simhash-"


def install(
    connection: Connection, layout: Layout, target: str, stored: Json, thorough: bool
) -> Layout:
    """Returns the indices that it has dealt with."""
    ours = mapping(target) | {"_meta": {META_KEY: {target: stored}}}
    if not layout.indices:
        _create(connection, layout.name, ours)
        layout = Layout.read(connection, layout.name)
        if layout.stored_settings(target) not in (None, stored):
            raise UnsuitableIndexError(
                f"index {layout.name!r} has just been created with other settings, by another "
                "process or by a template; run this again"
            )
    for index in layout:
        index.require_room(target)
    lacking = [
        index
        for index in layout
        if not (index.has_marks(target) and index.stored_settings(target) == stored)
        and (layout.is_one_index or not index.is_on("blocks.read_only"))
    ]
    if not layout.is_one_index and (lacking or thorough):
        with _if_permitted("after a rollover, our mapping is added only before our first write"):
            _extend_templates(connection, layout, target, ours)
    for index in lacking:
        body = mapping(target) | {"_meta": _meta_with(index, target, stored)}
        connection.request("PUT", path(index.name, "_mapping"), body)
    # Left to itself a server maps an integer as `long`, which half of all fingerprints overflow.
    if ready := stored["fingerprint_field"]:
        for index in layout:
            if ready not in index.fields and not index.is_on("blocks.read_only"):
                body = {"properties": {ready: {"type": "keyword"}}}
                connection.request("PUT", path(index.name, "_mapping"), body)
    return layout


def remove_settings(connection: Connection, layout: Layout, target: str) -> None:
    """The field mappings stay: no server can drop one from an index."""
    if not layout.is_one_index:
        name = _template_name(layout, target)
        with _if_permitted(f"if there is a template {name!r}, it stays"):
            _remove_templates(connection, name)
    for index in layout:
        if index.stored_settings(target):
            body = {"_meta": _meta_with(index, target, None)}
            connection.request("PUT", path(index.name, "_mapping"), body)


@contextmanager
def _if_permitted(consequence: str) -> Iterator[None]:
    """Templates need a cluster privilege that the owner of one index often lacks."""
    try:
        yield
    except StoreError as error:
        if error.status != 403:
            raise
        warnings.warn(f"{consequence}, because {error}", SimhashWarning, stacklevel=2)


def _meta_with(index: ConcreteIndex, target: str, stored: Json | None) -> Json:
    """The whole `_meta`, since the server replaces it rather than merging."""
    meta = index.meta
    targets = {**meta.pop(META_KEY, {}), target: stored}
    targets = {name: settings for name, settings in targets.items() if settings}
    return meta | {META_KEY: targets} if targets else meta


def _create(connection: Connection, name: str, mappings: Json) -> None:
    try:
        connection.request("PUT", path(name), {"mappings": mappings})
    except StoreError as error:
        if "creates data streams only" in str(error):
            connection.request("PUT", path("_data_stream", name))
        elif "resource_already_exists" not in str(error):
            raise


def _template_name(layout: Layout, target: str) -> str:
    return re.sub(r"[*,]", "_", f"{_TEMPLATE_PREFIX}{layout.name}-{target}").lower()


def _index_templates(connection: Connection) -> Json:
    reply = connection.request("GET", "/_index_template")
    return {entry["name"]: entry["index_template"] for entry in reply["index_templates"]}


def _put_index_template(
    connection: Connection, name: str, template: Json, parts: list[str]
) -> None:
    kept = {
        k: v for k, v in template.items() if not k.startswith(("created_date", "modified_date"))
    }
    connection.request("PUT", path("_index_template", name), kept | {"composed_of": parts})


def _extend_templates(connection: Connection, layout: Layout, target: str, ours: Json) -> None:
    """Add a component to the user's own index template. One of ours would displace theirs."""
    name = _template_name(layout, target)
    rolling = {
        index.data_stream or index.name
        for index in layout
        if index.data_stream or (layout.name in index.aliases and re.search(r"-\d+$", index.name))
    }
    templates = _index_templates(connection) if rolling else {}
    in_force = {_template_for(member, templates): member for member in sorted(rolling)}
    for template, member in in_force.items():
        if template is None:
            # Legacy templates merge, and yield to all other kinds, so this one displaces none.
            pattern = re.sub(r"(-\d{4}\.\d\d\.\d\d)?-\d+$", "-*", member)
            body = {"index_patterns": [pattern], "mappings": ours}
            connection.request("PUT", path("_template", name), body)
            continue
        parts = templates[template].get("composed_of", [])
        _refuse_rivals(connection, template, [part for part in parts if part != name], target, ours)
        connection.request(
            "PUT", path("_component_template", name), {"template": {"mappings": ours}}
        )
        if name not in parts:
            _put_index_template(connection, template, templates[template], [*parts, name])


def _template_for(name: str, templates: Json) -> str | None:
    matching = [
        template
        for template, body in templates.items()
        if any(fnmatchcase(name, pattern) for pattern in body["index_patterns"])
    ]
    return max(matching, key=lambda name: templates[name].get("priority", 0), default=None)


def _refuse_rivals(
    connection: Connection, template: str, parts: list[str], target: str, ours: Json
) -> None:
    for part in (part for part in parts if part.startswith(_TEMPLATE_PREFIX)):
        (entry,) = connection.request("GET", path("_component_template", part))[
            "component_templates"
        ]
        meta = entry["component_template"]["template"]["mappings"].get("_meta", {})
        if meta.get(META_KEY, {}).get(target) not in (None, ours["_meta"][META_KEY][target]):
            raise UnsuitableIndexError(
                f"the index template {template!r} is shared, and its component {part!r} has other "
                "settings; use the same settings, another --target, or a template of its own"
            )


def _remove_templates(connection: Connection, name: str) -> None:
    for template, body in _index_templates(connection).items():
        if name in body.get("composed_of", []):
            parts = [part for part in body["composed_of"] if part != name]
            _put_index_template(connection, template, body, parts)
    for kind in ("_component_template", "_template"):
        try:
            connection.request("DELETE", path(kind, name))
        except StoreError as error:
            if error.status != 404:
                raise
