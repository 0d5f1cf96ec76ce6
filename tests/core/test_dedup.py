import hashlib
import random
from itertools import islice

import pytest

from es_simhash import SimhashWarning, UsageError, compare, dedup
from es_simhash.core.settings import Settings
from es_simhash.pipeline.intake import take_in
from es_simhash.pipeline.key_counts import KeyCounts
from tests.texts import excerpt, repost, story

MADE_ID = hashlib.sha256(b'{"text":"a"}').hexdigest()[:32]


def outcomes(verdicts):
    return [verdict.duplicate_of or verdict.status for verdict in verdicts]


def numbered(texts):
    return [{"id": number, "text": text} for number, text in enumerate(texts)]


@pytest.fixture(scope="module")
def chain():
    """Windows on one story, and their verdicts by comparing each with every keeper before it."""
    texts = [excerpt(1, start) for start in random.Random(0).choices(range(80), k=60)]
    keepers, expected = [], []
    for number, text in enumerate(texts):
        pairs = ((compare(text, texts[keeper], match="similar"), str(keeper)) for keeper in keepers)
        near = [(c.distance, -c.similarity, keeper) for c, keeper in pairs if c.duplicate]
        expected.append(min(near)[2] if near else "unique")
        keepers += [] if near else [number]
    assert len(keepers) > 3
    return numbered(texts), expected


@pytest.mark.parametrize(("batch_size", "workers"), [(1, 1), (7, 1), (1000, 1), (50, 2)])
def test_verdicts_do_not_depend_on_batches_or_workers(chain, batch_size, workers):
    documents, expected = chain
    assert (
        outcomes(dedup(documents, batch_size=batch_size, workers=workers, match="similar"))
        == expected
    )


def test_a_flood_of_copies_has_one_keeper():
    assert outcomes(dedup(numbered([story(1)] * 3000))) == ["unique"] + ["0"] * 2999


def test_the_longest_can_be_the_keeper():
    documents = numbered([story(2), "", repost(2), story(4)])
    assert outcomes(dedup(documents, keep="longest", batch_size=2)) == [
        "2",
        "no_text",
        "unique",
        "unique",
    ]


def test_markup_does_not_make_a_text_longer():
    documents = numbered([f'<p class="{"wide " * 50}">{story(2)}</p>', repost(2)])
    assert outcomes(dedup(documents, keep="longest")) == ["1", "unique"]


def test_a_scope_is_the_same_however_its_value_is_typed():
    scopes = [7, 7.0, "7", True, "true"]
    documents = [{"id": n, "text": story(2), "in": scope} for n, scope in enumerate(scopes)]
    assert outcomes(dedup(documents, scope="in")) == ["unique", "0", "0", "unique", "3"]


def test_a_copy_of_any_reference_is_a_duplicate():
    references = [{"id": "near", "text": excerpt(1, 0)}, {"id": "far", "text": excerpt(1, 7)}]
    assert outcomes(dedup([excerpt(1, 13), story(3)], against=references)) == ["far", "unique"]


def test_classic_matches_bare_markup_only_with_its_equal():
    assert outcomes(dedup(numbered(["<br>", "<hr>", "<br>"]), recipe="classic")) == [
        "unique",
        "unique",
        "0",
    ]


def test_a_ten_megabyte_document():
    text = story(2, words=50_000) * 30
    assert outcomes(dedup(numbered([text, f"{text} again"]))) == ["unique", "0"]


def test_made_ids_follow_from_the_record():
    first, again = ([v.id for v in dedup([{"text": "a"}, "b", {"text": "a"}])] for _ in range(2))
    assert first == again
    assert (first[0], first[2]) == (f"{MADE_ID}-1", f"{MADE_ID}-2")


def test_a_repeated_id_is_reported_and_hides_no_copy():
    documents = [{"id": "x", "text": story(seed)} for seed in (1, 2, 1)]
    with pytest.warns(SimhashWarning, match="repeated ids: 2, first 'x' at record 2"):
        assert outcomes(dedup(documents)) == ["unique", "unique", "x"]


def test_a_bad_record_fails_alone():
    verdicts = list(dedup([{"text": {"body": "a"}}, 7, {"id": ["a"], "text": "b"}, "fine"]))
    assert outcomes(verdicts) == ["failed", "failed", "failed", "unique"]
    assert "such as text.body" in verdicts[0].error


def test_records_before_a_failing_input_still_get_their_verdicts():
    def source():
        yield from (story(seed) for seed in range(150))
        raise OSError("unplugged")

    verdicts = dedup(source(), batch_size=100)
    assert outcomes(islice(verdicts, 150)) == ["unique"] * 150
    with pytest.raises(OSError, match="unplugged"):
        next(verdicts)


def test_a_generator_may_reuse_its_mapping():
    def source(document):
        for number in range(3):
            document.update(id=number, text=story(number))
            yield document

    items = list(take_in(source({}), Settings(), "id"))
    assert [item.record.fields["text"] for item in items] == [story(0), story(1), story(2)]


def test_one_document_in_place_of_many_is_refused():
    with pytest.raises(UsageError, match="put it in a list"):
        dedup({"text": "a"})


def test_occurrences_are_counted_past_memory():
    keys = random.Random(0).choices(range(-20, 20), k=300)
    seen = KeyCounts(in_memory=7)
    assert [seen.add(key) for key in keys] == [keys[: n + 1].count(k) for n, k in enumerate(keys)]
    seen.close()
