"""The story rule over many documents, against a plain reading of its definition."""

from collections import Counter, defaultdict
from functools import cache, partial

import numpy as np
import pytest

from es_simhash import Index, UsageError, dedup
from es_simhash.core.content import read_content, signatures_of
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.settings import chosen_settings, resolve
from es_simhash.core.story import matcher
from es_simhash.core.story.holders import Holders
from es_simhash.core.story.model import THRESHOLD, released_model
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.reasons import explain
from tests.story.articles import FERRY, FERRY_UPDATE, feed
from tests.texts import repost, story

LIMITS = [{}, {"scope": "site", "time_field": "day", "within": "2d"}, {"same_figures": True}]


def one_at_a_time(records, **limits):
    """docs/matching.md in plain loops: each record against all that came before it."""
    settings = resolve(chosen_settings(match="story", **limits))
    signatures = signatures_of([read_content(record, settings) for record in records], settings)
    model, within = released_model(), settings.rule.within_ms or 0
    held, wordings, verdicts = defaultdict(list), defaultdict(list), []
    for row, own in enumerate(signatures):

        def counts(other, own=own):
            theirs = signatures[other]
            return theirs["scope"] == own["scope"] and abs(theirs["time"] - own["time"]) <= within

        def is_allowed(other, own=own):
            return not settings.same_figures or signatures[other]["figures"] == own["figures"]

        keys = {bin: key for bin, key in enumerate(own["passages"].tolist()) if key}
        postings = {bin: list(filter(counts, held[key])) for bin, key in keys.items()}
        twins = [
            (holder != keeper, keeper, relation)
            for holder, keeper, relation in wordings[own["wording"]]
            if counts(holder) and counts(keeper) and is_allowed(keeper)
        ]
        weights = Counter()
        for rows in postings.values():
            weights.update({other: 840 // len(rows) for other in rows if len(rows) < 8})
        open_keys = sum(len(rows) < 8 for rows in postings.values())
        enough = max(min(1680, 105 * max(open_keys, 1)), max(weights.values(), default=0) // 2)
        matches = []
        for other in sorted(weights, key=lambda other: (-weights[other], other))[:3]:
            if weights[other] >= enough and is_allowed(other) and not twins:
                texts = records[other]["text"], records[row]["text"]
                (reading,) = read_pairs([texts], model, signatures[row : row + 1])
                others = [min(len(set(postings[bin]) - {other}), 8) for bin in reading.shared_bins]
                if (chance := reading.chance(model, others)) >= THRESHOLD:
                    matches.append((-chance, len(matches), other, reading.relation))
        keeper, relation = min(twins or matches or [(None, None)])[-2:]
        verdicts.append((None if keeper is None else records[keeper]["id"], relation))
        if own["has_fingerprint"] and not twins:
            wordings[own["wording"]].append(
                (row, row if keeper is None else keeper, relation or "copy")
            )
        for bin in keys if keeper is None else ():
            if len(postings[bin]) < 8:
                held[keys[bin]].append(row)
    return verdicts


@cache
def expected(limits):
    return one_at_a_time(feed(150), **LIMITS[limits])


def links(verdicts):
    return [(verdict.duplicate_of, verdict.relation) for verdict in verdicts]


@pytest.mark.parametrize("batch_size", [1, 17, 1000])
@pytest.mark.parametrize("limits", range(len(LIMITS)))
def test_any_batch_size_gives_the_verdicts_of_one_at_a_time(limits, batch_size):
    verdicts = dedup(feed(150), match="story", batch_size=batch_size, **LIMITS[limits])
    assert links(verdicts) == expected(limits)
    assert {relation for _, relation in expected(limits)} == {None, "copy", "shorter", "longer"}


def test_workers_change_nothing(monkeypatch):
    monkeypatch.setattr("es_simhash.core.story.reading._PART_CHARACTERS", 2000)
    assert links(dedup(feed(150), match="story", batch_size=60, workers=2)) == expected(0)


def footed(seed, words=12):
    return f"{story(2 * seed, words)}\n\n{story(998, words=120)}"


def test_a_footer_costs_few_readings_and_hides_no_copy(monkeypatch):
    read = []

    def counted(texts, *rest):
        read.extend(texts)
        return read_pairs(texts, *rest)

    monkeypatch.setattr(matcher, "read_pairs", counted)
    texts = [footed(seed, 60) for seed in range(400)] + [f"Updated: {footed(300, 60)}"]
    verdicts = list(dedup(texts, match="story", batch_size=100))
    assert [v.duplicate_of for v in verdicts] == [None] * 400 + [verdicts[300].id]
    assert len(read) < len(texts) / 2


def test_a_duplicate_keeps_its_identical_copies_once_its_text_has_become_common():
    footer = story(998, words=120)
    longer = f"{footer} {story(2, 5)}"
    texts = [footer, longer, *(f"{story(4 * n, 900)} {footer}" for n in range(2, 40))]
    verdicts = list(dedup([*texts, longer.upper()], match="story", batch_size=7))
    assert links(verdicts[-1:]) == links(verdicts[1:2]) == [(verdicts[0].id, "copy")]


def test_common_text_is_named_as_a_reason():
    settings = resolve(chosen_settings(match="story"))
    texts = [footed(seed, 60) for seed in range(5)]
    signatures = signatures_of([read_content({"text": t}, settings) for t in texts], settings)
    (reading,) = read_pairs([(texts[0], texts[4])], released_model(), signatures[4:])
    reasons = explain(reading, released_model(), [3] * 20).reasons
    assert "the shared text is common to 3 other stories" in reasons
    assert MemoryIndex(settings.rule).judge("abcde", signatures, texts) == [None] * 5


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_the_same_words_with_other_symbols_are_other_stories(place, batch_size):
    texts = [f"Sorting a list in {name}" for name in ("C++", "C", "C#", "c#!", "C.", "C++?")]
    records = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    with place.open(match="story") as index:
        for judge in (index.ingest, partial(dedup, match="story")):
            verdicts = judge(records, batch_size=batch_size)
            assert [v.duplicate_of for v in verdicts] == [None, None, None, "2", "1", "0"]


def test_the_longest_can_be_the_keeper():
    texts = [" ".join(FERRY[:3]), " ".join([*FERRY, FERRY_UPDATE]), " ".join(FERRY)]
    verdicts = list(dedup(texts, match="story", keep="longest"))
    cut = (verdicts[1].id, "shorter")
    assert links(verdicts) == [cut, (None, None), cut]


def test_copies_of_references_are_duplicates():
    references = [{"id": "old", "text": " ".join(FERRY)}, {"id": "none", "text": "?"}]
    verdicts = dedup([" ".join(FERRY[:4]), story(2), "?"], match="story", against=references)
    assert links(verdicts) == [("old", "shorter"), (None, None), (None, None)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"match": "stories"}, "match is 'story' or 'similar'"),
        ({"match": "story", "min_similarity": 0.8}, "has no threshold"),
        ({"match": "story", "fingerprint_field": "hash"}, "reads the texts"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(UsageError, match=message):
        dedup([], **settings)


def test_a_copy_finds_its_story_although_two_keepers_have_its_text(tmp_path):
    with Index.embedded(tmp_path / "x.db", match="story") as index:
        list(index.ingest([{"id": "a", "text": story(2)}, {"id": "b", "text": repost(2)}]))
        index.overrides.separate("a", "b")
        assert index.add({"id": "c", "text": repost(2, 2)}).duplicate_of == "a"


def test_a_recurring_text_does_not_meet_its_distant_past():
    rule = resolve(chosen_settings(time_field="at", within="30m")).rule
    signatures = rule.sign([story(0)], "shingles").repeat(2000)
    signatures["time"] = np.random.default_rng(0).permutation(2000) * 3_600_000
    everyone = Entries([Entry(str(n), n, str(n)) for n in range(2000)], signatures)
    table = rule.table()
    table.add(everyone)
    assert len(table._postings(table._terms(signatures[:1], [-1, 1])[3])[0]) < 10 * 33
    assert table.matching(signatures[:3]).members == everyone.members[:3]
    assert Holders(everyone, 1000, rule.within_ms).postings(1500) == []
