"""Puts our mapping and settings on the indices behind a name, and takes the settings off."""

import warnings

from es_simhash.core.filters import all_of, exists
from es_simhash.core.format.mapping import META_KEY, stored_mapping
from es_simhash.core.jsontext import Json
from es_simhash.errors import SimhashWarning, StoreError, UnsuitableIndexError
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.connection import Connection, path
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.reading import Reader
from es_simhash.stores.server.templates import extend_templates, remove_templates


def install(
    connection: Connection, layout: Layout, target: str, stored: Json, thorough: bool
) -> Layout:
    """Returns the indices that it has dealt with."""
    if not layout.indices and not layout.is_pattern:
        layout = _create(connection, layout.name, target, stored)
    for index in layout:
        index.require_room(target)
    ours = stored_mapping(target, stored)
    wanted = {index.name: _with_own_key(index, target, stored) for index in layout}
    lacking = [
        index
        for index in layout
        if not (index.has_marks(target) and index.stored_settings(target) == wanted[index.name])
        and (layout.is_one_index or not index.has_fixed_mapping)
    ]
    _warn_of_other_aliases(layout.name, lacking, target, stored)
    if not layout.is_one_index and (lacking or thorough):
        if lacking:  # in a template, a mapping that the indices refuse would stop every rollover
            _put_mapping(connection, lacking[-1], ours)
        extend_templates(connection, layout, target, stored)
    for index in lacking:
        _put_mapping(connection, index, ours | {"_meta": index.meta(target, wanted[index.name])})
    if lacking:
        _require_visible(Layout.read(connection, layout.name), lacking, target)
    # Left to itself a server maps an integer as `long`, which half of all fingerprints overflow.
    if ready := stored["fingerprint_field"]:
        for index in layout:
            if ready not in index.fields and not index.has_fixed_mapping:
                _put_mapping(connection, index, {"properties": {ready: {"type": "keyword"}}})
    return layout


def _with_own_key(index: ConcreteIndex, target: str, stored: Json) -> Json:
    """An index never loses the key to its overrides, though its neighbours have another or none."""
    own = index.stored_settings(target) or {}
    if not own.get("overrides"):
        return stored
    return stored | {"overrides": own["overrides"], "format": max(stored["format"], own["format"])}


def remove_settings(connection: Connection, layout: Layout, target: str) -> None:
    """The field mappings stay: no server can drop one from an index."""
    if not layout.is_one_index:
        remove_templates(connection, layout, target)
    for index in (index for index in layout if index.stored_settings(target)):
        # An alias may show only some of an index's documents, and the rest need the settings still.
        whole = Reader(connection, index.name, layout.window)
        if not layout.is_one_index and (others := whole.count(exists(f"{target}.recipe"))):
            warnings.warn(
                f"index {index.name!r} keeps our settings, for {others:,} documents with verdicts "
                f"that {layout.name!r} does not show; uninstall from that index to remove them all",
                SimhashWarning,
                stacklevel=2,
            )
        else:
            _put_mapping(connection, index, {"_meta": index.meta(target, None)})


def create_index(connection: Connection, name: str, mappings: Json) -> None:
    """The user's templates apply, with these mappings on top. It may be there already."""
    try:
        connection.request("PUT", path(name), {"mappings": mappings})
    except StoreError as error:
        if "creates data streams only" in str(error):
            connection.request("PUT", path("_data_stream", name))
        elif error.status == 400 and ("mapper_" in str(error) or "columnar" in str(error)):
            raise _no_room(name, error) from None
        elif "resource_already_exists" not in str(error):
            raise


def delete_if_empty(connection: Connection, index: str) -> bool:
    """For an index that a failed write of ours has made. The block keeps other writers out."""
    is_empty = False
    try:
        connection.request("PUT", path(index, "_block", "write"))
        try:
            connection.request("POST", path(index, "_refresh"))
            if not Reader(connection, index, window=0).count(all_of()):
                connection.request("DELETE", path(index))
                is_empty = True
        finally:
            if not is_empty:
                connection.request("PUT", path(index, "_settings"), {"index.blocks.write": None})
    except StoreError as error:
        if error.status not in (403, 410):
            raise
    return is_empty


def _create(connection: Connection, name: str, target: str, stored: Json) -> Layout:
    meta = {"_meta": {META_KEY: {target: stored}}}
    create_index(connection, name, stored_mapping(target, stored) | meta)
    layout = Layout.read(connection, name)
    for index in layout:
        if index.mappings.get("subobjects") is False and target in index.fields:
            raise UnsuitableIndexError(
                f"index {name!r} cannot take our fields: its template has `subobjects: false`, and "
                "this server does not flatten objects; delete the new index, and use another name"
            )
    if layout.stored_settings(target) not in (None, stored):
        raise UnsuitableIndexError(
            f"index {name!r} has just been created with other settings, by another process or by "
            "a template; run this again"
        )
    return layout


def _put_mapping(connection: Connection, index: ConcreteIndex, body: Json) -> None:
    if "subobjects" in index.mappings:
        # Unless this is repeated, Elasticsearch 8.6 accepts our object and then fails every shard.
        body = body | {"subobjects": index.mappings["subobjects"]}
    try:
        connection.request("PUT", path(index.name, "_mapping"), body)
    except StoreError as error:
        if error.status != 400:
            raise
        raise _no_room(index.name, error) from None


def _no_room(index: str, error: StoreError) -> UnsuitableIndexError:
    return UnsuitableIndexError(
        f"index {index!r} cannot take our fields: {error}; change that in the index or its "
        "template, or use another index"
    )


def _require_visible(now: Layout, mapped: list[ConcreteIndex], target: str) -> None:
    """A search on hidden fields finds nothing, so every document would pass as unique."""
    for index in filter(None, (now.indices.get(index.name) for index in mapped)):
        if not index.has_marks(target):
            raise UnsuitableIndexError(
                f"index {index.name!r} does not show the fields that were just added to it; "
                f"if your role has field-level security, grant it `{target}.*`"
            )


def _warn_of_other_aliases(
    name: str, indices: list[ConcreteIndex], target: str, stored: Json
) -> None:
    for index in indices:
        shows_some = index.aliases.get(name, {}).keys() & {"filter", "search_routing"}
        if shows_some and index.stored_settings(target) not in (None, stored):
            warnings.warn(
                f"the new settings hold for all of index {index.name!r}, of which {name!r} shows "
                "only a part; run `backfill` on that index too",
                SimhashWarning,
                stacklevel=2,
            )
