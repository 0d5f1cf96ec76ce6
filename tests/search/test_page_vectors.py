"""`Index.search` with vector and hybrid queries. OpenSearch needs its plugins for them."""

import math
import random

import pytest

from es_simhash import UsageError, index_fields
from es_simhash.core.page.query import Query
from tests.search.test_page import all_pages
from tests.servers.server import RequestFailed
from tests.stores import ServerPlace
from tests.texts import story

COPIES, STORIES = 130, 140
"""The nearest story alone fills the first depth."""


def knn(place, k=10, field="v", **options):
    if place.server.is_opensearch:
        return {"knn": {field: {"vector": [0, 0], "k": k, **options}}}
    options = {"k": k, "num_candidates": 2 * k, **options}
    return {"knn": {"field": field, "query_vector": [0, 0], **options}}


def create(place, shards=1, **settings):
    vector = {"type": "dense_vector", "dims": 2, "index": True, "similarity": "l2_norm"}
    vector["index_options"] = {"type": "hnsw", "m": 16, "ef_construction": 100}  # not quantised
    if place.server.is_opensearch:
        method = {"name": "hnsw", "engine": "lucene", "space_type": "l2"}
        vector = {"type": "knn_vector", "dimension": 2, "method": method}
        settings["knn"] = True
    passages = {"type": "nested", "properties": {"v": vector}}
    try:
        place.create(shards, {"properties": {"v": vector, "passages": passages}}, **settings)
        place.server.request("POST", f"{place.name}/_search", {"query": knn(place)})
    except RequestFailed as error:
        if not any(sign in str(error) for sign in ("index.knn", "dense_vector", "query [knn]")):
            raise
        place.server.delete_everything_named(place.name)
        pytest.skip("this build has no knn query")


def article(id, n, distance):
    v = [distance * math.cos(distance * 50), distance * math.sin(distance * 50)]
    fields = {"n": n, "desk": "ab"[n % 2], "title": "flood" if n % 10 == 9 else "vote"}
    return {"id": str(id), "text": story(n), "v": v, "passages": [{"v": v}], **fields}


@pytest.fixture(scope="module", params=[1, 3], ids="{} shards".format)
def site(server, request):
    """Story `n` is the nth nearest. The last two have no verdict, and the same text."""
    place = ServerPlace(server, f"test-vectors-{random.getrandbits(40):x}")
    create(place, request.param)
    with place.open() as index:
        copies = [article(f"c{n}", 0, n / 1000) for n in range(COPIES)]
        list(index.ingest([*copies, *(article(n, n, n / 5) for n in range(1, STORIES - 2))]))
    late = (STORIES - 2, STORIES - 1)
    place.put({n: article(n, n, n / 5) | index_fields(story(1)) for n in late})
    yield place
    server.delete_everything_named(place.name)


@pytest.fixture
def hybrid_site(site):
    if not site.server.is_opensearch:
        pytest.skip("only OpenSearch has hybrid queries")
    pipeline = {"phase_results_processors": [{"normalization-processor": {}}]}
    site.server.request("PUT", f"_search/pipeline/{site.name}", pipeline)
    set_pipeline(site, site.name)
    yield site
    set_pipeline(site, None)
    site.server.request("DELETE", f"_search/pipeline/{site.name}")


def set_pipeline(place, name):
    place.server.request("PUT", f"{place.name}/_settings", {"search.default_pipeline": name})


def numbers(*pages):
    return [one.source["n"] for page in pages for one in page.stories]


def assert_honest(pages, total):
    assert {page.total for page in pages if not page.total_is_approximate} == {total}
    assert not pages[-1].total_is_approximate
    assert len({len(page.stories) for page in pages[:-1]}) == 1


@pytest.mark.parametrize(
    "around",
    [
        lambda site: knn(site),
        lambda site: {"bool": {"must": knn(site)}},
        lambda site: {"bool": {"should": [{"dis_max": {"queries": [knn(site)]}}]}},
        lambda site: {"nested": {"path": "passages", "query": knn(site, field="passages.v")}},
    ],
    ids=["alone", "must", "deeper", "nested"],
)
def test_pages_are_full_and_reach_every_story(site, around):
    with site.open() as index:
        pages = all_pages(index, around(site), 30, show="n", facets="desk")
    assert numbers(*pages) == list(range(STORIES))
    assert_honest(pages, STORIES)
    assert (pages[0].stories[0].id, pages[0].stories[0].size) == ("c0", COPIES)
    assert [one.group for one in pages[-1].stories[-2:]] == [None, None]
    assert (pages[-1].facets, pages[-1].approximate_facets) == ({"desk": {"a": 70, "b": 70}}, [])


def test_counts_say_that_more_may_match(site):
    with site.open() as index:
        page = index.search(knn(site), size=1, facets="desk", filter={"range": {"n": {"gt": 0}}})
    assert (page.has_more, page.total_is_approximate) == (True, True)
    assert 100 <= page.total <= STORIES
    assert page.approximate_facets == ["desk"]


def test_filters_hold(site):
    flood, early = {"match": {"title": "flood"}}, {"range": {"n": {"lt": 60}}}
    beside = {"bool": {"must": knn(site), "filter": flood, "must_not": {"term": {"n": 19}}}}
    with site.open() as index:
        page = index.search(beside, filter=early, show="n")
        own = index.search(knn(site, filter=flood), filter=early, show="n")
    assert (numbers(page), page.total, page.total_is_approximate) == ([9, 29, 39, 49, 59], 5, False)
    assert numbers(own) == [9, 19, 29, 39, 49, 59]


def test_a_condition_that_the_nearest_documents_fail(site):
    far = {"bool": {"must": [knn(site), {"range": {"n": {"gte": 130}}}]}}
    with site.open() as index:
        assert numbers(index.search(far, show="n")) == list(range(130, STORIES))


def test_words_beside_vectors_repeat_no_story(site):
    query = {"bool": {"should": [knn(site), {"match": {"title": "flood"}}]}}
    with site.open() as index:
        pages = all_pages(index, query, 12, show="n", highlight="title")
    assert sorted(numbers(*pages)) == list(range(STORIES))
    assert_honest(pages, STORIES)
    assert pages[0].stories[0].highlight == {"title": ["<em>flood</em>"]}


def test_under_another_sort_k_counts_stories(site):
    either = {"bool": {"should": [knn(site, k=3), {"term": {"n": 99}}]}}
    with site.open() as index:
        pages = all_pages(index, knn(site), 4, sort="n:desc", show="n")
        assert numbers(index.search(either, sort="n:desc", show="n")) == [99, 2, 1, 0]
    assert numbers(*pages) == list(range(9, -1, -1))
    assert_honest(pages, 10)


def test_the_result_window_ends_the_pages(server_place):
    create(server_place, max_result_window=20)
    with server_place.open() as index:
        list(index.ingest(article(n, n // 10, n / 10) for n in range(40)))
        page = index.search(knn(server_place), show="n")
    assert (numbers(page), page.has_more, page.total_is_approximate) == ([0, 1], False, True)


def test_a_preferred_keeper_is_shown(server_place):
    create(server_place)
    with server_place.open(prefer="rank:desc") as index:
        list(index.ingest(article(n, 0, n) | {"rank": n} for n in range(3)))
        (one,) = index.search(knn(server_place, k=1), show="rank").stories
    assert (one.id, one.source) == ("2", {"rank": 2})


def hybrid(site, k=10, **options):
    return {"hybrid": {"queries": [{"match": {"title": "flood"}}, knn(site, k)], **options}}


@pytest.mark.parametrize("options", [{}, {"pagination_depth": 20}], ids=str)
def test_hybrid_pages(hybrid_site, options):
    query = hybrid(hybrid_site, **options)
    with hybrid_site.open() as index:
        pages = all_pages(index, query, 12, show="n", highlight="title", facets="desk")
    assert sorted(numbers(*pages)) == list(range(STORIES))
    assert_honest(pages, STORIES)
    assert pages[-1].facets == {"desk": {"a": 70, "b": 70}}
    assert {"title": ["<em>flood</em>"]} in [one.highlight for one in pages[0].stories]
    deeper = hybrid(hybrid_site, k=100, **dict.fromkeys(options, 100))
    body = {"query": deeper, "size": 100}
    direct = hybrid_site.server.request("POST", f"{hybrid_site.name}/_search", body)["hits"]["hits"]
    best = {}
    for hit in direct:
        best.setdefault(hit["_source"]["n"], hit["_score"])
    assert [one.score for one in pages[0].stories[:2]] == list(best.values())[:2]


def test_hybrid_with_a_filter_or_a_sort(hybrid_site):
    query, early = hybrid(hybrid_site), {"range": {"n": {"lt": 25}}}
    with hybrid_site.open() as index:
        filtered = index.search(query, size=30, filter=early, show="n")
        by_field = index.search(query, size=30, filter=early, sort="n", show="n")
        with pytest.raises(UsageError, match="not by both"):
            index.search(query, sort=["_score", "n"])
        set_pipeline(hybrid_site, None)
        with pytest.raises(UsageError, match="needs a search pipeline"):
            index.search(query)
    assert (sorted(numbers(filtered)), filtered.total) == (list(range(25)), 25)
    assert numbers(by_field) == [*range(10), 19]


def test_what_is_refused_before_any_search():
    inside = Query({"bool": {"must": [{"hybrid": {"queries": [{"match_all": {}}]}}]}})
    with pytest.raises(UsageError, match="cannot stand inside another"):
        inside.matching(100)
    with pytest.raises(UsageError, match="k is a whole number"):
        assert Query({"knn": {"v": {"vector": [0], "k": "many"}}}).k


def test_forms_that_no_test_server_runs():
    where = {"term": {"desk": "a"}}
    neural = Query({"neural": {"v": {"query_text": "flood"}}}, [where], prefiltered={"v"})
    assert neural.probes(100) == [
        {"neural": {"v": {"query_text": "flood", "filter": where, "k": 100}}}
    ]
    nmslib = Query({"knn": {"v": {"vector": [0], "k": 5}}}, [where])
    deeper = {"knn": {"v": {"vector": [0], "k": 100}}}
    assert nmslib.matching(100) == {"bool": {"must": [deeper], "filter": [where]}}
    before_k = {"field": "v", "query_vector": [0], "num_candidates": 5}
    assert Query({"knn": before_k}).matching(100) == {"knn": before_k | {"num_candidates": 150}}
    assert not Query({"knn": {"v": {"vector": [0], "min_score": 0.9}}}).is_bounded
