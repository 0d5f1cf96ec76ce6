import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simhash import Simhash

from es_simhash import Fingerprint, InputError

values = st.integers(0, 2**64 - 1) | st.sampled_from([0, 2**63 - 1, 2**63, 2**64 - 1])


@given(values)
def test_every_form_converts_back(value):
    fingerprint = Fingerprint(value)
    assert int(fingerprint) == value
    assert len(fingerprint.hex) == 16
    assert Fingerprint.from_hex(fingerprint.hex) == fingerprint
    assert Fingerprint.from_hex(f"0x{value:X}") == fingerprint
    assert Fingerprint.from_simhash(fingerprint.to_simhash()) == fingerprint
    assert "".join(fingerprint.bands) == f"{value:064b}"
    assert [len(band) for band in fingerprint.bands] == [8] * 8


@given(values, values)
def test_distance_agrees_with_the_simhash_package(a, b):
    assert Fingerprint(a).distance(Fingerprint(b)) == Simhash(a).distance(Simhash(b))


def test_a_numpy_integer_becomes_a_plain_one():
    assert type(Fingerprint(np.uint64(2**63)).value) is int


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: Fingerprint(-1), "add 2"),
        (lambda: Fingerprint(2**64), "from 0 to"),
        (lambda: Fingerprint("ff"), "from_hex"),
        (lambda: Fingerprint(1.0), "integer"),
        (lambda: Fingerprint(True), "integer"),
        (lambda: Fingerprint.from_hex("1" * 17), "16 hex digits"),
        (lambda: Fingerprint.from_hex("-1"), "16 hex digits"),
        (lambda: Fingerprint.from_simhash(Simhash("text", f=128)), "f=64"),
    ],
)
def test_what_is_no_fingerprint_is_refused(make, remedy):
    with pytest.raises(InputError, match=remedy):
        make()
