"""A sort, as the server takes it and as we apply it to merge two of its replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import Any

from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError

Sort = str | Json | Sequence[str | Json] | None


@dataclass(frozen=True)
class SortKey:
    field: str
    descending: bool
    options: Json
    kind: str | None = None
    """The field's type."""

    @property
    def clause(self) -> Json:
        return {self.field: self.options | {"order": "desc" if self.descending else "asc"}}

    def compare(self, one: Any, other: Any) -> int:
        """Negative if the first of two sort values comes first."""
        if one == other:
            return 0
        if one is None or other is None:  # a missing keyword; numbers get an extreme value
            return -1 if (one is None) == (self.options.get("missing") == "_first") else 1
        if self.kind in ("version", "icu_collation_keyword"):  # only the server knows their order
            raise UsageError(
                f"cannot sort by the {self.kind} field {self.field!r} while some hits have no "
                "verdict; run `backfill`, or sort by another field"
            )
        if self.kind == "ip":
            one, other = _ip_order(one), _ip_order(other)
        elif isinstance(one, str) != isinstance(other, str):  # "Infinity", which JSON lacks
            one, other = float(one), float(other)
        return -1 if (one < other) != self.descending else 1


def sort_keys(sort: Sort) -> list[SortKey]:
    """Reads "FIELD", "FIELD:desc", the server's own forms, or a list of these."""
    if not sort:
        return [SortKey("_score", descending=True, options={})]
    return [
        _key(name, options)
        for clause in (sort if isinstance(sort, list | tuple) else [sort])
        for name, options in _spelt_out(clause).items()
    ]


def compare_hits(keys: Sequence[SortKey], one: Json, other: Json) -> int:
    # The hits' last sort values are tie-breakers, which differ between the two replies.
    orders = map(SortKey.compare, keys, one["sort"], other["sort"])
    return next(filter(None, orders), 0)


def _ip_order(address: str) -> IPv6Address:
    return IPv6Address(address if ":" in address else f"::ffff:{address}")


def _spelt_out(clause: object) -> Mapping[str, Any]:
    if isinstance(clause, Mapping) and clause:
        return clause
    if not isinstance(clause, str):
        raise UsageError(f'cannot sort by {clause!r}; give "FIELD", "FIELD:desc" or a sort clause')
    name, _, order = clause.rpartition(":")
    return {name: order} if order in ("asc", "desc") else {clause: {}}


def _key(name: str, given: Any) -> SortKey:
    options = dict(given) if isinstance(given, Mapping) else {"order": given}
    order = str(options.pop("order", "desc" if name == "_score" else "asc")).lower()
    if order not in ("asc", "desc"):
        raise UsageError(f"the order of {name!r} is asc or desc, not {order!r}")
    options.pop("format", None)  # formatted dates would not compare as dates
    return SortKey(name, order == "desc", options)
