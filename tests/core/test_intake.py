"""How documents get their ids, and what is said about them on the way in."""

import warnings

import pytest

from es_simhash import SimhashWarning, dedup
from es_simhash.core.records import fields_under
from es_simhash.core.settings import Settings
from es_simhash.pipeline.intake import take_in, take_one

TEXT = "The northern ferry will run again from March"


@pytest.mark.parametrize(
    "document",
    [TEXT, {"text": TEXT}, {"id": 7.0, "text": TEXT}, {"id": ["a"]}, {"id": "a", "text": b"x"}, 5],
)
def test_a_lone_document_is_taken_like_the_first_of_many(document):
    (first,) = take_in([document], Settings(), "id")
    assert take_one(document, Settings(), "id") == first


def test_a_document_sent_again_gets_the_same_id():
    in_a_row = [item.id for item in take_in([TEXT, TEXT], Settings(), "id")]
    assert in_a_row[0] != in_a_row[1]
    assert [take_one(TEXT, Settings(), "id").id for _ in range(2)] == [in_a_row[0]] * 2


def test_dotted_keys_lie_under_the_target():
    source = {"simhash": 1, "simhash.duplicate": 2, "simhash2": 3, "a.simhash": 4, 5: 5}
    assert fields_under(source, "simhash") == ["simhash", "simhash.duplicate"]


def in_scopes(*scopes):
    documents = [{"text": TEXT, "desk": scope} for scope in scopes]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SimhashWarning)
        statuses = [verdict.status for verdict in dedup(documents, scope="desk")]
    return statuses, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("other", ["new york", "New York ", "NewYork", "Ｎew\u3000York"])
def test_scopes_that_look_alike_stay_apart_with_one_warning(other):
    statuses, (warning,) = in_scopes("New York", other, "NEW YORK", other)
    assert statuses == ["unique", "unique", "unique", "duplicate"]
    assert f"'New York' and {other!r} in 'desk' differ only in case or spacing" in warning


def test_scopes_that_are_equal_or_plainly_different_bring_no_warning():
    assert in_scopes("a", "b", "a", ["a", "b"], ["b", "a"], "ab", 7, "7", 7.0, None, "")[1] == []


def test_only_so_many_scopes_are_remembered(monkeypatch):
    monkeypatch.setattr("es_simhash.pipeline.scopes._REMEMBERED", 5)
    assert in_scopes("a", *range(10), "A")[1] == []
    assert len(in_scopes(*range(10), "a", "A")[1]) == 1
