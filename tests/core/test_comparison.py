import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simhash import Simhash

from es_simhash import InputError, compare, distance, fingerprint, simhash_similarity
from es_simhash.core.story.differences import passages
from tests.story.articles import FERRY
from tests.texts import repost, story

LETTERS = "ab 央行1.-\n!ﬁ½é\u0301\u200b\u0628\u064e\u0640\ud800"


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


def test_chinese_differs_by_characters_in_either_script():
    assert differences("央行宣布下调存款利率", "央行宣佈上調存款利率") == [("下", "上", False)]


@given(st.text(LETTERS), st.text(LETTERS))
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
    assert [p.figures_differ for p in whole if not p.same] == [True, False, True]


def test_a_huge_text_is_aligned_in_pieces_that_take_little_memory(monkeypatch):
    monkeypatch.setattr("es_simhash.core.story.differences._CHARACTERS_AT_ONCE", 10_000)
    text = story(2, words=20_000)
    passages("load", "tables")
    tracemalloc.start()
    try:
        found = passages(f"one {text} three", f"two {text} four")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [(p.a, p.b) for p in found if not p.same] == [("one ", "two "), ("three", "four")]
    assert peak < 50 * 2 * 20_000
    assert [p.same for p in passages(text, story(4, words=20_000))] == [False]
    assert [p.b for p in passages(text, text[700:770]) if p.same] == [text[700:770]]


def test_cuts_fall_at_the_right_letters_where_folding_changes_the_length():
    start = "Oﬃce ﬁles of ½ year, \u0643\u064e\u062a\u0640\u0628 and zero\u200bwidth"
    assert differences(f"{start} were kept at last", f"{start} were lost at last") == [
        ("kept", "lost", False)
    ]


@pytest.mark.parametrize("order", [(3, 4, 0, 1, 2), (0, 1, 0, 1, 2), (4, 2, 0)])
def test_what_is_said_to_be_shared_is_not_shown_as_different(order):
    found = compare(" ".join(FERRY), " ".join(FERRY[n] for n in order), match="story")
    assert found.reasons[0] == "100% of B is in A"
    assert not "".join(passage.b for passage in found.differences)
    assert any(passage.moved for passage in found.passages)
    own = sum(len(passage.a.split()) for passage in found.differences)
    stated = int(found.reasons[1].partition("%")[0])
    assert 100 * own / len(" ".join(FERRY).split()) == pytest.approx(100 - stated, abs=2)


def test_an_added_word_is_a_difference_although_its_phrase_is_elsewhere():
    text = f"The ramp will not be sold. {FERRY[0]} The old boat will{{}} be kept for the summer."
    assert differences(text.format(""), text.format(" not")) == [("", "not", False)]


def test_a_repetitive_table_is_no_trouble():
    assert compare("0 " * 2000, "0 1 " * 1000).differences[0].figures_differ


def test_the_rule_decides_whether_they_are_duplicates():
    a, b = f"{story(2)} 12", f"{repost(2)} 35"
    assert compare(a, b, match="similar").duplicate
    assert not compare(a, b, same_figures=True, match="similar").duplicate
    assert not compare(a, b, max_distance=0).duplicate
    assert not compare(a, story(4), match="similar").duplicate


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
