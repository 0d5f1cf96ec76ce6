"""Small limits and several nodes change no answer; a search that falls short is an error."""

import pytest

from es_simhash import Fingerprint, IncompleteSearchError, Index, connect
from tests.search.haystack import CENTRE, CENTRES, fill, listed, plans, planted, scan
from tests.stores import ServerPlace
from tests.texts import story


def plant(place, **index_settings):
    place.create(**index_settings)
    with place.open() as index:
        index.setup()
    fill(place, planted())


def assert_exact(index, distances):
    for k in distances:
        expected = [scan(planted(), centre, k) for centre in CENTRES]
        for plan in plans(k)[1:]:
            found = index.find_many(map(Fingerprint, CENTRES), k, plan=plan)
            assert list(map(listed, found)) == expected, (k, plan)


@pytest.mark.parametrize(
    "limit", [{"max_result_window": 45}, {"max_terms_count": 600}, {"max_terms_count": 10}], ids=str
)
def test_small_limits(server_place, limit):
    plant(server_place, **limit)
    with server_place.open() as index:
        assert_exact(index, [2, 7, 11])
        list(index.ingest([{"id": "story", "text": story(2)}]))
        assert [match.id for match in index.find(story(2))] == ["story"]


def test_more_ids_than_one_clause_may_hold(server_place):
    server_place.create(shards=1, max_terms_count=10)
    records = [{"id": str(n), "text": story(n)} for n in range(12)]
    index = server_place.open()
    for _ in range(2):  # a replay looks up every id
        assert [verdict.status for verdict in index.ingest(records)] == ["unique"] * 12
    chosen = {"bool": {"must_not": [{"terms": {"_id": [str(n) for n in range(11)]}}]}}
    assert [len(index.find(story(n), filter=chosen)) for n in (10, 11)] == [0, 1]


def test_many_look_ups_share_a_request(server_place, proxy):
    plant(server_place)
    with Index(proxy.url, server_place.name) as index:
        index.find(Fingerprint(CENTRE), 3)
        proxy.requests.clear()
        queries = [Fingerprint(CENTRE), *(Fingerprint(n * 0x1_2345_6789_ABCD) for n in range(499))]
        assert listed(index.find_many(queries, 3)[0]) == scan(planted(), CENTRE, 3)
    assert len(proxy.requests) == 1


@pytest.mark.faults
@pytest.mark.parametrize("endpoint", ["_search", "_search/scroll"])
@pytest.mark.parametrize(("fault", "cause"), [("lose_shard", "lost 1 of 3"), ("time_out", "timed")])
def test_a_partial_reply_is_an_error(server_place, proxy, endpoint, fault, cause):
    plant(server_place, max_result_window=50)
    expected = scan(planted(), CENTRE, 7)
    with Index(connect(proxy.url, retry_for=1), server_place.name) as index:
        assert listed(index.find(Fingerprint(CENTRE))) == expected
        getattr(proxy.on(endpoint, "POST", times=None), fault)()
        with pytest.raises(IncompleteSearchError, match=cause):
            index.find(Fingerprint(CENTRE))
        with pytest.raises(IncompleteSearchError, match=cause):
            index.nearest(Fingerprint(CENTRE))

        proxy.heal()
        getattr(proxy.on(endpoint, "POST"), fault)()
        assert listed(index.find(Fingerprint(CENTRE))) == expected


@pytest.mark.parametrize(("status", "scripts"), [(500, 2), (400, 1)])
def test_only_a_refusal_turns_scripts_off(server_place, proxy, status, scripts):
    plant(server_place)
    expected = scan(planted(), CENTRE, 3)

    def has_script(request):
        return b'"script"' in request.body

    proxy.on("_search", where=has_script).fail(status)
    with Index(proxy.url, server_place.name) as index:
        for _ in range(2):
            assert listed(index.find(Fingerprint(CENTRE), 3)) == expected
    assert sum(map(has_script, proxy.sent("_search"))) == scripts


@pytest.mark.faults
def test_two_nodes_give_the_same_answers(two_nodes, index_name):
    place = ServerPlace(two_nodes, index_name)
    plant(place, shards=4, max_result_window=200)
    shards = two_nodes.request("GET", f"/_cat/shards/{index_name}")
    assert len({shard["node"] for shard in shards if int(shard["docs"])}) == 2
    with place.open() as index:
        assert_exact(index, range(12))
