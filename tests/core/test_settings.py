from datetime import date, datetime, timedelta, timezone

import pytest

from es_simhash import InputError, SimhashWarning, UsageError
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.core.times import instant_ms

MARCH_FIRST = 1_772_323_200_000


def test_the_stamp_of_the_defaults_never_changes():
    assert Settings().stamp == "0b2528d1"


def test_settings_survive_storing():
    chosen = chosen_settings(fields=["a", "b.c"], max_distance=0, within="72h", time_field="t")
    settings = resolve(chosen)
    assert Settings.from_stored(settings.to_stored()) == settings
    assert (settings.min_similarity, settings.rule.within_ms) == (None, 72 * 3_600_000)


def test_another_spelling_is_no_conflict():
    stored = resolve(chosen_settings(within="72h", time_field="t"))
    same = chosen_settings(within=timedelta(days=3), recipe="shingles", fields="text", scope="")
    assert resolve(same, stored) == stored


def test_a_conflict_names_both_values():
    with pytest.raises(UsageError, match=r"max_distance null, min_similarity 0\.7.*max_distance 3"):
        resolve(chosen_settings(max_distance=3), Settings())


@pytest.mark.parametrize(
    ("chosen", "rule"),
    [
        ({}, ("story", None, None)),
        ({"recipe": "classic", "same_figures": True}, ("story", None, None)),
        ({"match": "similar"}, (None, 0.7, None)),
        ({"min_similarity": 0.8}, (None, 0.8, None)),
        ({"max_distance": 3}, (None, None, 3)),
        ({"fingerprint_field": "value"}, (None, None, 7)),
    ],
)
def test_the_story_rule_is_the_default_unless_a_threshold_is_chosen(chosen, rule):
    settings = resolve(chosen_settings(**chosen))
    assert (settings.match, settings.min_similarity, settings.max_distance) == rule
    assert resolve({}, settings) == settings


def test_a_change_keeps_what_is_not_named():
    stored = resolve(chosen_settings(fields="body", scope="tenant"))
    changed = resolve(chosen_settings(recipe="words", scope=""), stored, change=True)
    assert changed == Settings(
        recipe="words-1", fields=("body",), match="story", min_similarity=None
    )


def test_a_low_threshold_warns_with_the_expected_recall():
    with pytest.warns(SimhashWarning, match="expected recall is 54%"):
        chosen_settings(min_similarity=0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_distance": 12}, "more than 11"),
        ({"max_distance": -1}, "number of bits"),
        ({"max_distance": 2.5}, "number of bits"),
        ({"min_similarity": 70}, "at most 1"),
        ({"min_similarity": float("nan")}, "at most 1"),
        ({"fields": []}, "one or more names"),
        ({"within": "72h"}, "go together"),
        ({"within": "72", "time_field": "t"}, "not a duration"),
        ({"fingerprint_field": "f", "min_similarity": 0.8}, "no sketch"),
    ],
)
def test_wrong_settings_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        resolve(chosen_settings(**options))


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01",
        "2026-03-01T08:00:00+08:00",
        "2026-03-01 00:00:00.000Z",
        "2026/3/1",
        "2026年3月1日",
        "20260301",
        20260301,
        "20260301000000",
        "Sun, 01 Mar 2026 00:00:00 GMT",
        "1-MAR-2026 00:00:00.00",
        MARCH_FIRST,
        MARCH_FIRST // 1000,
        str(MARCH_FIRST),
        date(2026, 3, 1),
        datetime(2026, 3, 1, 8, tzinfo=timezone(timedelta(hours=8))),
    ],
)
def test_times_as_people_write_them(value):
    assert instant_ms(value) == MARCH_FIRST


@pytest.mark.parametrize(
    "value", ["01/03/2026", "March", "10:30", "soon", "", True, 1e300, {"a": 1}]
)
def test_a_time_is_never_guessed(value):
    with pytest.raises(InputError, match="not an unambiguous time"):
        instant_ms(value)
