import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash import Fingerprint
from es_simhash.core.fingerprinting.blocks import probe_blocks, stored_blocks
from es_simhash.core.fingerprinting.signatures import bare_signatures, text_signatures
from es_simhash.core.fingerprinting.sketch import similarities
from es_simhash.core.matching.table import SignatureTable, matching_pairs, may_match
from es_simhash.core.matching.threshold import ThresholdRule
from tests.core import reference
from tests.texts import excerpt, story


def shares_a_block(query, others, distance):
    probes = probe_blocks(np.array([query], np.uint64), distance)
    return np.isin(stored_blocks(np.array(others, np.uint64)), probes).any(axis=1)


def test_blocks_find_every_possible_neighbour_within_three_bits():
    query = 0x0123456789ABCDEF
    flips = (bits for count in range(4) for bits in combinations(range(64), count))
    assert shares_a_block(query, [query ^ sum(1 << bit for bit in bits) for bits in flips], 3).all()


@pytest.mark.parametrize("distance", range(12))
@given(query=st.integers(0, 2**64 - 1), rng=st.randoms(use_true_random=False))
def test_blocks_find_neighbours_whose_differences_are_spread_evenly(distance, query, rng):
    pairs = [rng.sample(range(16 * pair, 16 * pair + 16), 3) for pair in rng.sample(range(4), 4)]
    flipped = sum(1 << pairs[n % 4][n // 4] for n in range(distance))
    assert shares_a_block(query, [query ^ flipped], distance).all()


@pytest.mark.parametrize(("words", "error"), [(6, 0.03), (60, 0.03), (500, 0.04)])
def test_similarity_estimates_jaccard(words, error):
    pairs = []
    for seed in range(0, 120, 2):
        shared = story(seed, words)
        pairs.append([f"{shared} {story(seed + n, words // 6 + seed % 5)}" for n in (1000, 2000)])
    left, right = (text_signatures(side, "shingles")["sketch"] for side in zip(*pairs, strict=True))
    sets = [[reference.shingles(text) for text in pair] for pair in pairs]
    errors = similarities(left, right) - [len(a & b) / len(a | b) for a, b in sets]
    assert abs(errors.mean()) < 0.012
    assert errors.std() < error


def crowd():
    """Templates at the threshold, chains, exact copies, strangers and blanks."""
    rng = random.Random(0)
    texts = [f"{story(0, 50)} {story(2 * n + 2, rng.randint(8, 14))}" for n in range(300)]
    texts += [excerpt(1, start) for start in range(100)] + [story(7)] * 40 + [""] * 20
    texts += [f"{story(n)} {n % 3}" for n in range(1000, 1100)]
    rng.shuffle(texts)
    signatures = text_signatures(texts, "shingles")
    for name in ("scope", "time", "figures"):
        signatures[name] = [rng.randrange(3) for _ in texts]
    return signatures


@pytest.mark.parametrize(
    "rule",
    [
        ThresholdRule(None, 0.7),
        ThresholdRule(None, 0.5),
        ThresholdRule(None, 1),
        ThresholdRule(0),
        ThresholdRule(3),
        ThresholdRule(7),
        ThresholdRule(11),
        ThresholdRule(9, 0.75),
        ThresholdRule(None, 0.7, same_figures=True, same_scope=True, within_ms=1),
    ],
    ids=str,
)
def test_the_table_finds_what_checking_every_pair_finds(rule):
    signatures = crowd()
    table = SignatureTable(rule)
    for part in np.split(signatures, [480, 550, 559]):
        table.add(part)
        table.matches(signatures)  # so that each part becomes a run of its own
    expected = [
        (position, row)
        for position in range(len(signatures))
        for row in np.flatnonzero(rule.holds(signatures[[position]], signatures))
    ]
    assert len(expected) > len(signatures)
    assert list(zip(*table.matches(signatures), strict=True)) == expected
    scanned = (table.matches(signatures[[at]])[1] for at in range(len(signatures)))
    assert [(at, row) for at, rows in enumerate(scanned) for row in rows] == expected


@pytest.mark.parametrize("within", [0, 1, 7, 100, 10**30])
@pytest.mark.parametrize("closeness", [(None, 0.7), (7, None)], ids=str)
def test_the_table_finds_every_pair_within_the_window(closeness, within):
    rng, rule = random.Random(within), ThresholdRule(*closeness, within_ms=within)
    signatures = text_signatures([story(n % 2) for n in range(300)] + [""], "shingles")
    signatures["time"] = [rng.randint(-250, 250) for _ in signatures]
    table = SignatureTable(rule)
    for part in np.split(signatures, [250, 290]):
        table.add(part)
        table.matches(signatures)  # so that each part becomes a run of its own
    expected = np.nonzero([rule.holds(signatures[[at]], signatures) for at in range(301)])
    assert len(expected[0]) > len(signatures)
    assert np.array_equal(table.matches(signatures), expected)


def test_only_what_matches_no_other_is_left_unjudged():
    rule = ThresholdRule(None, 0.7)
    signatures = text_signatures([story(n) for n in [*range(120), 7]], "shingles")
    # These two are as far apart as a match without a shared key can be.
    signatures["sketch"][50] = signatures["sketch"][0]
    signatures["fingerprint"][50] = signatures["fingerprint"][0] ^ (1 << 63 | 1 << 40 | 1)
    one, other = matching_pairs(signatures, signatures, rule)
    assert one[one != other].tolist() == may_match(signatures, rule).tolist() == [0, 7, 50, 120]


def test_a_recurring_text_is_not_checked_against_its_distant_past(monkeypatch):
    signatures = text_signatures([story(0)], "shingles").repeat(2000)
    signatures["time"] = np.random.default_rng(0).permutation(2000) * 3_600_000
    checked, holds = [], ThresholdRule.holds
    monkeypatch.setattr(
        ThresholdRule, "holds", lambda *args: checked.append(len(args[1])) or holds(*args)
    )
    table = SignatureTable(ThresholdRule(None, 0.7, within_ms=1_800_000))
    table.add(signatures)
    assert len(table.matches(signatures)[0]) == 2000
    assert sum(checked) < 10 * 2000


def test_a_signature_without_a_sketch_is_not_similar_to_anything():
    bare = bare_signatures([Fingerprint(5)])
    assert ThresholdRule(0).holds(bare, bare).all()
    assert not ThresholdRule(None, 0.7).holds(bare, bare).any()
