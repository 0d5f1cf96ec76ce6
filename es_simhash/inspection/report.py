"""What the HTML report shows, gathered from an index or from plain documents."""

import os
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, term, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.errors import UsageError
from es_simhash.files import atomic_output
from es_simhash.inspection.corpus import RELATIONS, Corpus, least_similar
from es_simhash.inspection.evidence import Group, Member, Pair, stored_content, whole_keepers
from es_simhash.inspection.explaining import reasons_for
from es_simhash.inspection.findings import ReportData
from es_simhash.inspection.groups import Groups
from es_simhash.inspection.page import report_page
from es_simhash.inspection.shown import Show, field_names, warn_of_absent
from es_simhash.inspection.status import relations_in, with_other_figures, without_text
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, take_in
from es_simhash.pipeline.stories import stored_holders
from es_simhash.stores.protocol import Order, Store

DEFAULT_GROUPS, DEFAULT_PAIRS = 25, 100
_MOST_SHOWN = 1000
_MEMBERS, _OF_A_KIND = 50, 25
_BY_AN_EDITOR = ("an editor put them in one story",)
_DISTANCE_VALUES, _SIMILARITY_VALUES = 65, 10_001
"""How many there can be, similarities being stored to four decimals."""


class Report(ReportData):
    """The duplicates of an index or of plain documents, to look at as a page."""

    def html(self) -> str:
        """One page that needs no other file and no network."""
        return report_page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_output(os.fspath(path)) as file:
            file.write(self.html().encode())


def overview(store: Store, settings: Settings, groups: int, show: Show, members: int) -> Report:
    """A report without pairs. The store does the counting."""
    select, listing = Select(store.target, settings), Groups(store, settings, field_names(show))
    group_count, largest = listing.ranked(groups)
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
        largest_groups=tuple(listing.described(largest, members)),
        weakest_pairs=(),
        relations=relations_in(store, select),
    )


def report_on_store(
    store: Store, settings: Settings, groups: int, pairs: int, show: Show = ()
) -> Report:
    """Only the documents shown are read."""
    _check_amounts(groups, pairs)
    show, select = field_names(show), Select(store.target, settings)
    found = overview(store, settings, groups, show, _MEMBERS)
    order = [Order(select.field("similarity")), Order(select.field("distance"), descending=True)]

    def duplicates(where: Json | None, limit: int | None) -> list[Stored]:
        fields = (*settings.source_fields, *show)
        return store.fetch(all_of(select.duplicates, where), fields, order, limit)

    weakest = duplicates(None, pairs)
    others = duplicates(with_ids(m.id for g in found.largest_groups for m in g.duplicates), None)
    kinds = [term(select.field("relation"), relation) for relation in found.relations]
    for kind in (*kinds, with_other_figures(select)):
        others += duplicates(kind, min(pairs, _OF_A_KIND))
    shown = {stored.address for stored in weakest}
    others = list({one.address: one for one in others if one.address not in shown}.values())
    found = replace(
        found,
        weakest_pairs=_stored_pairs(store, settings, weakest, show),
        other_pairs=_stored_pairs(store, settings, others, show),
    )
    return _checked(found, show)


def report(
    documents: Documents,
    *,
    title: str = "Documents",
    groups: int = DEFAULT_GROUPS,
    pairs: int = DEFAULT_PAIRS,
    workers: int = 1,
    id_field: str = DEFAULT_ID_FIELD,
    show: Show = (),
    **settings: Any,
) -> Report:
    """What `dedup` finds, to `.save("report.html")`. `settings` are those that `Index` takes.

    The fields in `show`, such as a title and a date, appear beside each document.
    """
    _check_amounts(groups, pairs)
    show = field_names(show)
    resolved = resolve(chosen_settings(**settings))
    if resolved.prefer:
        raise UsageError(
            "prefer is for an index; here, sort the input so that the best comes first"
        )
    items = take_in(documents, resolved, id_field)
    with Corpus.of(items, resolved, Batching(workers=workers), show) as corpus:
        matches = corpus.duplicates(np.arange(len(corpus)), resolved)
        copies = Counter(matches["keeper"].tolist())
        similarities = matches["similarity"]
        weakest, largest = least_similar(matches, pairs), copies.most_common(groups)
        listed = [_farthest(matches[matches["keeper"] == keeper]) for keeper, _ in largest]
        others = np.concatenate([*listed, *_of_each_kind(matches, min(pairs, _OF_A_KIND))])
        is_other = np.isin(
            matches["position"], np.setdiff1d(others["position"], weakest["position"])
        )
        relations = Counter(RELATIONS[code] for code in matches["relation"].tolist())
        found = Report(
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
                _group(corpus, count + 1, some, resolved)
                for (_, count), some in zip(largest, listed, strict=True)
            ),
            weakest_pairs=_corpus_pairs(corpus, weakest, matches, resolved),
            other_pairs=_corpus_pairs(corpus, matches[is_other], matches, resolved),
            relations={relation: count for relation, count in relations.items() if relation},
        )
    return _checked(found, show)


def _stored_pairs(
    store: Store, settings: Settings, duplicates: list[Stored], show: tuple[str, ...]
) -> tuple[Pair, ...]:
    keepers = whole_keepers(store, settings, duplicates)
    pairs = [(keeper, stored) for keeper, stored in zip(keepers, duplicates, strict=True) if keeper]
    contents = [(stored_content(a, settings), stored_content(b, settings)) for a, b in pairs]
    reasons = reasons_for(
        contents,
        settings,
        lambda signatures: [stored_holders(store, settings, settings.rule, signatures).signatures],
    )
    return tuple(
        Pair(
            Member.from_stored(a, settings, show),
            Member.from_stored(b, settings, show),
            _BY_AN_EDITOR if b.marks.is_merged else why,
        ).explained([content.text for content in both], settings)
        for (a, b), both, why in zip(pairs, contents, reasons, strict=True)
    )


def _checked(found: Report, show: tuple[str, ...]) -> Report:
    members = [member for pair in found.weakest_pairs for member in (pair.keeper, pair.duplicate)]
    warn_of_absent(show, (member.fields for member in members))
    return found


def _farthest(matches: Array) -> Array:
    return matches[np.lexsort((matches["similarity"], -matches["distance"]))[:_MEMBERS]]


def _group(corpus: Corpus, size: int, listed: Array, settings: Settings) -> Group:
    pairs = [corpus.members(match, settings) for match in listed]
    keeper = pairs[0][0].brief()
    return Group(keeper.id, size, keeper, tuple(member.brief() for _, member in pairs))


def _of_each_kind(matches: Array, count: int) -> list[Array]:
    kinds = [matches["relation"] == code for code in range(1, len(RELATIONS))]
    return [least_similar(matches[kind], count) for kind in (*kinds, matches["figures_differ"])]


def _corpus_pairs(
    corpus: Corpus, chosen: Array, matches: Array, settings: Settings
) -> tuple[Pair, ...]:
    return tuple(
        replace(corpus.pair(match, settings), reasons=reasons)
        for match, reasons in zip(chosen, corpus.reasons(chosen, matches), strict=True)
    )


def _check_amounts(groups: int, pairs: int) -> None:
    if not (1 <= groups <= _MOST_SHOWN and 1 <= pairs <= _MOST_SHOWN):
        raise UsageError(
            f"a page shows 1 to {_MOST_SHOWN:,} groups and pairs, not {groups} and {pairs}; "
            "the `groups` command lists them all"
        )
