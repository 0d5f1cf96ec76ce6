"""A very long text is taken in windows, and read by a sample."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_simhash import dedup
from es_simhash.core.story import long_texts, reading, words
from es_simhash.core.story.passages import passage_keys, wording_keys
from es_simhash.core.text.prose import fold_prose
from tests.texts import excerpt, story

PIECES = [
    "ab ",
    "c",
    "-",
    "1",
    ",",
    "000",
    ".",
    " ",
    "央行",
    "ไทย",
    "x" * 90,
    story(1, 30),
    story(2),
]


@given(st.lists(st.sampled_from(PIECES), max_size=120), st.integers(20, 400))
def test_windows_give_the_keys_of_the_whole(pieces, window):
    folded = fold_prose(["".join(pieces)])
    whole = words.words_of(folded)
    expected = (*passage_keys(whole), wording_keys(whole))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_texts, "WINDOW", window)
        patch.setattr(words, "_BLOCK", 64)
        found = long_texts.long_keys(folded.entries)
    assert [part.tolist() for part in found] == [part.tolist() for part in expected]


def test_a_sample_tells_a_copy_from_a_text_that_only_begins_and_ends_alike(monkeypatch):
    for module in (long_texts, reading):
        monkeypatch.setattr(module, "WINDOW", 20_000)
    monkeypatch.setattr(long_texts, "_EXCERPTS", 20)
    start, end = excerpt(3, 0, 400), excerpt(4, 0, 400)
    middle, other = story(10, 5000), story(12, 5000)
    texts = [f"{start} {middle} {end}", f"Reposted: {start} {middle}", f"{start} {other} {end}"]
    assert [verdict.status for verdict in dedup(texts)] == ["unique", "duplicate", "unique"]
