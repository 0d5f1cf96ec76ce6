"""Fits the dashboard to what an index holds."""

import warnings
from datetime import datetime, timedelta, timezone

from es_simhash.core.filters import all_of, between
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.core.times import instant_ms
from es_simhash.errors import (
    InputError,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.inspection.kibana.objects import ALL_TIME, Dashboard, Product
from es_simhash.inspection.shown import Show, field_names
from es_simhash.stores.protocol import Order, Store

_STILL_GROWING = timedelta(days=7)


def dashboard_for(
    store: Store,
    settings: Settings,
    time_field: str | None,
    product: Product,
    space: str | None,
    show: Show = (),
) -> Dashboard:
    time_field = settings.time_field if time_field is None else time_field or None
    period = ALL_TIME
    try:
        store.require_installed()
    except UnsuitableIndexError as error:
        warnings.warn(f"the dashboard will be empty: {error}", SimhashWarning, stacklevel=3)
    else:
        if time_field and store.count(all_of()):
            period = _period(store, time_field)
    show = field_names(show)
    return Dashboard(store.name, settings, store.target, time_field, period, product, space, show)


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
        first, last = (_moment(next(values_at(end.source, field), None)) for end in ends)
    except InputError:  # a date format of the user's own, which only the server reads
        return ALL_TIME
    is_growing = timedelta(0) <= datetime.now(timezone.utc) - last < _STILL_GROWING
    end = "now" if is_growing else f"{last.date()}T23:59:59.999Z"
    return f"{first.date()}T00:00:00.000Z", end


def _moment(value: object) -> datetime:
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=instant_ms(value))
