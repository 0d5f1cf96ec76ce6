import hashlib
import json
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from simhash import Simhash

from es_simhash import InputError, UsageError, fingerprint, fingerprints
from es_simhash.core.fingerprinting.signatures import text_signatures
from tests.texts import story

RECIPES = ["shingles", "words", "classic", "prose"]
# Users have stored these. If one fails, the change needs a new recipe version, not a new vector.
VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text(encoding="utf-8"))


def in_new_process(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize("seed", ["0", "1", "4242"])
def test_recipes_give_their_pinned_values_under_any_hash_seed(seed):
    texts = [vector["text"] for vector in VECTORS["fingerprints"]]
    printed = in_new_process(
        "from es_simhash import fingerprint\n"
        "from es_simhash.core.fingerprinting.signatures import probe_checksum\n"
        f"for recipe in {RECIPES}:\n"
        f"    print(probe_checksum(recipe), *(fingerprint(text, recipe) for text in {texts!a}))",
        PYTHONHASHSEED=seed,
    )
    assert printed == [
        value
        for recipe in RECIPES
        for value in (VECTORS["probes"][recipe], *(v[recipe] for v in VECTORS["fingerprints"]))
    ]


def test_the_character_table_is_the_one_that_was_released():
    table = files("es_simhash").joinpath("core/text/characters-1.npz").read_bytes()
    assert hashlib.sha256(table).hexdigest() == VECTORS["character_table"]


@given(st.text() | st.text("ab_ 央行İß1.\n", max_size=200))
def test_classic_equals_the_simhash_package(text):
    assume(any(character.isalnum() for character in text))
    assert fingerprint(text, "classic").value == Simhash(text).value


@pytest.mark.parametrize("repeats", [50, 51, 255, 256, 70_000])
def test_classic_survives_a_feature_that_repeats(repeats):
    features = ["aaaa"] * repeats + ["aaab", "aabc", "abcd"]
    assert fingerprint("a" * (repeats + 3) + "bcd", "classic").value == Simhash(features).value


def test_words_are_a_set_hashed_by_the_simhash_package():
    expected = Simhash(["央行", "宣布", "降息", "rate", "cut"]).value
    assert fingerprint("央行宣佈降息: Rate cut, rate CUT!", "words").value == expected


def test_words_ignore_what_the_host_program_does_to_jieba(tmp_path):
    vector = VECTORS["fingerprints"][0]
    printed = in_new_process(
        "import sys, tempfile, warnings\n"
        "from es_simhash import fingerprint\n"
        "fingerprint('English only', 'words'), fingerprint('\\u592e\\u884c')\n"
        "assert 'jieba' not in sys.modules\n"
        "with warnings.catch_warnings():\n"
        "    warnings.simplefilter('ignore')\n"
        "    import jieba\n"
        "jieba.setLogLevel(60)\n"
        f"jieba.add_word({vector['text'][:6]!a}, 10**9), jieba.del_word({vector['text'][:2]!a})\n"
        f"tempfile.tempdir = {str(tmp_path / 'missing')!r}\n"
        "jieba.setLogLevel(10)\n"
        f"print(fingerprint({vector['text']!a}, 'words'))",
        TMPDIR=str(tmp_path),
    )
    assert printed == [vector["words"]]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    "text", [None, "", " \n", "!!!", "。。。", "___", "👍🏽❤️", "\u0301", "\ud800"]
)
def test_no_letter_or_digit_means_no_fingerprint(text, recipe):
    assert fingerprint(text, recipe) is None


@given(st.lists(st.text() | st.text("ab央行\u0301ﬁ\u200b<>"), max_size=8))
def test_neighbours_in_a_batch_do_not_affect_each_other(texts):
    assert fingerprints(texts) == [fingerprint(text) for text in texts]


def test_batches_larger_than_a_chunk():
    texts = [story(seed, words=3000) for seed in range(60)]
    assert fingerprints(texts) == [fingerprint(text) for text in texts]


def test_repetition_does_not_outvote_the_rest():
    assert fingerprint(story(2) + " spam" * 3) == fingerprint(story(2) + " spam" * 70_000)


def test_wrong_arguments_say_what_is_right():
    with pytest.raises(UsageError, match="shingles, words, classic"):
        fingerprint("text", "minhash")
    with pytest.raises(InputError, match="must be a str, not bytes"):
        fingerprint(b"text")
    with pytest.raises(UsageError, match="list of texts"):
        fingerprints("text")


def test_blocks_give_the_signatures_of_whole_arrays(monkeypatch):
    texts = [story(2, 400), "", story(3, 500), "ab", story(4)]
    expected = text_signatures(texts, "shingles")
    for module in ("arrays", "fingerprinting.recipes", "fingerprinting.sketch"):
        monkeypatch.setattr(f"es_simhash.core.{module}.BLOCK", 600)
    assert (text_signatures(texts, "shingles") == expected).all()
