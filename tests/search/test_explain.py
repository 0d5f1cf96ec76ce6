"""The request that `explain` shows is the one that runs."""

import json

import pytest

from es_simhash import Fingerprint, Index, UsageError, index_fields
from tests.command import run
from tests.texts import repost, story

HIGHEST = Fingerprint(2**64 - 1)


@pytest.fixture
def place(server_place):
    with server_place.open() as index:
        index.setup()
    texts = {"story": story(2), "repost": repost(2), "other": story(4), "highest": HIGHEST}
    server_place.put({id: index_fields(text) for id, text in texts.items()})
    return server_place


def run_in_console(place, printed):
    """Kibana reads every number as a double."""

    def exact(digits):
        assert abs(int(digits)) <= 2**53
        return int(digits)

    first_line, body = printed.split("\n", 1)
    reply = place.server.request(*first_line.split(), json.loads(body, parse_int=exact))
    return {hit["_id"] for hit in reply["hits"]["hits"]}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([story(2)], {"story", "repost"}),
        (["--fingerprint", HIGHEST, "--max-distance", 11], {"highest"}),
    ],
    ids=["bands", "blocks"],
)
def test_the_printed_request_runs(place, arguments, expected):
    printed = run("find", *arguments, "--explain", *place.arguments).out
    assert run_in_console(place, printed) == expected


@pytest.mark.usefixtures("no_expensive_queries")
def test_it_runs_where_scripts_are_forbidden(place):
    printed = run("find", story(2), "--explain", *place.arguments).out
    assert run_in_console(place, printed) == {"story", "repost"}


def test_it_is_what_find_sends(place, proxy):
    criteria = {"max_distance": 5, "filter": {"ids": {"values": ["story"]}}, "plan": "blocks"}
    with place.open() as index:
        explained = index.explain(story(2), **criteria)
    with Index(proxy.url, place.name) as index:
        index.find(story(2), **criteria)
    assert proxy.requests[-1].json == explained


def test_a_file_has_no_request(tmp_path):
    with pytest.raises(UsageError, match="for an index on a server"):
        Index.embedded(tmp_path / "index.db").explain("text")
