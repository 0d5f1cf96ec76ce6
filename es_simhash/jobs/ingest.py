"""Indexes documents, judging each as it comes."""

from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Future
from contextlib import closing

from es_simhash.core.documents import Document
from es_simhash.core.records import Record
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import Arrivals, Policy, incoming
from es_simhash.pipeline.foreign import as_mapping
from es_simhash.pipeline.intake import Item, take_one
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.recent import Recent


def add(
    pipeline: Pipeline,
    given: object,
    on_duplicate: Policy,
    remove: Remove,
    id_field: str,
    waits: bool,
) -> Future[Verdict]:
    """Queue one document. Unless the caller `waits` for it anyway, this never blocks."""
    arrivals = Arrivals(pipeline.store, on_duplicate, remove)
    if arrivals.need_an_index:
        fields = given.fields if isinstance(given, Record) else as_mapping(given)
        arrivals.require_index(fields.get("_index") if isinstance(fields, Mapping) else None)

    def document(settings: Settings) -> Document:
        return arrivals.document(take_one(given, settings, id_field))

    return pipeline.submit(document, waits)


def verdict(pipeline: Pipeline, settings: Settings, given: object, id_field: str) -> Verdict:
    document = incoming(take_one(given, settings, id_field), "tag", pipeline.store.target)
    with closing(pipeline.run([document], settings, Batching(), Recent(settings))) as batches:
        return next(batches)[0].verdict


def ingest(
    pipeline: Pipeline,
    settings: Settings,
    items: Iterable[Item],
    on_duplicate: Policy,
    remove: Remove,
    batching: Batching,
) -> Generator[Verdict, None, None]:
    """One verdict an item, each given only once the document is safely stored."""
    documents = map(Arrivals(pipeline.store, on_duplicate, remove).document, items)
    with closing(pipeline.ingest(documents, settings, batching)) as batches:
        for results in batches:
            yield from (result.verdict for result in results)
