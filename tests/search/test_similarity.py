"""The rules that use the sketch, against a comparison of every pair."""

from functools import cache

import pytest

from es_simhash import SimhashWarning, compare, index_fields
from tests.search.haystack import plans
from tests.texts import excerpt, repost, story

TEXTS = {
    **{f"window-{n}": f"{excerpt(5, n)} {n % 3}" for n in range(48)},
    **{f"repost-{n}": repost(7, n) for n in range(8)},
    **{f"other-{n}": story(n) for n in range(20, 30)},
    "short": "地震",
}
QUERIES = [f"{excerpt(5, 0)} 0", f"{excerpt(5, 24)} 1", story(7), "地震", story(99)]
RULES = [
    {},
    {"min_similarity": 0.85},
    {"min_similarity": 1},
    {"min_similarity": 0.8, "max_distance": 6},
    {"min_similarity": 0.4, "max_distance": 11},
    {"max_distance": 9},
    {"same_figures": True},
    {"max_distance": 7, "same_figures": True},
]


@cache
def pairs(query):
    def keys(text):
        return set(index_fields(text)["simhash"]["keys"].split())

    return [(id, compare(query, text), keys(query) & keys(text)) for id, text in TEXTS.items()]


def scan(query, max_distance=None, min_similarity=None, same_figures=False):
    if max_distance is None and min_similarity is None:
        min_similarity = 0.7
    found = [
        (pair.distance, pair.similarity, id, pair.figures_differ)
        for id, pair, shared_keys in pairs(query)
        if (pair.distance <= 3 or shared_keys if max_distance is None else True)
        and (max_distance is None or pair.distance <= max_distance)
        and pair.similarity >= (min_similarity or 0)
        and not (same_figures and pair.figures_differ)
    ]
    return sorted(found, key=lambda row: (row[0], -row[1], row[2]))


def listed(matches):
    return [(m.distance, m.similarity, m.id, m.figures_differ) for m in matches]


@pytest.fixture
def index(place):
    with place.open(match="similar") as index:
        list(index.ingest({"id": id, "text": text} for id, text in TEXTS.items()))
        yield index


def test_each_rule_has_an_answer_of_its_own():
    answers = {repr([scan(query, **rule) for query in QUERIES]) for rule in RULES}
    assert len(answers) == len(RULES)


def test_every_rule_on_every_plan(index):
    for rule in RULES:
        expected = [scan(query, **rule) for query in QUERIES]
        for plan in plans(rule.get("max_distance", 3)):
            one_by_one = [index.find(query, plan=plan, **rule) for query in QUERIES]
            assert list(map(listed, one_by_one)) == expected, (rule, plan)
            assert index.find_many(QUERIES, plan=plan, **rule) == one_by_one, (rule, plan)


def test_a_low_threshold_warns_of_its_recall(index):
    with pytest.warns(SimhashWarning, match="expected recall is 54%"):
        found = index.find(QUERIES[0], min_similarity=0.5)
    assert listed(found) == scan(QUERIES[0], min_similarity=0.5)
