"""Mends the stories of documents that someone else has just updated, replaced or deleted."""

from collections.abc import Sequence
from contextlib import suppress

from es_simhash.core.documents import Address
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import InputError
from es_simhash.pipeline.documents import in_place, is_as_judged
from es_simhash.pipeline.pipeline import Pipeline


def mend(pipeline: Pipeline, addresses: Sequence[Address]) -> list[Verdict]:
    """Returns the verdicts that changed. An update that left the text alone costs one read."""
    store, settings = pipeline.store, pipeline.view.settings()
    now = zip(addresses, store.get(addresses, settings.source_fields), strict=True)
    changed = {at: stored for at, stored in now if not (stored and is_as_judged(stored, settings))}
    if not changed:
        return []
    edited = []
    for stored in filter(None, changed.values()):
        with suppress(InputError):  # `backfill` reports it
            edited.append(in_place(stored, settings, store.target))
    with pipeline.reconciling(settings) as reconciler:
        pipeline.view.refresh()
        reconciler.judge(edited)
        reconciler.reconcile_around(reconciler.reader.copies_of(at.id for at in changed))
    return [result.verdict for result in reconciler.results.values()]
