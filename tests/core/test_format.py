import base64
import hashlib

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from es_simhash import Fingerprint, UnsuitableIndexError, index_fields, mapping
from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.fingerprinting.sketch import sketches_and_keys
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.text.shingles import Shingles
from tests.core import reference
from tests.texts import story

texts = st.text("abc央行降息é1 ", max_size=12) | st.builds(
    story, st.integers(0, 99), st.integers(1, 200)
)


@given(texts)
def test_marks_are_what_the_specification_says(text):
    hashes = reference.shingles(text)
    assume(hashes)
    value = reference.fingerprint(hashes)
    marks = index_fields(text)["simhash"]
    assert marks["fingerprint"] == f"{value:016x}"
    assert "".join(marks[f"band_{band}"] for band in range(8)) == f"{value:064b}"
    assert marks["bits"] == str(int.from_bytes(value.to_bytes(8, "big"), "big", signed=True))
    assert marks["blocks"] == " ".join(reference.blocks(value))
    assert marks["keys"] == " ".join(reference.keys(hashes))
    assert marks["sketch"] == reference.sketch(hashes)
    assert marks["digest"] == marks["group"] == hashlib.sha256(text.encode()).hexdigest()[:16]
    assert marks.keys() <= mapping()["properties"]["simhash"]["properties"].keys()


@pytest.mark.parametrize("hashes", [[0], [2**32 - 1], [n << 24 | n for n in range(256)]])
def test_the_sketch_holds_the_least_and_greatest_hash_and_every_last_byte(hashes):
    shingles = Shingles(np.array(hashes, np.uint32), np.array([0, len(hashes)]))
    sketches, _ = sketches_and_keys(shingles)
    assert base64.b64encode(sketches.tobytes()).decode() == reference.sketch(hashes)


def test_figures_are_what_the_specification_says():
    numerals = [("1", 5), ("5", 2), ("2", 1), ("0", 0), ("0", 0), ("0", 0), ("万", 0), ("7", 3)]
    assert index_fields("-1.5 2,000万 .7")["simhash"]["figures"] == reference.figures(numerals)


@given(st.lists(texts, max_size=5))
def test_marks_give_back_their_signatures(some):
    read = read_signatures([index_fields(text)["simhash"] for text in some])
    made = text_signatures(some, "shingles")
    assert (read["has_fingerprint"] == made["has_fingerprint"]).all()
    assert (read == made)[made["has_fingerprint"]].all()


def test_documents_without_text_each_have_a_group_of_their_own():
    one, other = (index_fields(text)["simhash"] for text in ("", None))
    assert "fingerprint" not in one
    assert one["group"] != other["group"]


def test_a_bare_fingerprint_has_bands_but_no_sketch():
    marks = index_fields(Fingerprint(2**63), target="mine")["mine"]
    assert (marks["band_0"], marks["bits"]) == ("10000000", str(-(2**63)))
    assert "sketch" not in marks


def test_damaged_marks_are_an_error():
    with pytest.raises(UnsuitableIndexError, match="damaged"):
        read_signatures([index_fields("text")["simhash"] | {"sketch": "AAAA"}])
