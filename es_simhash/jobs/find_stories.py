"""Looks up texts under the story rule: the keepers that match, and all of their duplicates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from es_simhash.core.arrays import Array, distinct, mix64
from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.entries import Entries, Entry, Link
from es_simhash.core.matching.matches import Match
from es_simhash.core.matching.rule import Rule, evidence
from es_simhash.core.settings import Settings
from es_simhash.core.story.table import PassageTable
from es_simhash.core.story.unjudged import unjudged_links
from es_simhash.pipeline.stories import stored_holders, story_matcher
from es_simhash.stores.protocol import Store

_QUERIES_AT_ONCE = 500


def story_matches(
    store: Store,
    settings: Settings,
    rule: Rule,
    signatures: Array,
    texts: Sequence[str],
    where: Json,
) -> list[list[Match]]:
    """For each text, the members of its stories that meet `where`, which a keeper need not."""
    select, matches = Select(store.target, settings), []
    for start in range(0, len(texts), _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        links = _links(store, settings, rule, signatures[some], texts[some])
        members = defaultdict(list)
        groups = sorted({link.keeper.group for found in links for link in found})
        if groups or where != all_of():  # a filter that cannot be read is an error in any case
            for stored in store.fetch(
                all_of(select.in_groups(groups), select.judged_or_indexed, where), []
            ):
                members[stored.marks.group].append(stored)
        for at, found in enumerate(links, start):
            its_groups = dict.fromkeys(link.keeper.group for link in found)
            stories = [stored for group in its_groups for stored in members[group]]
            matches.append(_matches(rule, signatures[at : at + 1], found, stories))
    return matches


def _links(
    store: Store, settings: Settings, rule: Rule, signatures: Array, texts: Sequence[str]
) -> list[list[Link]]:
    holders = stored_holders(store, settings, rule, signatures)
    queries, unjudged = list(range(len(texts))), unjudged_links(rule, signatures, holders)
    if (rule.same_scope, rule.within_ms) != (settings.rule.same_scope, settings.rule.within_ms):
        queries, signatures = _in_every_part(settings.rule, signatures, holders)
    batch = Entries([Entry("", number) for number in range(len(queries))], signatures)
    its_texts = [texts[query] for query in queries]
    links = [unjudged.get(query, []) for query in range(len(texts))]
    found = story_matcher(store, settings, rule, batch, its_texts, holders).candidates()
    for query, candidates in zip(queries, found, strict=True):
        links[query] += [candidate.link for candidate in candidates if candidate.is_match]
    return links


def _in_every_part(rule: Rule, signatures: Array, holders: Entries) -> tuple[list[int], Array]:
    """Each query once for each scope and span of time in which it has a candidate.

    A bare text has neither, and a story that many of them have would otherwise pass for common
    text. The `holders` get their part in the place of their scope.
    """
    table = PassageTable(replace(rule, within_ms=None))
    scopes, times = holders.signatures["scope"].copy(), holders.signatures["time"]
    holders.signatures["scope"] = 0
    table.add(Entries([Entry("", row) for row in range(len(scopes))], holders.signatures))
    # A duplicate that stands for its wording has to be in the part of its keeper.
    keepers = {m.group: row for row, m in enumerate(holders.members) if not m.relation}
    rows = [keepers.get(member.group, row) for row, member in enumerate(holders.members)]
    parts = (scopes ^ mix64(times // max(rule.within_ms or 1, 1)))[rows]
    holders.signatures["scope"] = parts

    found = (table.matching(signatures[at : at + 1]).members for at in range(len(signatures)))
    its_parts = [distinct(parts[[member.identity for member in members]]) for members in found]
    queries = np.repeat(np.arange(len(signatures)), list(map(len, its_parts)))
    signatures = signatures[queries]
    signatures["scope"] = np.concatenate(its_parts)
    return queries.tolist(), signatures


def _matches(rule: Rule, query: Array, links: list[Link], members: list[Stored]) -> list[Match]:
    theirs = read_signatures([stored.marks for stored in members])
    queries = np.repeat(query, len(members))
    relations = {link.keeper.identity: link.relation for link in links}
    columns = zip(members, evidence(queries, theirs), rule.holds(queries, theirs), strict=True)
    return [
        Match(id, index, *likeness, routing, relation=relations.get(stored.address))
        for stored, likeness, is_allowed in columns
        for id, index, routing in [stored.address]
        if is_allowed
    ]
