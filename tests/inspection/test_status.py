import shlex

import pytest

from es_simhash import Index, UnsuitableIndexError, index_fields
from tests.command import run
from tests.inspection.samples import NEWS, fill, stories
from tests.texts import story

pytestmark = pytest.mark.filterwarnings("ignore:each document is updated in place")


def status_of(place, **settings):
    with place.open(**settings) as index:
        return index.status()


def mend(place, problem):
    """Run the command that a problem names."""
    program, *arguments = shlex.split(problem.command.replace("FIELD", "text"))
    assert program == "es-simhash"
    run(*arguments, *place.arguments)


def test_totals_of_the_example(place):
    fill(place, NEWS)
    (found,) = run("status", *place.arguments, "--json").lines
    expected = {
        "recipe": "shingles-1",
        "documents": 11,
        "fingerprinted": 10,
        "no_text": 1,
        "pending": 0,
        "keepers": 6,
        "duplicates": 4,
        "figures_differ": 1,
        "groups": 3,
        "orphans": 0,
        "problems": [],
    }
    assert {name: found[name] for name in expected} == expected
    largest = found["largest_groups"][0]
    assert (largest["keeper"]["id"], largest["size"]) == ("metro", 3)


def test_an_index_with_no_fingerprints_is_told_to_backfill(place):
    place.put({document["id"]: document for document in NEWS})
    found = status_of(place)
    assert (found.recipe, found.documents, found.fingerprinted, found.groups) == (None, 11, 0, 0)
    (problem,) = found.problems
    assert problem.kind == "pending"
    assert problem.command in run("status", *place.arguments).out
    mend(place, problem)
    assert (status_of(place).duplicates, status_of(place).problems) == (4, ())


def test_an_empty_index_has_no_problems(place):
    found = status_of(place)
    assert (found.documents, found.problems) == (0, ())


def test_a_missing_index_is_an_error(server_place):
    with pytest.raises(UnsuitableIndexError, match="there is no index"):
        status_of(server_place)


def test_documents_of_another_recipe(place):
    fill(place, NEWS)
    place.put({"old": {"text": story(2), **index_fields(story(2), recipe="classic")}})
    found = status_of(place)
    assert (found.other_recipe, found.pending, found.fingerprinted) == (1, 1, 10)
    (problem,) = found.problems
    assert problem.kind == "other_recipe"
    mend(place, problem)
    assert status_of(place).problems == ()


def test_orphans_are_those_that_repair_finds(place, monkeypatch):
    monkeypatch.setattr("es_simhash.inspection.status.DEFAULT_BATCH_SIZE", 4)
    fill(place, stories([7, 3, 2, 5]))
    place.delete("0-0")
    fill(place, [{"id": "2-0", "text": story(100)}])
    found = status_of(place)
    assert found.orphans == 9
    assert [group.keeper and group.keeper.id for group in found.largest_groups] == [
        None,
        "3-0",
        "1-0",
        None,
    ]
    assert [problem.command.split()[1] for problem in found.problems] == ["repair"]
    with place.open() as index:
        assert index.repair().orphans == 9
    assert status_of(place).problems == ()


def test_a_counted_token_skews_the_bands_of_the_classic_recipe(place):
    texts = [f"{story(2 * seed)} {'z' * 30}" for seed in range(200)]
    fill(place, texts, recipe="classic", max_distance=3)
    found = status_of(place)
    assert max(band.share for band in found.skewed_bands) > 0.1
    (problem,) = found.problems
    assert problem.kind == "skewed_bands"
    mend(place, problem)
    assert (status_of(place).keepers, status_of(place).problems) == (200, ())


def test_one_large_group_is_no_skew(place):
    fill(place, stories([150, 0, 0]))
    assert status_of(place).skewed_bands == ()


def test_the_command_names_another_target(server_place):
    server_place.put({"a": {"text": story(0)}})
    (problem,) = status_of(server_place, target="titles").problems
    assert "--target titles" in problem.command


def test_looking_only_reads(server_place, proxy):
    fill(server_place, NEWS)
    with Index(proxy.url, server_place.name) as index:
        index.status(), list(index.groups()), index.tune(), index.report(), index.kibana()
    endpoints = {request.path.rpartition("/")[2] for request in proxy.requests}
    assert endpoints <= {server_place.name, "_search", "scroll", "_mget"}
