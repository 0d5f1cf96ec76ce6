import tempfile
from pathlib import Path

import pytest

from es_simhash.errors import SimhashError
from es_simhash.files.spool import Spool


def test_reads_like_a_list_between_appends():
    values = [{"a": 1}, "b" * 99_999, None, [2.5]]
    with Spool() as spool:
        for count, value in enumerate(values, 1):
            spool.append(value)
            assert (len(spool), spool[-1], spool[0]) == (count, value, values[0])
        assert list(spool) == values
        assert list(spool.batches(999)) == [values[:2], values[2:]]
        with pytest.raises(IndexError):
            spool[4]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("size", [1, 1 << 20], ids=["buffered", "written at once"])
def test_full_folder(monkeypatch, size):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Path("/dev/full").open("r+b"))  # noqa: SIM115

    def use():
        with Spool() as spool:
            spool.append("a" * size)
            return spool[0]

    with pytest.raises(SimhashError, match=r"temporary file.*No space left.*TMPDIR"):
        use()
