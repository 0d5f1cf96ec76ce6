"""Any mix of our jobs and other people's writes leaves nothing lost, and `repair` mends it."""

import tempfile
from pathlib import Path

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
from tests.jobs.model import TEXTS, assert_groups_are_true, closeness, unmarked

ids, texts = st.sampled_from("abcdefg"), st.sampled_from(TEXTS)
records = st.fixed_dictionaries({"id": ids, "text": texts, "n": st.integers(0, 2)})
has_documents = precondition(lambda self: self.expected)


class Writers(RuleBasedStateMachine):
    def __init__(self, place):
        super().__init__()
        self.place, self.index, self.expected = place, place.open(), {}
        self.index.setup()
        for id in place.documents():
            place.delete(id)

    @rule(
        batch=st.lists(records, min_size=1, max_size=8),
        policy=st.sampled_from(["tag", "skip"]),
        batch_size=st.sampled_from([2, 100]),
    )
    def ingest(self, batch, policy, batch_size):
        verdicts = self.index.ingest(batch, policy, batch_size=batch_size)
        for record, verdict in zip(batch, verdicts, strict=True):
            assert (verdict.id, verdict.error) == (record["id"], None)
            if verdict.skipped:
                assert policy == "skip"
                assert verdict.id not in self.expected
                assert verdict.duplicate_of in self.expected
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
    @rule()
    def prune(self):
        with tempfile.TemporaryDirectory() as folder:
            self.index.prune(confirm=True, backup=Path(folder, "backup"))
        left = self.place.documents()
        for id in self.expected.keys() - left.keys():
            text = self.expected.pop(id)["text"]
            assert any(closeness(text, kept["text"]) for kept in left.values() if kept["text"])

    @has_documents
    @rule()
    def repair(self):
        assert not self.index.repair().judged.failed
        assert_groups_are_true(self.place.documents())

    @invariant()
    def users_fields_are_as_last_written(self):
        assert unmarked(self.place.documents()) == self.expected

    def teardown(self):
        self.repair()
        self.index.close()


def test_invariants_hold(place):
    examples = settings().max_examples // (12 if place.is_server else 2)
    few = settings(max_examples=examples, stateful_step_count=12)
    run_state_machine_as_test(lambda: Writers(place), settings=few)
