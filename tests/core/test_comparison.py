import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simhash import Simhash

from es_simhash import InputError, compare, distance, fingerprint, simhash_similarity
from es_simhash.core.matching.comparison import passages
from tests.texts import repost, story


def differences(a, b):
    return [(p.a.strip(), p.b.strip(), p.figures_differ) for p in compare(a, b).differences]


def test_english_differs_word_by_word():
    assert differences(
        "Sales rose sharply, by 4.2% in May", "SALES fell sharply by -4.2% in May!"
    ) == [
        ("rose", "fell", False),
        ("4.2%", "-4.2%", True),
    ]


def test_punctuation_at_the_start_is_no_difference():
    assert differences("Sales rose", ' "Sales" rose') == []


def test_chinese_differs_by_whole_words_in_either_script():
    assert differences("央行宣布下调存款利率", "央行宣佈上調存款利率") == [("下调", "上調", False)]


@given(st.text("ab 央行1.-\n!"), st.text("ab 央行1.-\n!"))
def test_passages_hold_both_texts_whole(a, b):
    found = passages(a, b)
    assert ("".join(p.a for p in found), "".join(p.b for p in found)) == (a, b)


def test_edits_far_apart_in_a_long_text_are_each_found():
    words, insertion = story(2, words=60_000).split(), story(4, words=5000)
    edited = [
        *words[:10],
        "one",
        *words[10:30_000],
        insertion,
        *words[30_000:-10],
        "two",
        *words[-10:],
    ]
    added = [p.b.split() for p in compare(" ".join(words), " ".join(edited)).differences]
    assert [added[0], added[2]] == [["one"], ["two"]]
    assert insertion in " ".join(added[1])
    assert len(added[1]) < 5500


def test_words_are_the_same_however_many_are_read_at_once(monkeypatch):
    a, b = "... Up 1,200.5%, 央行下调 -3 days!", "up 1200.6% 央行上調 3 DAYS"
    whole = passages(a, b)
    monkeypatch.setattr("es_simhash.core.text.slices._LENGTH", 0)
    assert passages(a, b) == whole
    assert [p.figures_differ for p in whole] == [False, True, False, True, False]


def test_a_long_text_takes_little_memory_a_word(monkeypatch):
    monkeypatch.setattr("es_simhash.core.text.slices._LENGTH", 2000)
    text = f"{story(2, words=500)} " * 40
    passages("load", "tables")
    tracemalloc.start()
    try:
        passages(f"{text} one", f"{text} two")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50 * 2 * 20_000


def test_a_repetitive_table_is_no_trouble():
    assert compare("0 " * 2000, "0 1 " * 1000).differences[0].figures_differ


def test_the_rule_decides_whether_they_are_duplicates():
    a, b = f"{story(2)} 12", f"{repost(2)} 35"
    assert compare(a, b).duplicate
    assert not compare(a, b, same_figures=True).duplicate
    assert not compare(a, b, max_distance=0).duplicate
    assert not compare(a, story(4)).duplicate


def test_distance_is_that_of_the_fingerprints():
    a, b = story(1), repost(1)
    assert distance(a, b) == compare(a, b).distance == fingerprint(a).distance(fingerprint(b)) > 0


@pytest.mark.parametrize("seed", range(10))
def test_simhash_similarity_is_the_familiar_formula(seed):
    texts = story(seed), story(seed + 1)
    a, b = map(Simhash, texts)
    assert simhash_similarity(*texts) == 1 - a.distance(b) / max(
        len(bin(a.value)), len(bin(b.value))
    )


def test_a_text_without_letters_is_nobodys_duplicate():
    assert simhash_similarity("!!!", "!!!") == 0
    with pytest.raises(InputError, match="second text has no letter"):
        distance("text", "!!!")
    with pytest.raises(InputError, match="first text has no letter"):
        compare("", "text")
