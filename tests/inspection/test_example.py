"""examples/stories.jsonl shows what the manual says that it shows."""

from es_simhash import dedup
from tests.inspection.samples import NEWS, RELATIONS, STORIES


def test_the_default_rule_finds_each_relation_and_keeps_the_template_apart():
    verdicts = list(dedup(STORIES))
    assert {v.id: (v.duplicate_of, v.relation) for v in verdicts if v.duplicate_of} == RELATIONS
    assert [v.status for v in verdicts if v.id.startswith("dividend")] == ["unique", "unique"]


def test_the_threshold_rule_misses_the_cut_copy_and_merges_the_template():
    duplicates = {verdict.id for verdict in dedup(STORIES, match="similar") if verdict.duplicate_of}
    assert duplicates == {"bridge-copy", "dividend-harbor"}


def test_another_word_at_the_start_of_a_sentence_is_no_other_name():
    verdicts = {verdict.id: verdict.duplicate_of for verdict in dedup(NEWS)}
    assert verdicts["bridge-web"] == "bridge"
