import shlex

import pytest

from es_simhash import Index, Problem, UnsuitableIndexError, UsageError, index_fields
from tests.command import run
from tests.inspection.samples import NEWS, STORIES, fill, stories
from tests.stores import FilePlace
from tests.texts import repost, story

pytestmark = pytest.mark.filterwarnings("ignore:each document is updated in place")


def status_of(place, **settings):
    with place.open(**settings) as index:
        return index.status()


def mend(place, problem):
    """Run the command that a problem names."""
    program, *arguments = shlex.split(problem.command.replace("FIELD", "text"))
    assert program == "es-simhash"
    run(*arguments, *place.arguments)


def test_an_override_does_not_show_among_the_settings(place):
    fill(place, NEWS)
    before = status_of(place).settings
    with place.open() as index:
        index.overrides.promote("tea")
    assert status_of(place).settings == before


def test_a_decision_that_is_not_in_effect_is_a_problem(place):
    with place.open() as index:
        texts = {"a": story(2), "b": repost(2), "gone": story(4)}
        list(index.ingest({"id": id, "text": text} for id, text in texts.items()))
        before = place.documents()
        index.overrides.promote("b")
        index.overrides.promote("gone")
    place.delete("gone")
    place.put({id: before[id] for id in "ab"})  # as from a snapshot
    (problem,) = status_of(place).problems
    assert (problem.kind, problem.message[:8]) == ("overrides", "1 of the")
    mend(place, problem)
    assert status_of(place).problems == ()


def test_totals_of_the_example(place):
    fill(place, NEWS, match="similar")
    (found,) = run("status", *place.arguments, "--json", "--check").lines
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
    assert problem.command in run("status", *place.arguments, "--check", expect=1).out
    mend(place, problem)
    assert (status_of(place).duplicates, status_of(place).problems) == (3, ())


def test_an_index_keeps_the_threshold_rule_and_is_told_how_to_move(place):
    fill(place, STORIES[:3], match="similar")
    found = status_of(place)
    assert (found.duplicates, found.problems, found.settings["match"]) == (1, (), None)
    assert found.to_story_rule in run("status", *place.arguments).out
    mend(place, Problem("pending", "", f"{found.to_story_rule} --order-by published"))
    moved = status_of(place)
    assert (moved.duplicates, moved.settings["match"], moved.to_story_rule) == (2, "story", None)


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
    monkeypatch.setattr("es_simhash.inspection.checks.DEFAULT_BATCH_SIZE", 4)
    fill(place, stories([7, 3, 2, 5]))
    place.delete("0-0")
    place.delete("2-0")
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


def raced(place, tmp_path, ours, theirs, **settings):
    """Leaves what two writers would who did not see each other's documents."""
    fill(place, ours, **settings)
    apart = FilePlace(tmp_path / "apart.db")
    fill(apart, theirs, **settings)
    place.put(apart.documents())


RULES = [{}, {"max_distance": 11}, {"match": "story"}]


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_double_keepers_are_those_that_repair_finds(place, tmp_path, rule):
    theirs = [{"id": f"late-{n}", "text": repost(n) if n % 2 else story(n)} for n in range(6)]
    raced(place, tmp_path, stories([0] * 10), theirs, **rule)
    found = status_of(place)
    assert (found.keepers, found.double_keepers) == (16, 6)
    assert [problem.kind for problem in found.problems] == ["double_keepers"]
    assert "No problems" not in run("status", *place.arguments).out
    with place.open() as index:
        assert index.repair().rival_keepers == 6
    assert status_of(place).problems == ()


def test_double_keepers_are_estimated_from_a_sample(place, tmp_path):
    theirs = [{"id": f"late-{n}", "text": repost(n)} for n in range(100)]
    raced(place, tmp_path, stories([0] * 300), theirs)
    (found,) = run("status", *place.arguments, "--sample", 100, "--json").lines
    assert 70 <= found["double_keepers"] <= 130
    assert found["not_checked"][0].startswith("300 of 400 keepers")
    assert "Not checked\n  300 of 400" in run("status", *place.arguments, "--sample", 100).out
    with place.open() as index, pytest.raises(UsageError, match="sample is 1 or more"):
        index.status(sample=0)


def test_keepers_that_an_editor_separated_are_no_problem(place):
    fill(place, stories([1]))
    with place.open() as index:
        index.overrides.separate("0-0", "0-1")
        found = index.status()
    assert (found.keepers, found.problems) == (2, ())


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_an_edited_keeper_leaves_orphans(place, rule):
    fill(place, stories([3, 2, 0]), **rule)
    for id, seed in (("0-0", 100), ("1-2", 102)):
        place.edit(id, text=story(seed))
    found = status_of(place)
    assert [problem.kind for problem in found.problems] == ["edited", "orphans"]
    with place.open() as index:
        mended = index.repair()
    assert (found.edited, found.orphans) == (mended.edited, mended.orphans) == (2, 3)
    assert status_of(place).problems == ()


def test_a_keeper_deleted_since_the_last_refresh_leaves_orphans(server_place):
    fill(server_place, stories([3]))
    request, name = server_place.server.request, server_place.name
    request("PUT", f"{name}/_settings", {"refresh_interval": -1})
    request("POST", f"{name}/_refresh")
    request("DELETE", f"{name}/_doc/0-0")
    found = status_of(server_place)
    assert (found.keepers, found.orphans) == (1, 3)
    assert "last refresh" in found.not_checked[-1]


def test_texts_left_out_of_the_source_are_not_taken_for_edits(server_place):
    mappings = {"_source": {"excludes": ["text"]}}
    server_place.server.request("PUT", server_place.name, {"mappings": mappings})
    fill(server_place, stories([2]))
    found = status_of(server_place)
    assert (found.duplicates, found.problems) == (2, ())
    assert "`_source` does not hold" in found.not_checked[0]


def test_relations_are_counted(place):
    fill(place, STORIES, match="story")
    assert status_of(place).relations == {"copy": 1, "shorter": 1, "longer": 1}
    out = run("status", *place.arguments).out
    assert "1 copy, 1 longer (has text of its own), 1 shorter" in out
    assert "No problems found" in out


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
