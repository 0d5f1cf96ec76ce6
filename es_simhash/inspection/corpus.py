"""Documents read once into temporary files, to be judged under any rule."""

import tempfile
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import IO, NamedTuple, get_args

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content, signatures_of
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.settings import Settings
from es_simhash.core.story.signatures import with_passages
from es_simhash.core.verdicts import Relation
from es_simhash.errors import SimhashWarning
from es_simhash.files.spool import Spool
from es_simhash.inspection.evidence import Member, Pair, excerpt
from es_simhash.inspection.explaining import reasons_for
from es_simhash.inspection.shown import shown_texts
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching, item_batches
from es_simhash.pipeline.intake import Item

RELATIONS: tuple[Relation | None, ...] = (None, *get_args(Relation))
MATCH = np.dtype(
    [
        ("position", np.intp),
        ("keeper", np.intp),
        ("distance", np.int8),
        ("similarity", np.float64),  # NaN for ready fingerprints, which have no sketch
        ("figures_differ", np.bool_),
        ("relation", np.int8),  # its place in `RELATIONS`
    ]
)
"""A duplicate and its keeper, by their positions in a corpus."""
_SIGNATURES_AT_ONCE = 20_000


class _Entry(NamedTuple):
    text: str
    fields: dict[str, str]


class Corpus:
    """Memory holds only the ids. Records that could not be read are counted and left out."""

    def __init__(self, settings: Settings, entries: Spool[_Entry], signatures: IO[bytes]) -> None:
        self.failed = 0
        self.no_text = 0
        self._settings = settings
        self.ids: list[str] = []
        self._entries = entries
        self._signatures = signatures
        self._dtype = signatures_of([], settings).dtype

    @classmethod
    @contextmanager
    def of(
        cls, items: Iterable[Item], settings: Settings, batching: Batching, show: Sequence[str] = ()
    ) -> Iterator["Corpus"]:
        with Spool[_Entry]() as entries, tempfile.TemporaryFile() as signatures:
            corpus = cls(settings, entries, signatures)
            corpus._read(items, batching, show)
            yield corpus

    def __len__(self) -> int:
        return len(self.ids)

    def positions_of(self, ids: Collection[str]) -> dict[str, int]:
        """Of a repeated id, the last record counts, as it would in an index."""
        return {id: position for position, id in enumerate(self.ids) if id in ids}

    def texts(self, positions: Array) -> list[str]:
        return [self._entries[at].text for at in positions]

    def signatures(self, positions: Array | slice) -> Array:
        # Mapped anew each time, so that the pages read do not pile up in our memory.
        return np.array(np.memmap(self._signatures, self._dtype, "r")[positions])

    def duplicates(self, positions: Array, settings: Settings) -> Array:
        """A `MATCH` for each duplicate that `dedup` would find among just these documents."""
        found = [np.empty(0, MATCH)]
        with Spool[str]() as set_aside:
            index = MemoryIndex(settings.rule, set_aside)
            for start in range(0, len(positions), DEFAULT_BATCH_SIZE):
                some = positions[start : start + DEFAULT_BATCH_SIZE]
                signatures = self.signatures(some)
                texts = self.texts(some) if settings.match else []
                if settings.match and not self._settings.match:
                    signatures = with_passages(signatures, texts)
                links = index.judge([self.ids[at] for at in some], signatures, texts)
                rows = [
                    (at, link.keeper.identity, *link[1:4], RELATIONS.index(link.relation))
                    for at, link in enumerate(links, start)
                    if link
                ]
                found.append(np.array(rows, MATCH))
        matches = np.concatenate(found)
        for side in ("position", "keeper"):
            matches[side] = positions[matches[side]]
        return matches

    def pair(self, match: np.void, settings: Settings) -> Pair:
        texts = [self._entries[match[side]].text for side in ("keeper", "position")]
        return Pair(*self.members(match, settings)).explained(texts, settings)

    def members(self, match: np.void, settings: Settings) -> tuple[Member, Member]:
        """The keeper and the duplicate."""
        position, keeper, distance, similarity, figures_differ, relation = match.item()
        duplicate = replace(
            self._member(position, settings), distance=distance, relation=RELATIONS[relation]
        )
        if not np.isnan(similarity):
            duplicate = replace(
                duplicate, similarity=similarity, figures_differ=bool(figures_differ)
            )
        return self._member(keeper, settings), duplicate

    def reasons(self, chosen: Array, matches: Array) -> list[tuple[str, ...]]:
        """For some of the `matches` that all the documents have under the corpus's own settings."""

        def keepers(_: Array) -> Iterator[Array]:
            positions = np.setdiff1d(np.arange(len(self)), matches["position"])
            for start in range(0, len(positions), _SIGNATURES_AT_ONCE):
                yield self.signatures(positions[start : start + _SIGNATURES_AT_ONCE])

        pairs = chosen[["keeper", "position"]].tolist()
        contents = [(self._content(keeper), self._content(at)) for keeper, at in pairs]
        return reasons_for(contents, self._settings, keepers)

    def _content(self, position: int) -> Content:
        (scope,) = self.signatures(slice(position, position + 1))["scope"].tolist()
        return Content(self._entries[position].text, scope=scope)

    def _member(self, position: int, settings: Settings) -> Member:
        text, fields = self._entries[position]
        return Member(self.ids[position], excerpt(text, settings), fields=fields)

    def _read(self, items: Iterable[Item], batching: Batching, show: Sequence[str]) -> None:
        with closing(item_batches(self._readable(items), self._settings, batching)) as batches:
            for batch, signatures in batches:
                self._signatures.write(signatures.tobytes())
                self.no_text += int((~signatures["has_fingerprint"]).sum())
                for item in batch:
                    self.ids.append(item.id)
                    fields = shown_texts(item.record.fields, show)
                    self._entries.append(_Entry(item.content.text, fields))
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
