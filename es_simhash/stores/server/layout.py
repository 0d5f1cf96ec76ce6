"""What stands behind an index name."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from es_simhash.core.jsontext import Json
from es_simhash.core.page.fields import ValueField, value_field
from es_simhash.errors import StoreError, UnsuitableIndexError, UsageError
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.connection import Connection, path, refusal
from es_simhash.stores.server.patterns import is_pattern

_REMOTE = re.compile(r"(^|,)[^<,:]+:(?!:)")
"""`cluster:index`, but neither date math nor a selector such as `::data`."""
_METADATA = {"_index": {"type": "keyword"}}


@dataclass(frozen=True)
class Layout:
    name: str
    indices: dict[str, ConcreteIndex]
    """Empty if nothing has that name."""
    read_at: float = field(default_factory=time.monotonic, compare=False)

    @classmethod
    def read(cls, connection: Connection, name: str) -> "Layout":
        try:
            reply = connection.request("GET", path(name), flat_settings="true")
        except UnsuitableIndexError:
            reply = {}
        except StoreError as error:
            if error.status != 400 or not _REMOTE.search(name):
                raise
            reply = {}
        if not reply and _REMOTE.search(name):
            raise UnsuitableIndexError(
                f"{name!r} names an index on another cluster, whose mapping cannot be read from "
                "this one; give that cluster's --url, and the index's name without the prefix"
            )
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
            # A list's searches pass over a closed member, so it has to count as missing.
            if not (is_pattern(name) and about["settings"].get("index.verified_before_close"))
        }
        return cls(name, indices)

    def __iter__(self) -> Iterator[ConcreteIndex]:
        return iter(self.indices.values())

    @property
    def is_one_index(self) -> bool:
        """Whether the name is an index's own, so that nothing can roll over behind it."""
        return self.name in self.indices

    @property
    def is_pattern(self) -> bool:
        return is_pattern(self.name)

    @cached_property
    def names(self) -> set[str]:
        """Of the indices, and of the aliases and data streams that they are behind."""
        return {name for i in self for name in (i.name, i.data_stream, *i.aliases) if name}

    @property
    def newest(self) -> ConcreteIndex:
        return max(self, key=_birth)

    @property
    def newest_writable(self) -> ConcreteIndex | None:
        return max((index for index in self if not index.is_read_only), key=_birth, default=None)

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
    def inner_window(self) -> int:
        """The most hits that an aggregation may list."""
        return self._limit("max_inner_result_window", 100)

    @cached_property
    def most_highlighted(self) -> int:
        """The most characters of a field that are highlighted."""
        return self._limit("highlight.max_analyzed_offset", 1_000_000)

    @cached_property
    def most_terms(self) -> int:
        """The most values that one `terms` query may hold."""
        return self._limit("max_terms_count", 65_536)

    def write_index(self, name: str) -> ConcreteIndex | None:
        """Where a document sent to this index, alias or data stream goes, if to one of these."""

        def takes_it(index: ConcreteIndex) -> bool:
            by_alias = name in index.aliases and index.aliases[name].get("is_write_index", True)
            return by_alias or name in (index.name, index.data_stream)

        return max(filter(takes_it, self), key=_birth, default=None)

    def require_exists(self) -> None:
        if not self.indices:
            raise UnsuitableIndexError(
                f"there is no index {self.name!r}; check --index, or create it with `ingest`"
            )

    def stored_settings(self, target: str) -> Json | None:
        """Those of the newest index that has any. The others get them at the next install."""
        holders = [index for index in self if index.stored_settings(target)]
        return max(holders, key=_birth).stored_settings(target) if holders else None

    def value_field(self, name: str, use: str = "order by") -> ValueField:
        """The field that holds whole values of this one, in every index that maps it."""
        found: dict[str, ValueField | None] = {}
        for index in self:
            fields = index.fields | index.mappings.get("runtime", {}) | _METADATA
            if (one := value_field(fields, name)) or name in fields:
                found[index.name] = one
        usable = next(filter(None, found.values()), None)
        if not usable:
            raise UsageError(f"cannot {use} {name!r}; name a mapped keyword, date or number field")
        for index_name, one in found.items():
            if not one or (one.name, one.nested) != (usable.name, usable.nested):
                raise UsageError(
                    f"cannot {use} {name!r}, because index {index_name!r} maps it unlike the "
                    "others; map it alike in all, or leave that index out of --index"
                )
        return usable

    def _limit(self, setting: str, default: int) -> int:
        return min([default, *(int(index.setting(setting) or default) for index in self)])


def _birth(index: ConcreteIndex) -> tuple[int, str]:
    """Serverless hides the creation date, but rollover gives names that sort."""
    return int(index.setting("creation_date") or 0), index.name
