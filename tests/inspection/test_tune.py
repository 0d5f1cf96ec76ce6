import pytest

from es_simhash import InputError, SimhashWarning, UsageError, dedup, tune
from tests.command import run, write_lines
from tests.inspection.samples import NEWS, NEWS_FILE, STORIES, STORIES_FILE, drifting, fill, stories

pytestmark = pytest.mark.filterwarnings("ignore:at min_similarity")


def duplicates(documents, threshold, **settings):
    rule = {"min_similarity": threshold.min_similarity, "max_distance": threshold.max_distance}
    return [verdict for verdict in dedup(documents, **rule, **settings) if verdict.duplicate_of]


def current(tuning):
    (threshold,) = (threshold for threshold in tuning.thresholds if threshold.is_current)
    return threshold


def test_counts_and_edges_are_those_of_dedup_when_everything_fits():
    documents = drifting(480)  # more than one batch
    tuning = tune(documents, examples=2)
    assert (tuning.documents, tuning.sampled, tuning.has_more) == (1200, 1200, False)
    assert len({threshold.duplicates for threshold in tuning.thresholds}) == 12
    texts = {document["id"]: document["text"] for document in documents}
    for threshold in tuning.thresholds:
        expected = {verdict.id: verdict for verdict in duplicates(documents, threshold)}
        assert (threshold.duplicates, threshold.margin) == (len(expected), 0)
        lowest = sorted(verdict.similarity for verdict in expected.values())[:2]
        assert [pair.duplicate.similarity for pair in threshold.examples] == lowest
        for pair in threshold.examples:
            assert pair.keeper.id == expected[pair.duplicate.id].duplicate_of
            assert pair.keeper.text == texts[pair.keeper.id]


def test_a_small_sample_still_sees_the_duplicates():
    documents = drifting(600) + stories([0, 200])
    tuning = tune(documents, sample=300)
    for threshold in tuning.thresholds:
        truth = len(duplicates(documents, threshold))
        assert 0 < threshold.margin < 0.06 * len(documents)
        assert abs(threshold.duplicates - truth) <= 1.5 * threshold.margin, threshold


def test_the_rule_asked_for_joins_the_others_and_shares_its_limits():
    tuning = tune(NEWS, min_similarity=0.85, same_figures=True)
    assert len(tuning.thresholds) == 13
    assert (current(tuning).min_similarity, current(tuning).duplicates) == (0.85, 3)
    assert {threshold.figures_differ for threshold in tuning.thresholds} == {0}


def test_ready_fingerprints_have_only_distances():
    tuning = tune(
        [{"hash": "00000000000000ff"}, {"hash": "000000000000000f"}], fingerprint_field="hash"
    )
    counts = {threshold.max_distance: threshold.duplicates for threshold in tuning.thresholds}
    assert counts == {0: 0, 3: 0, 5: 1, 7: 1, 9: 1, 11: 1}
    assert current(tuning).examples[0].duplicate.similarity is None
    assert tuning.story is None


def test_an_index_that_was_never_backfilled_stays_as_it_was(place):
    place.put({document["id"]: document for document in NEWS})
    before = place.documents()
    with place.open(match="similar") as index:
        assert current(index.tune()).duplicates == 4
        narrowed = index.tune(query={"ids": {"values": ["metro", "metro-repost", "tea"]}})
        assert (narrowed.documents, current(narrowed).duplicates) == (3, 1)
        assert index.status().settings is None
    assert place.documents() == before


def test_an_index_may_be_tried_with_other_settings(place):
    fill(place, NEWS, max_distance=3)
    with place.open() as index:
        assert current(index.tune()).max_distance == 3
    arguments = ["--recipe", "words", "--min-similarity", "0.75", "--json"]
    (found,) = run("tune", *place.arguments, *arguments).lines
    assert [one["min_similarity"] for one in found["thresholds"] if one["is_current"]] == [0.75]


def test_the_command_says_what_its_numbers_mean():
    assert "exact counts for 11 documents" in run("tune", NEWS_FILE).err
    result = run("tune", NEWS_FILE, "--limit", 9, "--sample", 8, "--examples", 3)
    assert "estimates for the first 9 documents, from 8" in result.err
    assert "±" in result.out
    assert "[-4.2-]{+2.4+}" in result.out


def test_unreadable_records_are_left_out_and_fail_the_command(tmp_path):
    documents = [*NEWS, {"id": "odd", "text": {"body": "an object"}}]
    with pytest.warns(SimhashWarning, match="left out as unreadable: 1, first 'text' is an object"):
        assert tune(documents).failed == 1
    assert "(current)" in run("tune", write_lines(tmp_path / "a.jsonl", documents), expect=1).out


DECISIONS = [
    {"action": "separate", "ids": ["bridge-cut", "bridge"], "time": "2026-03-05T09:00:00Z"},
    {"action": "merge", "ids": ["bridge-copy", "bridge-cut"]},
    {"action": "merge", "ids": ["bridge", "bridge-cut"], "time": "2026-03-05T10:00:00Z"},
    {"action": "separate", "ids": ["dividend-alder", "dividend-harbor"]},
    {"action": "promote", "ids": ["metro"]},
]


@pytest.mark.parametrize("settings", [{}, {"match": "similar"}], ids=str)
def test_the_story_rule_is_tried_on_every_document(settings):
    documents = [*STORIES, *drifting(30)]
    tuning = tune(documents, sample=20, **settings)
    expected = sum(bool(verdict.duplicate_of) for verdict in dedup(documents, match="story"))
    assert (tuning.story.duplicates, tuning.story.margin) == (expected, 0)
    assert tuning.story.is_current == (not settings)
    assert tuning.story.examples[0].duplicate.relation
    counts = [threshold.duplicates for threshold in tune(documents, sample=20).thresholds]
    assert [threshold.duplicates for threshold in tuning.thresholds] == counts
    assert tuning.best == ()


@pytest.mark.parametrize("sample", [1, 7])
def test_the_rule_that_agrees_best_with_the_editor(tmp_path, sample):
    tuning = tune(
        STORIES,
        sample=sample,
        overrides=write_lines(tmp_path / "o.jsonl", DECISIONS),
        match="similar",
    )
    assert (tuning.decisions, tuning.best, tuning.story.mistakes) == (3, (tuning.story,), 0)
    assert (current(tuning).wrongly_merged, current(tuning).wrongly_separated) == (1, 2)


def test_the_command_names_the_best_rule(place, tmp_path):
    fill(place, STORIES, match="story")
    file = write_lines(tmp_path / "o.jsonl", DECISIONS)
    for subject in ([STORIES_FILE], place.arguments):
        out = run("tune", *subject, "--overrides", file).out
        assert "Agrees best with the editor, on 3 of 3 decisions: --match story\n" in out
    (found,) = run("tune", *place.arguments, "--overrides", file, "--json").lines
    assert (found["best"], found["story"]["is_current"]) == (["--match story"], True)


def test_decisions_that_cannot_be_used(tmp_path):
    def tuned(*decisions):
        return tune(STORIES, overrides=write_lines(tmp_path / "o.jsonl", decisions))

    stranger = {"action": "merge", "ids": ["bridge", "gone"]}
    with pytest.warns(SimhashWarning, match="1 of 4 decisions name a document that was not read"):
        assert tuned(*DECISIONS, stranger).decisions == 3
    with pytest.raises(InputError, match="not read, first 'gone'"):
        tuned(stranger)
    with pytest.raises(InputError, match="no merge or separate"):
        tuned(DECISIONS[-1])


def test_bad_input():
    with pytest.raises(InputError, match="no document has a text in body; check --field"):
        tune(NEWS[:1], fields="body")
    with pytest.raises(UsageError, match="sample and limit are 1 or more"):
        tune(NEWS, sample=0)
    assert "give files or --index" in run("tune", expect=2).err
    assert "not both" in run("tune", NEWS_FILE, "--index", "a.db", expect=2).err
