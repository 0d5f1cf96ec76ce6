"""`find` returns what a scan of every fingerprint returns."""

import uuid
from contextlib import ExitStack
from functools import cache

import pytest

from es_simhash import Fingerprint, Index, fingerprint
from tests.search import haystack
from tests.search.haystack import CENTRE, CENTRES, COPIED_TEXT, everything, listed, plans, scan
from tests.servers import server_names
from tests.stores import FilePlace, ServerPlace


@pytest.fixture(scope="module")
def haystack_on(server_named, tmp_path_factory):
    """Builds the large index once a store."""
    with ExitStack() as stack:

        @cache
        def build(store):
            if store == "embedded":
                place = FilePlace(tmp_path_factory.mktemp("haystack") / "index.db")
            else:
                place = ServerPlace(server_named(store), f"test-{uuid.uuid4().hex[:12]}")
                stack.callback(place.server.delete_everything_named, place.name)
            place.create(shards=3)
            haystack.build(place)
            return place

        yield build


@pytest.fixture(params=["embedded", *server_names()])
def index(request, haystack_on):
    with haystack_on(request.param).open() as index:
        yield index


def test_the_haystack_has_neighbours_at_every_distance():
    for centre in CENTRES:
        assert {distance for distance, _ in scan(haystack.planted(), centre, 13)} == set(range(14))


@pytest.mark.parametrize("k", range(12))
def test_every_distance_on_every_plan(index, k):
    for centre in CENTRES:
        expected = scan(everything(), centre, k)
        for plan in plans(k):
            assert listed(index.find(Fingerprint(centre), k, plan=plan)) == expected, plan


@pytest.mark.parametrize("k", [0, 3, 7, 11])
def test_batched_look_ups(index, k):
    centres = [*CENTRES, *list(haystack.planted().values())[::60], CENTRE]
    found = index.find_many(map(Fingerprint, centres), k)
    assert list(map(listed, found)) == [scan(everything(), centre, k) for centre in centres]


@pytest.mark.parametrize(("plan", "k"), [("bands", 3), ("blocks", None)])
def test_more_copies_than_the_result_window_holds(index, plan, k):
    expected = scan(everything(), fingerprint(COPIED_TEXT).value, 3)
    assert len(expected) == 12_000
    assert listed(index.find(COPIED_TEXT, k, plan=plan)) == expected


def test_a_limit_keeps_the_closest(index):
    found = index.find(Fingerprint(CENTRE), 11, limit=40)
    assert listed(found) == scan(everything(), CENTRE, 11)[:40]


def test_a_bare_fingerprint_reaches_seven_bits(index):
    found = index.find(Fingerprint(CENTRE))
    assert listed(found) == scan(everything(), CENTRE, 7)
    assert {(match.similarity, match.figures_differ) for match in found} == {(None, None)}


def test_scripts_are_used_where_the_server_has_them(server, haystack_on, proxy):
    with Index(proxy.url, haystack_on(server.name).name) as index:
        index.find(Fingerprint(CENTRE), 7)
        proxy.requests.clear()
        assert listed(index.find(Fingerprint(CENTRE), 7)) == scan(everything(), CENTRE, 7)
    assert (b'"script"' in proxy.requests[0].body) == server.has_painless
    assert [request.status for request in proxy.requests if request.status != 200] == []
    if server.has_painless:
        assert len(proxy.requests) == 1


@pytest.mark.usefixtures("no_expensive_queries")
def test_the_answer_is_the_same_where_scripts_are_forbidden(server, haystack_on):
    with haystack_on(server.name).open() as index:
        for k in range(12):
            for plan in plans(k)[1:]:
                found = index.find(Fingerprint(CENTRE), k, plan=plan)
                assert listed(found) == scan(everything(), CENTRE, k), (k, plan)
