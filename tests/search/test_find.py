"""What `find`, `find_many` and `nearest` take and give, on each store."""

import pytest
from simhash import Simhash

from es_simhash import Fingerprint, Index, UsageError, fingerprint, index_fields
from tests.search.haystack import flipped
from tests.stores import ServerPlace
from tests.texts import repost, story

TEXT = f"{story(2)} 12"


def ids(matches):
    return {match.id for match in matches}


def test_a_text_finds_keepers_and_duplicates_alike(stocked, place):
    matches = stocked.find(TEXT)
    assert ids(matches) == {"en", "en-copy", "en-repost", "en-corrected"}
    assert [(m.id, m.distance, m.similarity) for m in matches[:2]] == [
        ("en", 0, 1),
        ("en-copy", 0, 1),
    ]
    assert {m.id for m in matches if m.figures_differ} == {"en-corrected"}
    assert {m.index for m in matches} == {place.name}
    assert ids(stocked.find(repost(3, edit=2))) == {"zh", "zh-repost"}
    assert ids(stocked.find(TEXT, same_figures=True)) == {"en", "en-copy", "en-repost"}
    assert stocked.find(TEXT, limit=3) == matches[:3]
    assert stocked.find(TEXT, limit=0) == []
    assert stocked.find(TEXT, limit=1, with_source=True)[0].source["site"] == "a"


def test_no_text_matches_nothing(stocked):
    assert stocked.find("...") == stocked.find(None) == stocked.find(id="blank") == []
    assert stocked.find(Fingerprint(0), 11) == []
    assert stocked.find_many([]) == []
    assert stocked.find_many(["", story(3), None]) == [[], stocked.find(story(3)), []]
    assert stocked.find_many([None, fingerprint(story(3))], 0)[0] == []


def test_filters(stocked):
    site_a, popular = {"term": {"site": "a"}}, {"range": {"views": {"gte": 3}}}
    assert ids(stocked.find(TEXT, filter=site_a)) == {"en", "en-repost"}
    assert ids(stocked.find(TEXT, filter=popular)) == {"en-repost", "en-corrected"}
    both = {"bool": {"filter": [popular], "must_not": [site_a]}}
    assert ids(stocked.find(TEXT, filter=both)) == {"en-corrected"}
    assert ids(stocked.find(TEXT, filter={"term": {"simhash.duplicate": False}})) == {"en"}
    assert ids(stocked.find(TEXT, filter={"term": {"site": "b"}}, limit=1)) == {"en-copy"}
    assert ids(stocked.find(id="en-copy", filter=site_a)) == {"en", "en-repost"}


def test_an_id_finds_the_others(stocked, place):
    assert stocked.find(id="en") == stocked.find(TEXT)[1:]
    place.edit("en", text=story(3))
    assert ids(stocked.find(id="en")) == {"zh", "zh-repost"}


def test_an_id_uses_the_text_that_index_fields_was_given(place):
    with place.open(match="story" if place.is_server else "similar") as index:
        index.setup()
        place.put(
            {
                "whole": {"text": "only a teaser", **index_fields(story(2))},
                "elsewhere": {"body": repost(2), **index_fields(repost(2))},
            }
        )
        assert ids(index.find(id="whole")) == {"elsewhere"}
        assert ids(index.find(id="elsewhere")) == {"whole"}


def test_an_id_keeps_to_its_scope_and_time(place):
    rows = [("a", "x", 1), ("b", "x", 2), ("late", "x", 9), ("abroad", "y", 1)]
    with place.open(scope="site", time_field="at", within="48h") as index:
        list(
            index.ingest(
                {"id": id, "text": TEXT, "site": site, "at": f"2026-03-0{day}"}
                for id, site, day in rows
            )
        )
        assert ids(index.find(id="a")) == {"b"}
        assert ids(index.find(TEXT)) == {"a", "b", "late", "abroad"}


def test_an_id_that_two_indices_have(server, index_name):
    for suffix in "ab":
        with ServerPlace(server, f"{index_name}-{suffix}").open() as index:
            list(index.ingest([{"id": "1", "text": TEXT}, {"id": suffix, "text": TEXT}]))
    with Index(server.url, f"{index_name}-*") as both:
        with pytest.raises(UsageError, match=r"2 documents .* name the concrete index"):
            both.find(id="1")
        assert ids(both.find(id="1", filter={"term": {"_index": f"{index_name}-b"}})) == {"b"}
        assert [match.id for match in both.find(id="a")] == ["1", "1", "b"]


def test_nearest(stocked):
    value = fingerprint(story(3)).value
    only_zh = {"ids": {"values": ["zh"]}}
    assert stocked.nearest(TEXT).id == "en"
    assert stocked.nearest(TEXT, filter={"term": {"site": "b"}}).id == "en-copy"
    assert stocked.nearest(story(40)) is None
    assert stocked.nearest(Fingerprint(flipped(value, range(7))), filter=only_zh).distance == 7
    assert stocked.nearest(Fingerprint(flipped(value, range(8))), filter=only_zh) is None
    assert stocked.nearest(Fingerprint(flipped(value, range(8))), 8, filter=only_zh).id == "zh"


@pytest.mark.parametrize("spelt", [hex, int])
def test_values_from_the_simhash_package(place, spelt):
    values = {n: Simhash(story(n)).value for n in range(2, 12)}
    assert max(values.values()) >= 2**63
    documents = [{"id": n, "value": spelt(value)} for n, value in values.items()]
    with place.open(recipe="classic", fingerprint_field="value", max_distance=3) as index:
        assert {verdict.status for verdict in index.ingest(documents)} == {"unique"}
        for query in (story(4), Simhash(story(4)), Simhash(story(4)).value):
            assert [(m.id, m.distance, m.similarity) for m in index.find(query)] == [("4", 0, None)]


def test_wrong_arguments_name_the_remedy(stocked):
    bare = fingerprint(TEXT)
    for query, arguments, message in [
        (TEXT, {"max_distance": 12}, "more than 11.*use min_similarity"),
        (TEXT, {"max_distance": -1}, "0 to 11"),
        (TEXT, {"max_distance": 8, "plan": "bands"}, "only to 7 bits"),
        (TEXT, {"min_similarity": 70}, "at most 1"),
        (TEXT, {"plan": "fast"}, "'bands' or 'blocks'"),
        (TEXT, {"limit": -1}, "0 or more"),
        (TEXT, {"filter": "site:a"}, "one query clause"),
        (TEXT, {"filter": {}}, "one query clause"),
        (TEXT, {"id": "en"}, "keep one"),
        (None, {"id": "missing"}, "no document .* has the id 'missing'"),
        (None, {"id": ""}, "no document"),
        (bare, {"min_similarity": 0.9}, "bare fingerprint"),
        (bare, {"same_figures": True}, "bare fingerprint"),
    ]:
        with pytest.raises(UsageError, match=message):
            stocked.find(query, **arguments)
    with pytest.raises(UsageError, match="mix texts and fingerprints"):
        stocked.find_many([TEXT, bare])


def test_a_file_names_the_clause_that_it_cannot_read(tmp_path):
    with Index.embedded(tmp_path / "index.db") as index:
        index.setup()
        with pytest.raises(UsageError, match=r"the filter \{'match': .* it reads term"):
            index.find(TEXT, filter={"match": {"site": "a"}})
