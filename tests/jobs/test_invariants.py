"""Any mix of our jobs and other people's writes leaves nothing lost, and `repair` mends it."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from es_simhash import index_fields
from es_simhash.core.covering import covers
from tests.jobs.model import TEXTS, assert_groups_are_true, closeness, unmarked

ids, texts = st.sampled_from("abcdefg"), st.sampled_from(TEXTS)
records = st.fixed_dictionaries({"id": ids, "text": texts, "n": st.integers(0, 2)})
removes = st.sampled_from(["covered", "all"])
has_documents = precondition(lambda self: self.expected)


class Writers(RuleBasedStateMachine):
    def __init__(self, place, **settings):
        super().__init__()
        self.place, self.index, self.expected = (
            place,
            place.open(**{"match": "similar"} | settings),
            {},
        )
        self.index.setup()
        for id in place.documents():
            place.delete(id)

    @rule(
        batch=st.lists(records, min_size=1, max_size=8),
        policy=st.sampled_from(["tag", "skip"]),
        remove=removes,
        batch_size=st.sampled_from([2, 100]),
    )
    def ingest(self, batch, policy, remove, batch_size):
        remove = remove if policy == "skip" else "covered"
        verdicts = self.index.ingest(batch, policy, remove=remove, batch_size=batch_size)
        for record, verdict in zip(batch, verdicts, strict=True):
            assert (verdict.id, verdict.error) == (record["id"], None)
            if verdict.skipped:
                assert policy == "skip"
                assert verdict.id not in self.expected
                assert verdict.covered_by in self.expected
            else:
                self.expected[verdict.id] = record

    @rule(record=records, with_fields=st.booleans())
    def put(self, record, with_fields):
        self.place.put(
            {record["id"]: record | (index_fields(record["text"]) if with_fields else {})}
        )
        self.expected[record["id"]] = record

    @has_documents
    @rule(data=st.data(), text=texts)
    def edit(self, data, text):
        id = data.draw(st.sampled_from(sorted(self.expected)))
        self.place.edit(id, text=text)
        self.expected[id] = self.expected[id] | {"text": text}

    @has_documents
    @rule(data=st.data())
    def delete(self, data):
        id = data.draw(st.sampled_from(sorted(self.expected)))
        self.place.delete(id)
        del self.expected[id]

    @has_documents
    @rule(remove=removes)
    def prune(self, remove):
        with tempfile.TemporaryDirectory() as folder:
            self.index.prune(confirm=True, backup=Path(folder, "backup"), remove=remove)
        left = self.place.documents()
        for id in self.expected.keys() - left.keys():
            text = self.expected.pop(id)["text"]
            self.assert_still_told(text, left)
            assert remove == "all" or any(covers(kept["text"], text) for kept in left.values())

    def assert_still_told(self, text, left):
        assert any(closeness(text, kept["text"]) for kept in left.values() if kept["text"])

    @has_documents
    @rule()
    def repair(self):
        assert not self.index.repair().judged.failed
        self.assert_repaired(self.place.documents())

    def assert_repaired(self, documents):
        assert_groups_are_true(documents)

    @invariant()
    def users_fields_are_as_last_written(self):
        assert unmarked(self.place.documents()) == self.expected

    def teardown(self):
        self.repair()
        self.index.close()


class Editors(Writers):
    """The same with takeovers and overrides. Deleting a keeper is what retention does."""

    def __init__(self, place):
        if place.open().settings.prefer:
            place.open().uninstall()
        super().__init__(place, prefer="n:desc")

    @precondition(lambda self: len(self.expected) > 1)
    @rule(data=st.data(), action=st.sampled_from(["separate", "merge", "promote"]))
    def override(self, data, action):
        # One decision a document, so that none contradicts another.
        free = self.expected.keys() - {id for one in self.index.overrides.list() for id in one.ids}
        free = sorted(id for id in free if self.expected[id]["text"])
        if len(free) > 1:
            ids = data.draw(st.permutations(free))[: 1 if action == "promote" else 2]
            getattr(self.index.overrides, action)(*ids)

    @precondition(lambda self: self.index.overrides.list())
    @rule(data=st.data())
    def undo(self, data):
        self.index.overrides.undo(data.draw(st.sampled_from(self.index.overrides.list())))

    def assert_still_told(self, text, left):
        assert left  # an editor may have merged it into any story

    def assert_repaired(self, documents):
        overrides = self.index.overrides.list()
        marks = {id: document["simhash"] for id, document in documents.items()}
        keepers = [one["group"] for one in marks.values() if not one["duplicate"]]
        assert sorted(keepers) == sorted({one["group"] for one in marks.values()})
        for one in overrides:
            groups = [marks[id]["group"] for id in one.ids if id in marks]
            if one.action == "separate":
                assert len(set(groups)) == len(groups)
            elif one.action == "promote" and groups:
                promoted = {other.ids[0] for other in overrides if other.action == "promote"}
                assert any(
                    not marks[id]["duplicate"] and marks[id]["group"] == groups[0]
                    for id in promoted & marks.keys()
                )
            elif not any(other.action == "separate" for other in overrides):
                assert len(set(groups)) <= 1
        if not overrides and not any(one.get("merged") for one in marks.values()):
            assert_groups_are_true(documents)


@pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")
@pytest.mark.parametrize("machine", [Writers, pytest.param(Editors, marks=pytest.mark.slow)])
def test_invariants_hold(place, machine):
    examples = settings().max_examples // (12 if place.is_server else 2)
    few = settings(max_examples=examples, stateful_step_count=12)
    run_state_machine_as_test(lambda: machine(place), settings=few)
