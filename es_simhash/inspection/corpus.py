"""Documents read once into temporary files, to be judged under any rule."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import SIGNATURE
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning
from es_simhash.files.spool import Spool
from es_simhash.inspection.evidence import Member, Pair, excerpt
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching, item_batches
from es_simhash.pipeline.intake import Item

MATCH = np.dtype(
    [
        ("position", np.intp),
        ("keeper", np.intp),
        ("distance", np.int8),
        ("similarity", np.float64),  # NaN for ready fingerprints, which have no sketch
        ("figures_differ", np.bool_),
    ]
)
"""A duplicate and its keeper, by their positions in a corpus."""


class Corpus:
    """Memory holds only the ids. Records that could not be read are counted and left out."""

    def __init__(self, texts: Spool[str], signatures: IO[bytes]) -> None:
        self.failed = 0
        self.no_text = 0
        self._ids: list[str] = []
        self._texts = texts
        self._signatures = signatures

    @classmethod
    @contextmanager
    def of(
        cls, items: Iterable[Item], settings: Settings, batching: Batching
    ) -> Iterator["Corpus"]:
        with Spool[str]() as texts, tempfile.TemporaryFile() as signatures:
            corpus = cls(texts, signatures)
            corpus._read(items, settings, batching)
            yield corpus

    def __len__(self) -> int:
        return len(self._ids)

    def signatures(self, positions: Array | slice) -> Array:
        # Mapped anew each time, so that the pages read do not pile up in our memory.
        return np.array(np.memmap(self._signatures, SIGNATURE, "r")[positions])

    def duplicates(self, positions: Array, settings: Settings) -> Array:
        """A `MATCH` for each duplicate that `dedup` would find among just these documents."""
        index, found = MemoryIndex(settings.rule), [np.empty(0, MATCH)]
        for start in range(0, len(positions), DEFAULT_BATCH_SIZE):
            some = positions[start : start + DEFAULT_BATCH_SIZE]
            links = index.judge([self._ids[at] for at in some], self.signatures(some))
            rows = [(at, r.keeper.identity, *r[1:4]) for at, r in enumerate(links, start) if r]
            found.append(np.array(rows, MATCH))
        matches = np.concatenate(found)
        for side in ("position", "keeper"):
            matches[side] = positions[matches[side]]
        return matches

    def pair(self, match: np.void) -> Pair:
        position, keeper, distance, similarity, figures_differ = match.item()
        likeness = (None, None) if np.isnan(similarity) else (similarity, figures_differ)
        return Pair(
            Member(self._ids[keeper], self._texts[keeper]),
            Member(self._ids[position], self._texts[position], distance, *likeness),
        )

    def _read(self, items: Iterable[Item], settings: Settings, batching: Batching) -> None:
        with closing(item_batches(self._readable(items), settings, batching)) as batches:
            for batch, signatures in batches:
                self._signatures.write(signatures.tobytes())
                self.no_text += int((~signatures["has_fingerprint"]).sum())
                for item in batch:
                    self._ids.append(item.id)
                    self._texts.append(excerpt(item.content.text))
        self._signatures.flush()

    def _readable(self, items: Iterable[Item]) -> Iterator[Item]:
        first_error = None
        for item in items:
            if item.error:
                self.failed += 1
                first_error = first_error or item.failure().error
            else:
                yield item
        if self.failed:
            message = f"left out as unreadable: {self.failed:,}, first {first_error}"
            warnings.warn(message, SimhashWarning, stacklevel=2)


def least_similar(matches: Array, count: int) -> Array:
    """Lowest similarity first. Where that is equal or unknown, the farthest."""
    return matches[np.lexsort((-matches["distance"], matches["similarity"]))[:count]]
