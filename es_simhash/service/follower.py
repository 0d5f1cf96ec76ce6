"""`serve --follow`: `backfill --follow` in a thread, begun again whatever stops it."""

import threading
import time
from functools import partial

from es_simhash.errors import SimhashError
from es_simhash.index import Index
from es_simhash.service import metrics
from es_simhash.service.logs import log

_PAUSE_SECONDS = 5


def follow(index: Index, interval: float, stop: threading.Event) -> None:
    caught_up_at, last_cause = time.monotonic(), ""

    def note_phase(phase: str) -> None:
        nonlocal caught_up_at
        if phase == "waiting":
            caught_up_at = time.monotonic()

    metrics.LAG.labels(index.name).set_function(lambda: time.monotonic() - caught_up_at)
    while not stop.is_set():
        try:
            index.backfill(
                follow=interval,
                stop=stop,
                on_verdict=partial(metrics.count, index.name),
                on_phase=note_phase,
                on_note=partial(log.info, "%s"),
            )
        except Exception as error:
            metrics.ERRORS.labels("follower", 500).inc()
            if not isinstance(error, SimhashError):
                log.exception("the follower of %s has a fault", index.name)
            elif last_cause != (last_cause := str(error)):
                log.warning("the follower of %s waits: %s", index.name, error)
            stop.wait(_PAUSE_SECONDS)
