"""Dealing documents out so that no two shares hold a match."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.matching.independence import independent_sets, shared_out
from es_simhash.core.matching.threshold import ThresholdRule
from tests.core.test_matching import crowd
from tests.texts import repost, story


@pytest.mark.parametrize(
    "rule",
    [
        ThresholdRule(None, 0.7),
        ThresholdRule(None, 0.5),
        ThresholdRule(0),
        ThresholdRule(7),
        ThresholdRule(11),
        ThresholdRule(9, 0.75),
    ],
    ids=str,
)
def test_every_pair_that_matches_is_in_one_set(rule):
    signatures = crowd()
    left, right = np.triu_indices(len(signatures), 1)
    matching = rule.holds(signatures[left], signatures[right])
    sets = independent_sets(signatures, rule)
    assert matching.any()
    assert (sets[left] == sets[right])[matching].all()


def test_unrelated_texts_and_blanks_are_apart_unless_tied():
    signatures = text_signatures([story(1), "", story(2), repost(1), "", story(3)], "shingles")
    rule, ties = ThresholdRule(None, 0.7), (np.array([5]), np.array([3]))
    assert independent_sets(signatures, rule).tolist() == [0, 1, 2, 0, 4, 5]
    assert independent_sets(signatures, rule, ties).tolist() == [0, 1, 2, 0, 4, 0]


@given(labels=st.lists(st.integers(0, 40), max_size=60), count=st.integers(1, 9))
def test_shares_hold_each_document_once_in_order_and_split_no_set(labels, count):
    shares = [share.tolist() for share in shared_out(np.array(labels, np.intp), count)]
    assert len(shares) <= count
    assert sorted(row for share in shares for row in share) == list(range(len(labels)))
    assert all(share == sorted(share) for share in shares)
    assert sum(len({labels[row] for row in share}) for share in shares) == len(set(labels))
    largest_set = max(map(labels.count, labels), default=0)
    assert all(len(share) <= len(labels) // count + largest_set for share in shares)
