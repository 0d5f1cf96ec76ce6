"""Indexes documents, judging each as it comes."""

from collections.abc import Generator, Iterable
from contextlib import closing

from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import Policy, incoming
from es_simhash.pipeline.intake import Item
from es_simhash.pipeline.pipeline import Pipeline


def ingest(
    pipeline: Pipeline,
    settings: Settings,
    items: Iterable[Item],
    on_duplicate: Policy,
    batching: Batching,
) -> Generator[Verdict, None, None]:
    """One verdict an item, each given only once the document is safely stored."""
    documents = (incoming(item, on_duplicate, pipeline.store.target) for item in items)
    with closing(pipeline.ingest(documents, settings, batching)) as batches:
        for results in batches:
            yield from (result.verdict for result in results)
