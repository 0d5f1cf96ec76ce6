"""Weights that are learnt from an editor's decisions, and their use as a setting."""

import json

import pytest

from es_simhash import Override, UsageError, compare, dedup, tune
from es_simhash.core.settings import Settings
from es_simhash.core.story.model import released_model
from tests.command import run, write_lines
from tests.texts import story

pytestmark = pytest.mark.filterwarnings("ignore:each document is updated in place")
RELEASED = released_model().tests
STRICT = RELEASED | {"overlap": {"bias": -9}}
"""Only the very same words match."""


def paired(first, count, second_of):
    texts = {n: story(2 * n, words=120) + "." for n in range(first, first + count)}
    return [
        {"id": f"{side}{n}", "text": text if side == "a" else second_of(text, n)}
        for n, text in texts.items()
        for side in "ab"
    ]


def decided(action, numbers):
    return [Override(action, (f"a{n}", f"b{n}")) for n in numbers]


def merged(records, **settings):
    return [int(v.id[1:]) for v in dedup(records, match="story", **settings) if v.duplicate_of]


def merged_in(place):
    stored = place.documents().items()
    return sorted(int(id[1:]) for id, one in stored if one["simhash"]["duplicate"])


# To this editor, a notice with another amount is another notice. A byline still makes a copy.
AMOUNTS = [
    record | {"text": f"{record['text']} The fee is {n + 1}00 for 12 months, or 3 terms."}
    for n, record in enumerate(paired(0, 20, lambda text, _: text))
]
BYLINES = paired(20, 10, lambda text, _: f"By Tomas Reed\n\n{text}")
NOTICES = AMOUNTS + BYLINES


def test_decisions_carry_over_to_other_pairs_of_their_kind_and_no_others(tmp_path):
    assert merged(NOTICES) == list(range(30))
    path = tmp_path / "weights.json"
    learning = tune(NOTICES, overrides=decided("separate", range(10)), save_weights=path).learning
    assert (learning.before, learning.after, learning.is_changed) == (0, 10, True)
    assert json.loads(path.read_text()) == learning.weights
    assert path.stat().st_size < 4000
    for weights in (path, str(path), learning.weights):
        assert merged(NOTICES, weights=weights) == list(range(20, 30))
    assert not compare(AMOUNTS[-2]["text"], AMOUNTS[-1]["text"], weights=path).duplicate


def test_decisions_without_a_pattern_leave_the_weights_as_they_were(tmp_path):
    decisions = decided("merge", range(20, 28)) + decided("separate", [28, 29])
    file = write_lines(
        tmp_path / "o.jsonl", [{"action": o.action, "ids": o.ids} for o in decisions]
    )
    records, path = write_lines(tmp_path / "r.jsonl", BYLINES), tmp_path / "weights.json"
    out = run("tune", records, "--overrides", file, "--save-weights", path).out
    assert "before learning         8\n" in out
    assert "Learning did not help" in out
    assert json.loads(path.read_text()) == RELEASED


def test_an_index_learns_from_its_own_overrides_and_stores_the_weights(place, tmp_path):
    path = tmp_path / "weights.json"
    with place.open(match="story") as index:
        list(index.ingest(NOTICES))
        with pytest.raises(UsageError, match="no decisions to learn from"):
            index.tune(save_weights=path)
        for n in range(10):
            index.overrides.separate(f"a{n}", f"b{n}")
    out = run("tune", *place.arguments, "--save-weights", path).out
    assert "before learning         0\n  after, cross-validated  10\n" in out

    refusal = run("backfill", *place.arguments, "--weights", path, expect=2).err
    assert "weights null" in refusal
    assert "bias" not in refusal
    run("backfill", *place.arguments, "--weights", path, "--change-settings")
    assert merged_in(place) == list(range(20, 30))

    other_amount = {"id": "c19", "text": AMOUNTS[-1]["text"].replace(" 4000 ", " 7100 ")}
    with place.open() as index:
        assert index.settings.weights == json.loads(path.read_text())
        assert not index.find(other_amount["text"])
        assert index.add(other_amount).status == "unique"
        assert len(index.status().settings["weights"]) == 8
    run("backfill", *place.arguments, "--weights", "", "--change-settings")
    assert merged_in(place) == sorted([*range(10, 30), 19])


def test_weights_need_format_3_and_go_with_the_story_rule(place):
    with place.open(weights=STRICT) as index:
        assert not any(verdict.duplicate_of for verdict in index.ingest(BYLINES))
        stored = index.settings.to_stored()
        assert (stored["format"], stored["match"], stored["weights"]) == (3, "story", STRICT)
        assert (
            Settings.from_stored(json.loads(json.dumps(stored, sort_keys=True))) == index.settings
        )
    with place.open(match="similar") as index:
        index.backfill(change_settings=True)
    with place.open() as index:
        assert "weights" not in index.settings.to_stored()
    with pytest.raises(UsageError, match="weights belong to the story rule"):
        dedup(BYLINES, weights=STRICT, min_similarity=0.8)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (None, "cannot be read"),
        ("{", "not one JSON object"),
        ("[]", "exactly the tests overlap, message"),
        (json.dumps(RELEASED | {"reply": {}}), "reply needs an object with a bias"),
        (json.dumps(RELEASED | {"reply": {"bias": 1, "x": 1}}), "reply has no measure 'x'"),
        (json.dumps(RELEASED | {"reply": {"bias": "1"}}), "reply.bias is a number"),
        (json.dumps(RELEASED | {"reply": {"bias": float("nan")}}), "not nan"),
        (json.dumps(RELEASED | {"form": {"bias": 1, "common": 1}}), "to 0, not 1"),
    ],
    ids=range(8),
)
def test_unusable_weights(tmp_path, content, why):
    path = tmp_path / "weights.json"
    if content:
        path.write_text(content)
    with pytest.raises(UsageError, match=f"{why}.*tune --save-weights"):
        dedup(BYLINES, weights=path)


def test_a_place_that_cannot_take_the_weights_is_refused_at_once(tmp_path):
    for path in (tmp_path, tmp_path / "none" / "weights.json"):
        with pytest.raises(UsageError, match="name a file in a folder"):
            tune([], overrides=decided("merge", [1]), save_weights=path)


def test_an_editor_can_teach_that_a_headline_with_another_word_is_the_same(tmp_path):
    lines = [
        {
            "id": f"{side}{n}",
            "text": f"{story(2 * n, words=6)} {verb} {story(2 * n + 100, words=4)}",
        }
        for n in range(20)
        for side, verb in (("a", "opens"), ("b", "starts"))
    ]
    assert merged(lines) == []
    tune(lines, overrides=decided("merge", range(10)), save_weights=tmp_path / "weights.json")
    assert merged(lines, weights=tmp_path / "weights.json") == list(range(20))
