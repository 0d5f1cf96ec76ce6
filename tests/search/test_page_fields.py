"""Sorting and counting by each kind of field, beside an index that does not map it."""

import pytest

from es_simhash import UsageError
from es_simhash.core.page.fields import ValueField, value_field
from es_simhash.core.page.order import SortKey
from tests.servers.server import RequestFailed
from tests.stores import ServerPlace
from tests.texts import story

KEYWORD = {"type": "keyword"}
TEXT = {"type": "text", "fields": {"raw": KEYWORD}}


def fill(place, properties, documents):
    """Every second document has no verdict, so that the two rankings have to be merged."""
    full, empty = (ServerPlace(place.server, f"{place.name}-{n}") for n in (1, 2))
    try:
        full.create(2, {"properties": properties})
    except RequestFailed as error:
        if "No handler for type" not in str(error) and "does not exist" not in str(error):
            raise
        pytest.skip("this build lacks the field type")
    empty.create(1)
    empty.put({"bare": {"text": "no such field"}})
    records = [{"id": str(n), "text": story(n), **one} for n, one in enumerate(documents)]
    with full.open() as index:
        assert {verdict.status for verdict in index.ingest(records[::2])} == {"unique"}
    full.put({record["id"]: record for record in records[1::2]})
    return ServerPlace(place.server, f"{place.name}-*")


@pytest.mark.parametrize(
    ("mapping", "values"),
    [
        (
            {"type": "ip"},
            ["::1", "9.0.0.1", "10.0.0.2", "2001:db8::9", "2001:db8::10"],
        ),
        ({"type": "scaled_float", "scaling_factor": 10}, [0.5, 1.5, 9.5, 10.5]),
        ({"type": "match_only_text", "fields": {"raw": KEYWORD}}, ["a b", "b", "c a", "d"]),
        ({"type": "long"}, [-1, 2, 10, 11]),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else "",
)
def test_a_type_and_an_alias_of_it(server_place, mapping, values):
    properties = {"f": mapping, "other": {"type": "alias", "path": "f"}}
    with fill(server_place, properties, [{"f": value} for value in values]).open() as index:
        for name in properties:
            page = index.search(sort=name, facets=name, show="f")
            assert [one.source.get("f") for one in page.stories] == [*values, None]
            assert page.facets[name] == dict.fromkeys(values, 1)


def test_a_field_inside_nested(server_place):
    inner = {"type": "nested", "properties": {"name": TEXT}}
    properties = {"credits": {"type": "nested", "properties": {"people": inner}}}
    names = [["d", "d", "e"], ["c", "d", "d"], ["a"], ["b", "e"]]
    documents = [{"credits": [{"people": [{"name": n} for n in some]}]} for some in names]
    field = "credits.people.name"
    place = fill(server_place, properties, documents)
    with place.open() as index:
        page = index.search(sort=field, facets=field)
    assert [one.id for one in page.stories] == ["2", "3", "1", "0", "bare"]
    assert page.facets[field] == {"d": 2, "e": 2, "a": 1, "b": 1, "c": 1}
    assert page.approximate_facets == []


def test_indices_that_map_a_field_differently(server_place):
    for n, mapping in enumerate([TEXT, KEYWORD]):
        place = ServerPlace(server_place.server, f"{server_place.name}-{n}")
        place.create(1, {"properties": {"desk": mapping}})
    refusal = pytest.raises(UsageError, match=f"{place.name}' maps it unlike the others")
    with ServerPlace(place.server, f"{server_place.name}-*").open() as index, refusal:
        index.search(facets="desk")


@pytest.mark.parametrize(
    "mapping",
    [{"type": kind} for kind in ("text", "match_only_text", "geo_point", "dense_vector", "nested")]
    + [KEYWORD | {"doc_values": False}, {"properties": {}}],
    ids=str,
)
def test_fields_without_whole_values(mapping):
    assert value_field({"f": mapping}, "f") is None


def test_types_that_no_test_server_has():
    fields = {"day": {"type": "constant_keyword"}, "labels": {"type": "flattened"}}
    assert value_field(fields, "day").sort_options == {"unmapped_type": "keyword"}
    assert value_field(fields, "labels.desk") == ValueField("labels.desk", "keyword")
    with pytest.raises(UsageError, match="run `backfill`"):
        SortKey("release", False, {}, "version").compare("1.9.0", "1.10.0")
