import datetime
import json
from decimal import Decimal

import numpy as np
import pytest

from es_simhash import InputError
from es_simhash.core.jsontext import dumps

HALF = "cut \ud83d"


def strictly(text):
    return json.loads(text.decode(), parse_constant=pytest.fail, parse_float=Decimal)


@pytest.mark.parametrize(
    "value",
    [
        float("nan"),
        [float("inf"), None, True],
        Decimal("0.12345678901234567890123"),
        np.array([1.5, np.nan]),
        np.int64(7),
        datetime.datetime(2026, 3, 1, 9, 30),
        {1: ("中", b"\xff")},
    ],
    ids=ascii,
)
def test_half_a_surrogate_pair_does_not_change_its_neighbours(value):
    alone = strictly(dumps(value))
    record = {"text": HALF, "value": value, "inner": [{HALF: value}, np.array([HALF])]}
    expected = {"text": HALF, "value": alone, "inner": [{HALF: alone}, [HALF]]}
    assert strictly(dumps(record)) == expected


def test_what_is_not_json_is_refused_beside_half_a_surrogate_pair():
    with pytest.raises(InputError, match="cannot be written as JSON"):
        dumps({"text": HALF, "value": object()})
