"""Fits the dashboard to what an index holds."""

import warnings
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from es_simhash.core.filters import all_of, between
from es_simhash.core.records import values_at
from es_simhash.core.times import instant_ms, moment_at
from es_simhash.errors import (
    InputError,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.inspection.kibana.objects import ALL_TIME, Dashboard
from es_simhash.stores.protocol import Order, Store
from es_simhash.stores.server.store import ServerStore

_STILL_GROWING = timedelta(days=7)


def fitted(dashboard: Dashboard, store: ServerStore) -> Dashboard:
    try:
        store.require_installed()
    except UnsuitableIndexError as error:
        warnings.warn(f"the dashboard will be empty: {error}", SimhashWarning, stacklevel=3)
        return dashboard
    if not store.count(all_of()):
        return dashboard
    if dashboard.source_field:  # a text field is counted by its keyword subfield
        whole = store.layout(fresh=True).value_field(dashboard.source_field, "count")
        dashboard = replace(dashboard, source_field=whole.name)
    if dashboard.time_field:
        dashboard = replace(dashboard, period=_period(store, dashboard.time_field))
    return dashboard


def _period(store: Store, field: str) -> tuple[str, str]:
    """The days that hold documents, since Kibana's own last 15 minutes would show none."""
    # Only a date field reads these bounds: a number refuses them, and as text they hold nothing.
    dated = between(field, gte="now-200y", lte="now+200y")
    try:
        has_dates = bool(store.count(dated))
    except StoreError as error:
        if error.status != 400:
            raise
        has_dates = False
    if not has_dates:
        raise UsageError(
            f"no document in {store.name!r} has a date in {field!r}; name a field that is mapped "
            "as a date with --time-field, or none with --time-field ''"
        )
    ends = (store.fetch(dated, [field], [Order(field, is_last)], 1)[0] for is_last in (False, True))
    try:
        first, last = (
            moment_at(instant_ms(next(values_at(end.source, field), None))) for end in ends
        )
    except InputError:  # a date format of the user's own, which only the server reads
        return ALL_TIME
    is_growing = timedelta(0) <= datetime.now(timezone.utc) - last < _STILL_GROWING
    end = "now" if is_growing else f"{last.date()}T23:59:59.999Z"
    return f"{first.date()}T00:00:00.000Z", end
