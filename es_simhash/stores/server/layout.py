"""What stands behind an index name, and whether it is fit for our jobs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from es_simhash.core.format.mapping import META_KEY, mark_properties
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.errors import UnsuitableIndexError, UsageError
from es_simhash.stores.server.connection import Connection, path, refusal

_VECTORS_HIDDEN_FROM = 9_035_000
_VECTOR_TYPE = re.compile(r"'type': '(dense_vector|sparse_vector|rank_vectors)'")
_OPENSEARCH_VERSIONS_FROM = 1 << 27
_WRITE_BLOCKS = ("write", "read_only", "read_only_allow_delete")


@dataclass(frozen=True)
class ConcreteIndex:
    name: str
    mappings: Json
    settings: Json
    aliases: Json
    data_stream: str | None

    def setting(self, name: str) -> Any:
        return self.settings.get(f"index.{name}")

    def is_on(self, name: str) -> bool:
        return str(self.setting(name)).lower() == "true"

    def field(self, dotted: str) -> Json | None:
        """The mapping of a field, multi-fields included."""
        found: Json | None = self.mappings
        for name in dotted.split("."):
            found = found and (found.get("properties") or found.get("fields") or {}).get(name)
        return found

    @property
    def meta(self) -> Json:
        return dict(self.mappings.get("_meta", {}))

    @property
    def hides_vectors(self) -> bool:
        """Whether `_source` leaves out vectors unless asked, as it does from Elasticsearch 9.2."""
        created = int(self.setting("version.created") or _VECTORS_HIDDEN_FROM)
        is_default = _VECTORS_HIDDEN_FROM <= created < _OPENSEARCH_VERSIONS_FROM
        is_on = is_default or self.is_on("mapping.exclude_source_vectors")
        return is_on and bool(_VECTOR_TYPE.search(str(self.mappings)))

    def stored_settings(self, target: str) -> Json | None:
        stored: Json | None = self.meta.get(META_KEY, {}).get(target)
        return stored

    def has_marks(self, target: str) -> bool:
        """Whether our fields are mapped. Raises if something else is mapped under their name."""
        mapped = self.field(target)
        if mapped is None:
            return False
        theirs, ours = mapped.get("properties", {}), mark_properties()
        is_object = mapped.get("type", "object") == "object" and mapped.get("enabled", True)
        if not is_object or not all(
            name in ours and field.get("type") == ours[name]["type"]
            for name, field in theirs.items()
        ):
            if "band_0" in theirs:
                raise UnsuitableIndexError(
                    f"index {self.name!r} got our fields before our mapping, so the server guessed "
                    "their types; reindex into an index made with `es-simhash mapping`, or start "
                    "afresh beside them with --target"
                )
            raise UnsuitableIndexError(
                f"the field {target!r} of index {self.name!r} is taken: it is mapped as something "
                "other than our fields; choose another name with --target. (Writing "
                "`index_fields` before `setup` has this effect too.)"
            )
        return len(theirs) == len(ours)

    def hides(self, target: str) -> bool:
        """Whether `_source` would lack our marks."""
        source = self.mappings.get("_source", {})

        def covered(patterns: list[str], mark: str) -> bool:
            names = (target, f"{target}.{mark}")
            return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)

        return self._has_no_source() or any(
            covered(source.get("excludes", []), mark)
            or not covered(source.get("includes") or ["*"], mark)
            for mark in mark_properties()
        )

    def update_hazards(self) -> Iterator[str]:
        """Why rewriting a document here would fail or lose data, with the remedy."""
        source = self.mappings.get("_source", {})
        reindex = "ingest the originals into a new index"
        if self._has_no_source():
            yield f"has `_source` disabled, so its documents cannot be read or updated; {reindex}"
        if source.get("includes") or source.get("excludes"):
            yield f"filters `_source`, so an update would destroy the fields left out; {reindex}"
        if self.is_on("disable_sequence_numbers") or self.setting("mode") == "time_series":
            yield f"is a time series or has no sequence numbers, so it takes no updates; {reindex}"
        for block in _WRITE_BLOCKS:
            if self.is_on(f"blocks.{block}"):
                yield f"is read-only (index.blocks.{block}); lift that, or exclude it by --query"

    def _has_no_source(self) -> bool:
        modes = (self.setting("mapping.source.mode"), *values_at(self.mappings, "_source.mode"))
        is_off = self.mappings.get("_source", {}).get("enabled") is False
        return is_off or "disabled" in (str(mode).lower() for mode in modes)


@dataclass(frozen=True)
class Layout:
    name: str
    indices: dict[str, ConcreteIndex]
    """Empty if nothing has that name."""

    @classmethod
    def read(cls, connection: Connection, name: str) -> "Layout":
        try:
            reply = connection.request("GET", path(name), flat_settings="true")
        except UnsuitableIndexError:
            reply = {}
        if not all(isinstance(about, dict) and "mappings" in about for about in reply.values()):
            raise refusal(200, reply, f"GET {path(name)}")
        indices = {
            index: ConcreteIndex(
                index,
                about["mappings"],
                about["settings"],
                about["aliases"],
                about.get("data_stream"),
            )
            for index, about in sorted(reply.items())
        }
        return cls(name, indices)

    def __iter__(self) -> Iterator[ConcreteIndex]:
        return iter(self.indices.values())

    @property
    def is_one_index(self) -> bool:
        """Whether the name is an index's own, so that nothing can roll over behind it."""
        return self.name in self.indices

    @property
    def uuids(self) -> dict[str, str | None]:
        """These tell an index from an earlier one of the same name."""
        return {index.name: index.setting("uuid") for index in self}

    @property
    def is_data_stream(self) -> bool:
        return any(index.data_stream for index in self)

    @property
    def alias_routing(self) -> str | None:
        routings = (index.aliases.get(self.name, {}).get("index_routing") for index in self)
        return next(filter(None, routings), None)

    @cached_property
    def window(self) -> int:
        """The most hits that one reply may hold."""
        return self._limit("max_result_window", 10_000)

    @cached_property
    def most_terms(self) -> int:
        """The most values that one `terms` query may hold."""
        return self._limit("max_terms_count", 65_536)

    def require_exists(self) -> None:
        if not self.indices:
            raise UnsuitableIndexError(
                f"there is no index {self.name!r}; check --index, or create it with `ingest`"
            )

    def stored_settings(self, target: str) -> Json | None:
        """Those of the newest index that has any. The others get them at the next install."""
        holders = [index for index in self if index.stored_settings(target)]
        newest = max(
            holders, key=lambda index: int(index.setting("creation_date") or 0), default=None
        )
        return newest.stored_settings(target) if newest else None

    def sort_field(self, field: str) -> tuple[str, str]:
        """The field to sort by in place of this one, and its type."""
        for index in self:
            mapped = index.field(field)
            if mapped and mapped.get("type", "object") not in ("text", "object", "nested"):
                return field, "keyword" if mapped["type"] == "alias" else mapped["type"]
            for name, subfield in (mapped or {}).get("fields", {}).items():
                if subfield["type"] == "keyword":
                    return f"{field}.{name}", "keyword"
        raise UsageError(f"cannot order by {field!r}; name a mapped date, number or keyword field")

    def _limit(self, setting: str, default: int) -> int:
        return min([default, *(int(index.setting(setting) or default) for index in self)])
