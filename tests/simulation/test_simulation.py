"""The write pipeline keeps its promises under faults, and the simulation would notice if not."""

from collections import Counter
from dataclasses import replace

import pytest

from es_simhash.core import judging
from es_simhash.core.documents import Change, Outcome
from es_simhash.core.settings import Settings
from es_simhash.pipeline import triggers
from es_simhash.pipeline.batch_writer import BatchWriter
from es_simhash.pipeline.races import Unchecked
from es_simhash.pipeline.recent import Recent
from es_simhash.stores.server import turns
from tests.simulation import invariants
from tests.simulation.cluster import Cluster
from tests.simulation.living import LivingWorld, draw_living
from tests.simulation.network import FAULTS
from tests.simulation.plan import Job, Weather, draw
from tests.simulation.replay import replay
from tests.simulation.simulation import simulate
from tests.simulation.store import ModelStore
from tests.stores import ServerPlace
from tests.texts import repost, story

SCHEDULES = 300


def test_no_schedule_breaks_an_invariant():
    fired, excuses = Counter(), set()
    for seed in range(SCHEDULES):
        report = simulate(draw(seed))
        assert not report.broken, f"see `python -m tests.simulation --show {seed}`"
        fired += report.fired
        excuses |= {breach.excuse for breach in report.mended}
    assert fired.keys() >= {*FAULTS, "one shard refreshed", "late write", "item rejected"}
    assert excuses <= {invariants.KILLED}


def test_nor_does_one_under_the_story_rule():
    assert [seed for seed in range(25) if simulate(draw(seed, {"match": "story"})).broken] == []


def test_nor_does_one_with_takeovers_an_editor_and_retention():
    seeds = range(60)
    reports = [simulate(draw_living(seed), LivingWorld) for seed in seeds]
    assert [seed for seed, report in zip(seeds, reports, strict=True) if report.broken] == []
    fired = {event for report in reports for event in report.fired}
    assert fired >= {"deleted", "rewritten in place", "separate", "merge", "promote"}


@pytest.mark.parametrize("seed", [140, 367])
def test_nor_does_a_takeover_that_meets_an_editors_separation(seed):
    assert not simulate(draw_living(seed, {"match": "story"}), LivingWorld).broken


def test_repair_mends_what_a_late_writer_that_was_killed_left_behind():
    writers = [[Job("add", [{"id": id, "text": story(2)}], "tag", 1, None, 0)] for id in "ab"]
    weather = Weather(["pause past the lease"] * 2 + ["kill"], 3, 1, 0, False)
    for seed in range(SCHEDULES):
        plan = replace(draw(seed), writers=writers, exclusive=True, old_documents=[])
        report = simulate(replace(plan, weather=weather))
        assert not report.broken
        if report.mended:
            break
    assert [breach.excuse for breach in report.mended] == [invariants.KILLED]


def test_a_seed_decides_the_whole_schedule():
    for seed in range(5):
        first, second = (simulate(draw(seed)).log for _ in range(2))
        assert [(*call[:3], call.answer) for call in first] == [
            (*call[:3], call.answer) for call in second
        ]


def no_second_judgement(patch):
    patch(Unchecked, "in_doubt", lambda self: [])


def no_lease(patch):
    opened = ModelStore.__init__
    patch(ModelStore, "__init__", lambda *arguments: opened(*arguments[:-1], exclusive=False))


def no_refresh_in_a_turn(patch):
    opened = turns.Turns.__init__
    patch(turns.Turns, "__init__", lambda self, register, _: opened(self, register, lambda: None))


def no_word_of_replaced_keepers(patch):
    patch(triggers, "changed_keepers", lambda *_: [])


def no_recent_writes(patch):
    patch(Recent, "add", lambda *_: None)


def no_rounds(patch):
    patch(judging._Rounds, "assign", lambda *_: 0)


def no_word_of_errors(patch):
    patch(BatchWriter, "_send", lambda *a, send=BatchWriter._send: _all_well(send(*a)))


def _all_well(outcomes):
    return {at: Outcome(outcome.address, outcome.version) for at, outcome in outcomes.items()}


def no_partial_updates(patch):
    def written_whole(document, stored, marks, decide=judging._change):
        if document.mode != "in_place":
            return decide(document, stored, marks)
        return Change("put", document.address, document.source, marks, stored.version)

    patch(judging, "_change", written_whole)


def no_end_to_a_lease(patch):
    patch(turns, "LEASE_SECONDS", 1e9)


@pytest.mark.parametrize(
    ("sabotage", "invariant"),
    [
        (no_word_of_errors, "one verdict"),
        (no_word_of_errors, "no story is lost"),
        (no_partial_updates, "fields are unchanged"),
        (no_second_judgement, "no two keepers match"),
        (no_end_to_a_lease, "every writer ends"),
    ],
)
def test_a_missing_safeguard_is_found(monkeypatch, sabotage, invariant):
    sabotage(monkeypatch.setattr)
    reports = (simulate(draw(seed)) for seed in range(SCHEDULES))
    assert any(breach.invariant == invariant for report in reports for breach in report.broken)


@pytest.mark.parametrize(
    ("sabotage", "invariant"),
    [
        (no_rounds, "none lacks a keeper"),
        (no_word_of_replaced_keepers, "none lacks a keeper"),
        (no_lease, "no two keepers match"),
        (no_refresh_in_a_turn, "no two keepers match"),
        (no_recent_writes, "no two keepers match"),
    ],
)
def test_so_is_one_whose_damage_the_check_would_mend(monkeypatch, sabotage, invariant):
    no_second_judgement(monkeypatch.setattr)

    def shows_it(plan):
        with monkeypatch.context() as sabotaged:
            sabotage(sabotaged.setattr)
            broken = {breach.invariant for breach in simulate(plan).broken}
        return invariant in broken and not simulate(plan).broken

    assert any(shows_it(draw(seed)) for seed in range(SCHEDULES))


def test_opposite_orders_need_conditional_writes(monkeypatch):
    both = [{"id": "a", "text": story(2)}, {"id": "b", "text": repost(2)}]
    writers = [[Job("add", records, "tag", 1, None, 0)] for records in (both, both[::-1])]
    plans = [replace(draw(n), writers=writers, exclusive=False, old_documents=[]) for n in range(9)]
    assert not any(simulate(plan).broken for plan in plans)
    no_second_judgement(monkeypatch.setattr)

    def orphans():
        found = (breach for plan in plans for breach in simulate(plan).broken)
        return [breach for breach in found if breach.invariant == "none lacks a keeper"]

    assert not orphans()
    monkeypatch.setattr(Cluster, "meets_condition", lambda *_: True)
    assert orphans()


@pytest.mark.faults
@pytest.mark.parametrize("seed", range(4))
def test_the_model_answers_as_a_server_does(server, index_name, seed):
    plan = draw(seed)
    plan = replace(plan, weather=replace(plan.weather, shards_refresh_apart=False))
    replay(simulate(plan).log, ServerPlace(server, index_name), plan.shards, Settings())
