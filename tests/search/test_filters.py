"""A filter picks the same documents in a file as on a server, or the file refuses it."""

import random
from datetime import date, datetime, timezone

import pytest

from es_simhash import Index, UsageError
from es_simhash.stores.protocol import Order
from tests.stores import FilePlace
from tests.texts import story

DATES = [
    "2026-03-01",
    "2026-03-01T00:00:00Z",
    "2026-03-01T09:30:00+08:00",
    "2026-03-01T01:30:00Z",
    "2026-03-01T01:30:00.250Z",
    "2026-03-01T01:30",
    "2026-03-01T01",
    "2026-03-01T23:30:00-05:00",
    "2026-03-02T01:00:00+0900",
    "2026-02-28T23:59:59.999",
    "2026-03",
    "2026",
    1772328600000,
    "1772328600250",
]
# The first value of each gives the field its type.
VALUES = {
    "count": [5, 100, "5", "40", -3, 0, 7.0, 2**53 + 1, 2**53],
    "price": [1.5, 5, "2.25", 100.0, -0.5, "1e2"],
    "pinned": [True, False, "true", "false"],
    "at": DATES,
    "site.keyword": ["a", "A", "a b", "", "5", "100", 5, 7.5, True, "新闻", "😀", "～", "é", "É"],
    "meta.rank": [1, 2, "10"],
}
MARKS = {
    "simhash.duplicate": [True, False, "true", "false"],
    "simhash.distance": [0, "0", "3", 10, 0.5],
    "simhash.similarity": [1, "1", "0.5", 1.5],
    "simhash.duplicate_of": [0, "1", 2, "10"],
}
EMPTIES = [None, [], [None], {}, {"a": None}, {"a": {"b": []}}, {"a": ""}, [{}, {"a": "x"}]]


def documents(rng):
    for number in range(40):
        document = {"id": str(number), "text": story(number % 7)}
        for field, values in VALUES.items():
            some = rng.sample(values, 2)
            value = rng.choice([some[0], some[0], some[0], some, [[some[0]], None], [], None])
            document[field.removesuffix(".keyword")] = value if number else values[0]
        if number % 2:
            document["meta"] = {"rank": document.pop("meta.rank")}
        extra = rng.choice(EMPTIES)
        is_clash = extra == {"a": {"b": []}}  # a server lets no name be both text and an object
        yield document | ({"extra": {"c": extra}} if is_clash else {"extra": extra})


def clause(rng, depth=2):
    kind = rng.choice(["term", "terms", "range", "range", "exists", *["bool"] * depth])
    field, values = rng.choice([*VALUES.items(), *VALUES.items(), *MARKS.items()])
    if kind == "bool":
        parts = rng.sample(["filter", "must", "must_not", "should"], rng.randrange(4))
        body = {part: [clause(rng, depth - 1) for _ in range(rng.randrange(3))] for part in parts}
        if body.get("should") and rng.random() < 0.4:
            body["minimum_should_match"] = rng.choice([0, 1, "1", len(body["should"])])
        return {"bool": body}
    if kind == "exists":
        others = ["meta", "extra", "extra.a", "extra.c", "site", "simhash", "_id", "absent"]
        return {"exists": {"field": rng.choice([field, *others])}}
    if kind == "terms":
        return {"terms": {field: rng.sample(values, rng.randrange(3))}}
    if kind == "term":
        value = rng.choice(values)
        if field == "site.keyword" and str(value).isascii() and value != "" and rng.random() < 0.5:
            value = {"value": value, "case_insensitive": True}
        return {"term": {field: value}}
    if field == "site.keyword":
        values = [value for value in values if isinstance(value, str)]
    names = rng.sample([rng.choice(["gt", "gte"]), rng.choice(["lt", "lte"])], rng.randint(1, 2))
    return {"range": {field: {name: rng.choice(values) for name in names}}}


def test_both_stores_pick_and_order_the_same_documents(server_place, tmp_path):
    rng = random.Random(11)
    records = list(documents(rng))
    server_place.create(shards=1)
    with server_place.open() as server, Index.embedded(tmp_path / "index.db") as file:
        for index in (server, file):
            assert not [verdict.error for verdict in index.ingest(records) if verdict.error]
            index._store.settings()  # reads the fields that the server has mapped meanwhile

        def ids(index, where, order=()):
            return [stored.address.id for stored in index._store.fetch(where, [], order)]

        sizes = set()
        for where in (clause(rng) for _ in range(300)):
            expected = set(ids(server, where))
            assert set(ids(file, where)) == expected, where
            sizes.add(len(expected))
        assert len(sizes) > 25
        for field in VALUES:
            for descending in (False, True):
                order, where = [Order(field, descending), Order("id")], {"exists": {"field": field}}
                assert ids(file, where, order) == ids(server, where, order), order


@pytest.fixture
def picked(tmp_path):
    """The positions of the values of a field `f` that a filter picks in a file."""
    place = FilePlace(tmp_path / "index.db")
    place.create()

    def pick(values, where):
        with place.open() as index:
            list(index.ingest({"id": n, "text": story(1), "f": f} for n, f in enumerate(values)))
            return sorted(int(match.id) for match in index.find(story(1), filter=where))

    return pick


MORNINGS = ["Sun, 01 Mar 2026 09:00:00 +0800", "2026/03/02 09:00:00", "2026-03-03 09:00", "n/a"]


@pytest.mark.parametrize(
    ("values", "where", "expected"),
    [
        ([5, 100], {"range": {"f": {"lte": "5"}}}, [0]),
        ([True, False], {"bool": {"must_not": {"term": {"f": "true"}}}}, [1]),
        (["", 5, 100], {"range": {"f": {"lte": 5, "gt": None}}}, [1]),
        (["5", "100", "60"], {"range": {"f": {"lte": "5"}}}, [0, 1]),
        ([7, "abc", "7"], {"terms": {"f": ["abc", "xyz"]}}, [1]),
        ([7, 8], {"term": {"f.keyword": "7"}}, [0]),
        (["Sky News", "news"], {"term": {"f": "news"}}, [1]),
        (["é", "É"], {"term": {"f": {"value": "é", "case_insensitive": True}}}, [0]),
        (MORNINGS, {"range": {"f": {"lte": "2026-03-02"}}}, [0, 1]),
        (MORNINGS, {"term": {"f": date(2026, 3, 3)}}, [2]),
        (MORNINGS, {"term": {"f": datetime(2026, 3, 1, 1, tzinfo=timezone.utc)}}, [0]),
        (MORNINGS, {"range": {"f.keyword": {"lt": "2026/"}}}, [2]),
    ],
)
def test_what_a_file_picks(picked, values, where, expected):
    assert picked(values, where) == expected


@pytest.mark.parametrize(
    ("values", "where", "message"),
    [
        (["5", "100"], {"range": {"f": {"lte": 5}}}, "holds text.*quote the bound 5"),
        ([True, ""], {"term": {"f": "True"}}, "boolean field.*true or false"),
        ([1, 0], {"term": {"f": True}}, "number field"),
        ([5], {"range": {"f": {"lt": "five"}}}, "number field"),
        (DATES, {"range": {"f": {"lt": "01/03/2026"}}}, "date field"),
        (DATES, {"range": {"f": {"gt": 1772328600}}}, "milliseconds"),
        ([1], {"term": {"simhash.duplicate": "yes"}}, "true or false"),
        (DATES, {"range": {"f": {"lt": "now-1d"}}}, "cannot apply"),
        (DATES, {"range": {"f": {"lt": "2026", "time_zone": "+08:00"}}}, "cannot apply"),
        ([1], {"range": {"f": {"gt": 0, "gte": 2}}}, "cannot apply"),
        ([1], {"terms": {"f": [None]}}, "cannot apply"),
        ([1], {"term": {"f": [1]}}, "cannot apply"),
        ([1], {"term": {"_index": "news"}}, "cannot apply"),
        ([1], {"term": {"simhash.blocks": "AAA"}}, "cannot apply"),
        ([1], {"exists": {"field": "f*"}}, "cannot apply"),
    ],
)
def test_what_a_file_refuses(picked, values, where, message):
    with pytest.raises(UsageError, match=message):
        picked(values, {"bool": {"must_not": where}})
