"""Reads whole documents, whose sizes no store tells beforehand, without holding many at once."""

from collections.abc import Iterable, Iterator, Sequence

from es_simhash.core.documents import Address, Stored
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.stores.protocol import Store

_CHARACTERS_A_READ = 8_000_000
_DOCUMENTS_A_READ = 32
"""However small the last ones were, the next may be large."""


def reread(store: Store, addresses: Sequence[Address]) -> Iterator[Stored | None]:
    """Like `store.get`, but a few at a time: the larger the last ones were, the fewer."""
    start, step = 0, 2
    while start < len(addresses):
        documents = store.get(addresses[start : start + step])
        start += step
        largest = max((weight(stored.source) for stored in documents if stored), default=0)
        step = max(1, min(4 * step, _DOCUMENTS_A_READ, _CHARACTERS_A_READ // (largest + 1)))
        documents.reverse()
        while documents:  # let go of each, or they would all be held during the next read
            yield documents.pop()


def in_batches(documents: Iterable[Stored | None]) -> Iterator[list[Stored]]:
    """Those that exist, in batches of bounded size."""
    return batched(filter(None, documents), DEFAULT_BATCH_SIZE, lambda one: weight(one.source))
