"""A program written against a release keeps working."""

import json

import pytest

from tests.interface.present import RELEASED, breaks, interface


def test_every_released_call_still_fits():
    released, present = json.loads(RELEASED.read_text(encoding="utf-8")), interface()
    assert released.keys() - present.keys() == set()
    assert [(name, why) for name in released for why in breaks(released[name], present[name])] == []


@pytest.mark.parametrize(
    ("present", "is_broken"),
    [
        ("a b= * c=", False),
        ("a= b= d= * c= e=", False),
        ("a b= c=", False),
        ("b= a= * c=", True),
        ("a * b= c=", True),
        ("a b * c=", True),
        ("a b=", True),
        ("a b= * c= d", True),
    ],
)
def test_what_counts_as_a_break(present, is_broken):
    assert any(breaks(["a", "b=", "*", "c="], present.split())) == is_broken
