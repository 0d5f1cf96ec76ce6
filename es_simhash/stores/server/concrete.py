"""One index as the server describes it, and whether it is fit for our jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

from es_simhash.core.format.compatibility import mapping_state
from es_simhash.core.format.mapping import META_KEY, mark_properties
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.errors import UnsuitableIndexError

INHERITED_KEY = f"{META_KEY}_for"
"""Settings from a template, at `_meta.es_simhash_for.<name>.<target>`.

They hold only in an index that is behind the alias or data stream of that name.
"""
_VECTORS_HIDDEN_FROM = 9_035_000
_OPENSEARCH_VERSIONS_FROM = 1 << 27
_WRITE_BLOCKS = ("write", "read_only", "read_only_allow_delete")
_FOLLOWERS = ("xpack.ccr.following_index", "plugins.replication.follower.leader_index")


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

    @cached_property
    def fields(self) -> dict[str, Json]:
        """The mapping of every object, field and multi-field, by its dotted name."""
        return dict(_fields_of(self.mappings))

    def fields_of_type(self, *types: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.get("type") in types]

    def pipeline(self, kind: Literal["default", "final"]) -> str | None:
        name: str | None = self.setting(f"{kind}_pipeline")
        return None if name == "_none" else name

    @property
    def hides_vectors(self) -> bool:
        """Whether `_source` leaves out vectors unless asked, as it does from Elasticsearch 9.2."""
        created = int(self.setting("version.created") or _VECTORS_HIDDEN_FROM)
        is_default = _VECTORS_HIDDEN_FROM <= created < _OPENSEARCH_VERSIONS_FROM
        is_on = is_default or self.is_on("mapping.exclude_source_vectors")
        return is_on and bool(self.fields_of_type("dense_vector", "sparse_vector", "rank_vectors"))

    @property
    def is_read_only(self) -> bool:
        """On purpose, as old indices are. A full disk's block is a fault, and is not meant here."""
        return bool(self._read_only_kind) or self.is_on("blocks.write") or self.has_fixed_mapping

    @property
    def has_fixed_mapping(self) -> bool:
        """Elasticsearch lets the mapping of its own searchable snapshots change."""
        is_of_fixed_kind = self._read_only_kind and self.setting("store.type") != "snapshot"
        return bool(is_of_fixed_kind) or self.is_on("blocks.read_only")

    @property
    def _read_only_kind(self) -> str | None:
        """These take no writes, though no block need say so."""
        if self.setting("store.type") in ("snapshot", "remote_snapshot"):
            return "a searchable snapshot"
        if self.is_on("blocks.ultrawarm_allow_delete"):
            return "in UltraWarm storage"
        if any(self.setting(name) not in (None, "", "false") for name in _FOLLOWERS):
            return "a follower of another cluster's index"
        return None

    def stored_settings(self, target: str) -> Json | None:
        meta = self.mappings.get("_meta", {})
        inherited = meta.get(INHERITED_KEY, {})
        places = [inherited.get(name, {}) for name in (self.data_stream, *sorted(self.aliases))]
        return next((at[target] for at in (*places, meta.get(META_KEY, {})) if target in at), None)

    def meta(self, target: str, stored: Json | None) -> Json:
        """The whole `_meta` with these settings or none, since a server does not merge it."""
        meta = dict(self.mappings.get("_meta", {}))
        inherited = {
            name: others
            for name, targets in meta.pop(INHERITED_KEY, {}).items()
            if (others := _without_empty(targets | {target: None}))
        }
        own = _without_empty(meta.pop(META_KEY, {}) | {target: stored})
        return meta | _without_empty({META_KEY: own, INHERITED_KEY: inherited})

    def has_marks(self, target: str) -> bool:
        """Whether our fields are mapped. Raises if something else is mapped under their name."""
        mapped = self.fields.get(target, {})
        # Under `subobjects: false` there is no object, only fields with dotted names.
        theirs = mapped.get("properties") or {
            name.removeprefix(f"{target}."): field
            for name, field in self.mappings.get("properties", {}).items()
            if name.startswith(f"{target}.")
        }
        is_object = mapped.get("type", "object") == "object" and mapped.get("enabled", True)
        state = mapping_state(theirs) if is_object else "foreign"
        if state == "guessed":
            raise UnsuitableIndexError(
                f"index {self.name!r} got our fields before our mapping, so the server guessed "
                "their types; reindex into an index made with `es-simhash mapping`, or start "
                "afresh beside them with --target"
            )
        if state == "foreign":
            raise UnsuitableIndexError(
                f"the field {target!r} of index {self.name!r} is taken: it is mapped as something "
                "other than our fields; choose another name with --target. (Writing "
                "`index_fields` before `setup` has this effect too.)"
            )
        return state == "ours"

    def require_room(self, target: str) -> None:
        """Raise unless marks that are written here can be read back as they were."""
        mode = str(self.setting("mode")).lower()
        is_synthetic = "synthetic" in self._source_modes
        is_synthetic |= mode == "logsdb" and not self._source_modes
        if "columnar" in mode:
            cause = f"is in {mode} mode, which neither keeps `_source` nor takes our field types"
        elif is_synthetic and str(self.mappings.get("subobjects")).lower() == "false":
            cause = f"has synthetic `_source` and `subobjects: false`, which break up {target!r}"
        elif self._hides(target):
            cause = f"has `_source` disabled or filtered, so {target!r} could not be read back"
        else:
            return
        raise UnsuitableIndexError(
            f"index {self.name!r} {cause}; use an index that keeps `_source` as it is sent"
        )

    def _hides(self, target: str) -> bool:
        """Whether `_source` would lack our marks."""
        marks = mark_properties((self.stored_settings(target) or {}).get("match"))
        return self._has_no_source() or any(self.leaves_out(f"{target}.{mark}") for mark in marks)

    def leaves_out(self, field: str) -> bool:
        """Whether `_source` is filtered so that it lacks the field."""
        source, parts = self.mappings.get("_source", {}), field.split(".")
        names = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]

        def covered(patterns: list[str]) -> bool:
            return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)

        return covered(source.get("excludes", [])) or not covered(source.get("includes") or ["*"])

    def update_hazards(self) -> Iterator[str]:
        """Why rewriting a document here would fail or lose data, with the remedy."""
        source = self.mappings.get("_source", {})
        reindex = "ingest the originals into a new index"
        if self._has_no_source():
            yield f"has `_source` disabled, so its documents cannot be read or updated; {reindex}"
        if source.get("includes") or source.get("excludes"):
            yield f"filters `_source`, so an update would destroy the fields left out; {reindex}"
        if "columnar" in str(self.setting("mode")).lower():
            yield f"is in a columnar mode, which does not keep `_source`; {reindex}"
        if self.is_on("disable_sequence_numbers") or self.setting("mode") == "time_series":
            yield f"is a time series or has no sequence numbers, so it takes no updates; {reindex}"
        if kind := self._read_only_kind:
            yield f"is read-only, as it is {kind}; use a writable copy, or exclude it by --query"
        for block in _WRITE_BLOCKS:
            if self.is_on(f"blocks.{block}"):
                yield f"is read-only (index.blocks.{block}); lift that, or exclude it by --query"

    @property
    def _source_modes(self) -> set[str]:
        modes = (self.setting("mapping.source.mode"), *values_at(self.mappings, "_source.mode"))
        return {str(mode).lower() for mode in modes if mode}

    def _has_no_source(self) -> bool:
        is_off = self.mappings.get("_source", {}).get("enabled") is False
        return is_off or "disabled" in self._source_modes


def _fields_of(mapped: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    for name, field in (mapped.get("properties") or mapped.get("fields") or {}).items():
        yield prefix + name, field
        yield from _fields_of(field, f"{prefix}{name}.")


def _without_empty(values: Json) -> Json:
    return {name: value for name, value in values.items() if value}
