"""Documents keep their day-first dates, so every job has to read them as the first one did."""

import pytest

from es_simhash import InputError, UsageError, dedup
from es_simhash.core.content import Content
from es_simhash.core.documents import Address, Document
from es_simhash.core.preference import is_preferred
from es_simhash.core.settings import Settings
from tests.texts import story

WINDOW = {"within": "48h", "time_field": "at"}
TIMES = {"a": "02.03.2026 08:00", "b": "03.03.2026 07:00", "c": "25.03.2026 07:00"}
DOCUMENTS = [{"id": id, "at": at, "text": story(1)} for id, at in TIMES.items()]


def keepers(verdicts):
    return [verdict.error or verdict.duplicate_of for verdict in verdicts]


def test_dedup():
    assert keepers(dedup(DOCUMENTS, date_order="dmy", **WINDOW)) == [None, "a", None]
    assert "--date-order dmy" in keepers(dedup(DOCUMENTS, **WINDOW))[0]
    with pytest.raises(UsageError, match="'dmy' or 'mdy'"):
        dedup(DOCUMENTS, date_order="ymd", **WINDOW)


def test_an_index_remembers_the_order(place, tmp_path):
    with place.open(date_order="dmy", **WINDOW) as index:
        assert keepers(index.ingest(DOCUMENTS)) == [None, "a", None]
    assert {id: source["at"] for id, source in place.documents().items()} == TIMES
    place.put({"d": {"at": "04.03.2026 07:00", "text": story(1)}})
    with place.open() as index:
        assert index.backfill().duplicate == 1
        assert place.documents()["d"]["simhash"]["duplicate_of"] == "a"
        place.delete("a")
        assert index.repair().judged.failed == 0
        index.prune(confirm=True, backup=tmp_path / "backup.jsonl")
    assert len(place.documents()) == 2
    assert "c" in place.documents()
    with pytest.raises(UsageError, match='date_order "dmy"'), place.open(date_order="mdy") as index:
        index.setup()


def test_the_preferred_field_is_read_in_that_order(place):
    later, earlier = ({"id": at, "at": at, "text": story(1)} for at in ("01.04.26", "02.03.26"))
    with place.open(date_order="dmy", prefer="at") as index:
        list(index.ingest([later, earlier]))
    assert place.documents()[later["id"]]["simhash"]["duplicate_of"] == earlier["id"]


def test_only_an_index_with_an_order_is_closed_to_older_releases():
    assert "date_order" not in Settings().to_stored()
    assert Settings(date_order="dmy", prefer="at").to_stored()["format"] == 3


def test_a_preferred_date_that_reads_two_ways_fails_its_record(place):
    with place.open(prefer="at") as index:
        verdict = index.add({"id": "a", "text": story(1), "at": "01/02/2026"})
        assert (verdict.status, "--date-order" in verdict.error) == ("failed", True)
        assert index.add({"id": "b", "text": story(1), "at": "n/a"}).status == "unique"
        assert index.add({"id": "c", "text": story(2), "at": "1.2.10"}).status == "unique"


def test_backfill_refuses_to_prefer_by_dates_that_read_two_ways(place):
    place.put({"a": {"text": story(1), "at": "02/01/2026"}})
    with place.open(prefer="at") as index, pytest.raises(InputError, match="--date-order"):
        index.backfill()
    assert "simhash" not in place.documents()["a"]


@pytest.mark.parametrize("other", ["01/02/2026", "13/02/2026", None])
def test_a_stored_date_that_reads_two_ways_decides_no_takeover(other):
    one, two = (
        Document(Address("a"), {"at": at}, Content(), "tag") for at in ("02/01/2026", other)
    )
    settings = Settings(prefer="at")
    assert (is_preferred(one, two, settings), is_preferred(two, one, settings)) == (False, False)
