"""Mends the stories of documents that someone else has just written, updated or deleted."""

from collections.abc import Collection, Sequence
from contextlib import closing, suppress

from es_simhash.core.documents import Address
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import InputError
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import in_place, is_as_judged
from es_simhash.pipeline.pipeline import Pipeline


def mend(pipeline: Pipeline, addresses: Sequence[Address], new: Collection[str]) -> list[Verdict]:
    """Returns the verdicts that changed. `new` are the ids that were not there before.

    An update that left the text alone costs one read.
    """
    store, settings = pipeline.store, pipeline.view.settings()
    now = zip(addresses, store.get(addresses, settings.source_fields), strict=True)
    changed = {at: stored for at, stored in now if not (stored and is_as_judged(stored, settings))}
    documents, verdicts = [], list[Verdict]()
    for stored in filter(None, changed.values()):
        with suppress(InputError):  # `backfill` reports it
            documents.append(in_place(stored, settings, store.target))
    if former := [at.id for at in changed if at.id not in new]:
        pipeline.view.refresh()
    with closing(pipeline.run(documents, settings, Batching())) as batches:
        verdicts += (result.verdict for results in batches for result in results)
    if former:
        with pipeline.reconciling(settings) as reconciler:
            reconciler.reconcile_around(reconciler.reader.copies_of(former))
        verdicts += (result.verdict for result in reconciler.results.values())
    return verdicts
