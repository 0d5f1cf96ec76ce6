"""What the HTML report shows, gathered from an index or from plain documents."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.filters import Select, all_of
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.errors import UsageError
from es_simhash.files import atomic_output
from es_simhash.inspection.corpus import Corpus, least_similar
from es_simhash.inspection.evidence import Group, Member, Pair, stored_keepers
from es_simhash.inspection.groups import Groups
from es_simhash.inspection.status import with_other_figures, without_text
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, take_in
from es_simhash.stores.protocol import Order, Store

DEFAULT_GROUPS, DEFAULT_PAIRS = 25, 100
_MOST_SHOWN = 1000
_MEMBERS = 10
_DISTANCE_VALUES, _SIMILARITY_VALUES = 65, 10_001
"""How many there can be, similarities being stored to four decimals."""


@dataclass(frozen=True)
class Report:
    """The totals and histograms cover every document; the groups and pairs are the extremes."""

    title: str
    settings: Settings
    documents: int
    duplicates: int
    groups: int
    figures_differ: int
    no_text: int
    distances: dict[int, int]
    similarities: dict[float, int]
    """Like `distances`: how many duplicates have each value."""
    largest_groups: tuple[Group, ...]
    weakest_pairs: tuple[Pair, ...]
    pending: int = 0
    """Documents of an index that have no verdict yet."""
    failed: int = 0
    """Records that could not be read. They are not among the documents."""

    def html(self) -> str:
        """One page that needs no other file and no network."""
        from es_simhash.inspection.page import render

        return render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_output(os.fspath(path)) as file:
            file.write(self.html().encode())


def report_on_store(store: Store, settings: Settings, groups: int, pairs: int) -> Report:
    """The store does the counting, and only the documents shown are read."""
    _check_amounts(groups, pairs)
    select, listing = Select(store.target, settings), Groups(store, settings)
    group_count, largest = listing.ranked(groups)
    order = [Order(select.field("similarity")), Order(select.field("distance"), descending=True)]
    weakest = store.fetch(select.duplicates, settings.content_fields, order, pairs)
    keepers = stored_keepers(store, settings, weakest)
    return Report(
        title=store.name,
        settings=settings,
        documents=store.count(all_of()),
        duplicates=store.count(select.duplicates),
        groups=group_count,
        figures_differ=store.count(with_other_figures(select)),
        no_text=store.count(without_text(select)),
        pending=store.count(select.pending),
        distances=store.tally(select.duplicates, "distance", _DISTANCE_VALUES),
        similarities=store.tally(select.duplicates, "similarity", _SIMILARITY_VALUES),
        largest_groups=tuple(listing.described(largest, _MEMBERS)),
        weakest_pairs=tuple(
            Pair(keeper, Member.from_stored(stored, settings))
            for keeper, stored in zip(keepers, weakest, strict=True)
            if keeper
        ),
    )


def report(
    documents: Documents,
    *,
    title: str = "Documents",
    groups: int = DEFAULT_GROUPS,
    pairs: int = DEFAULT_PAIRS,
    workers: int = 1,
    id_field: str = DEFAULT_ID_FIELD,
    **settings: Any,
) -> Report:
    """What `dedup` finds, to `.save("report.html")`. `settings` are those that `Index` takes."""
    _check_amounts(groups, pairs)
    resolved = resolve(chosen_settings(**settings))
    items = take_in(documents, resolved, id_field)
    with Corpus.of(items, resolved, Batching(workers=workers)) as corpus:
        matches = corpus.duplicates(np.arange(len(corpus)), resolved)
        copies = Counter(matches["keeper"].tolist())
        similarities = matches["similarity"]
        return Report(
            title=title,
            settings=resolved,
            documents=len(corpus),
            duplicates=len(matches),
            groups=len(copies),
            figures_differ=int(matches["figures_differ"].sum()),
            no_text=corpus.no_text,
            failed=corpus.failed,
            distances=dict(Counter(matches["distance"].tolist())),
            similarities=dict(Counter(similarities[~np.isnan(similarities)].tolist())),
            largest_groups=tuple(
                _group(corpus, matches[matches["keeper"] == keeper])
                for keeper, _ in copies.most_common(groups)
            ),
            weakest_pairs=tuple(map(corpus.pair, least_similar(matches, pairs))),
        )


def _group(corpus: Corpus, matches: Array) -> Group:
    farthest = np.lexsort((matches["similarity"], -matches["distance"]))[:_MEMBERS]
    pairs = [corpus.pair(match) for match in matches[farthest]]
    keeper = pairs[0].keeper.brief()
    return Group(keeper.id, len(matches) + 1, keeper, tuple(p.duplicate.brief() for p in pairs))


def _check_amounts(groups: int, pairs: int) -> None:
    if not (1 <= groups <= _MOST_SHOWN and 1 <= pairs <= _MOST_SHOWN):
        raise UsageError(
            f"a page shows 1 to {_MOST_SHOWN:,} groups and pairs, not {groups} and {pairs}; "
            "the `groups` command lists them all"
        )
