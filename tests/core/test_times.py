"""Times as feeds, programs and Chinese pages write them."""

import os
import subprocess
import sys
import time
import warnings
from datetime import datetime, timezone

import pytest

from es_simhash import InputError
from es_simhash.core.times import instant_ms

WRITTEN = {
    "01:30": [
        "2026-03-01 09:30:00 GMT+8",
        "2026-03-01 09:30 UTC+08:00",
        "2026-03-01 09:30 GMT +8",
        "2026-03-01 09:30 (utc+8)",
        "2026-03-01T09:30:00GMT+08:00",
        "2026-03-01 07:00 GMT+5:30",
        "2026-02-28 22:00 UTC−03:30",
        "Sun Mar 01 2026 09:30:00 GMT+0800",
        "Sun Mar 01 2026 09:30:00 GMT+0800 (中国标准时间)",
        "Sat Feb 28 2026 20:30:00 GMT-0500 (Eastern Standard Time)",
        "Sun Mar 01 09:30:00 GMT+08:00 2026",
        "Sun Mar 01 09:30:00 +0800 2026",
        "Sun, 01 Mar 2026 09:30:00 +0800 (CST)",
        "2026-03-01 09:30:00.000 +0800 CST",
        "2026-03-01 09:30:00 CST +0800",
        "2026-03-01 09:30:00 CST+0800",
        "2026-03-01 09:30 HKT",
        "2026-03-01 10:30 (JST)",
        "2026-03-01 02:30 CET",
        "2026-03-01 09:30 Asia/Shanghai",
        "2026-03-01 09:30 Etc/GMT-8",
        "2026-03-01T09:30+08:00[Asia/Shanghai]",
        "01/Mar/2026:09:30:00 +0800",
        "北京时间2026年3月1日9时30分",
        "2026年3月1日 09:30（北京时间）",
        "2026年3月1日 9时30分 GMT+8",
        "周日, 01 3月 2026 09:30:00 +0800",
        "星期日, 01 三月 2026 09:30:00 +0800",
    ],
    "14:30": [
        "Sun, 01 Mar 2026 09:30:00 EST",
        "Sun, 01 Mar 26 06:30 PST",
        "March 1, 2026 at 10:30 AM EDT",
        "2026-03-01 09:30 EST-5",
        "2026-03-01 09:30 EST+5",
        "2026年3月1日下午两点半",
    ],
    "09:30": [
        "Sun, 01 Mar 2026 09:30:00 UT",
        "Sun, 01 Mar 2026 09:30:00 GMT",
        "Sun, 01 Mar 2026 09:30:00 Z",
        "2026-03-01 09:30:00 +0000 UTC",
        "Sun, 2026-03-01 09:30",
        "2026年3月1日 9时30分",
        "2026年3月1日9時30分00秒",
        "2026年03月01日 09：30",
        "２０２６年３月１日　０９：３０",
        "2026年3月1号 周日 上午9点30",
        "2026年3月1日(日) 9:30",
        202603010930.0,
        "Mar 1, 2026 @ 09:30:00.000",
        "Mar 1, 2026 @ 09:30:00.000000000",
        "3月 1, 2026 @ 09:30:00.000",
        "March 1st 2026, 09:30:00.000",
    ],
    "15:00": ["2026/3/1 下午 03:00:00", "2026-3-1 3:00:00 下午", "2026年3月1日 下午15:00"],
    "12:10": ["2026/3/1 下午 12:10", "2026年3月1日中午12时10分"],
    "00:10": ["2026/3/1 上午 12:10:00", "2026年3月1日凌晨0点10分"],
    "20:25": ["二〇二六年三月一日晚上八时二十五分"],
    "00:00": ["2026年3月1日 星期日", "2026 年 3 月 1 日", "2026-03-01Z", 20260301.0],
}
AMBIGUOUS = [
    "Sun Mar 01 09:30:00 CST 2026",
    "2026-03-01 09:30 IST",
    "2026-03-01 09:30 BST",
    "2026-03-01 09:30 CST-8",
    "2026-03-01 09:30 XYZ",
    "2026-03-01 09:30 GMT+5.5",
    "2026-03-01 09:30 GMT+25",
    "2026-03-01 09:30 Asia/Nowhere",
    "2026-11-01 01:30 America/New_York",
    "2026030109",
    "01/03/2026 09:30 GMT+8",
    "3月1日 09:30",
    "26年3月1日",
    "2026年3月",
    "2026年3月1日 下午",
    "2026年3月1日 晚上12点",
    "2026年3月1日 上午15:00",
    "2026年2月30日",
    "3小时前",
    "46082",
]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp() * 1000


@pytest.fixture(params=["UTC0", "CST-8", "EST-10", "GMT0BST"])
def machine_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("machine_zone")
def test_a_time_reads_the_same_on_any_machine():
    expected = {v: utc(f"2026-03-01 {clock}") for clock, values in WRITTEN.items() for v in values}
    assert {value: instant_ms(value) for value in expected} == expected


@pytest.mark.usefixtures("machine_zone")
def test_what_reads_two_ways_fails_on_any_machine():
    for value in AMBIGUOUS:
        with pytest.raises(InputError, match="not an unambiguous time"):
            pytest.fail(f"{value} was read as {instant_ms(value)}")


@pytest.mark.parametrize("value", ["2026-03-01+08:00", "2026-03-01 GMT+8"])
def test_a_day_with_a_zone_starts_at_its_own_midnight(value):
    assert instant_ms(value) == utc("2026-02-28 16:00")


@pytest.mark.parametrize("value", [2026030109, "2026133109", "1772357400"])
def test_ten_digits_are_seconds_as_a_number_or_where_they_are_no_date(value):
    assert instant_ms(value) == int(value) * 1000


@pytest.mark.parametrize(
    "written",
    [
        "{}.{}.2026 09:30",
        "0{}/0{}/2026 09:30:00",
        "{}/{}/26, 9:30 AM",
        "0{}-0{}-2026T09:30:00Z",
        "{}. {}. 2026. 9:30",
        "Mon, 0{}/0{}/2026 - 17:30 GMT+8",
        "09:30 0{}/0{}/2026",
        "{}/{}/2026 上午 09:30:00",
        "0{}.0{}.2026 @ 10:30:00.000 +01:00",
    ],
)
def test_date_order_settles_which_figure_is_the_day(written):
    day_first, month_first = written.format(2, 3), written.format(3, 2)
    expected = utc("2026-03-02 09:30")
    assert (instant_ms(day_first, "dmy"), instant_ms(month_first, "mdy")) == (expected, expected)
    with pytest.raises(InputError, match="--date-order dmy"):
        instant_ms(day_first)


@pytest.mark.parametrize("order", ["dmy", "mdy"])
def test_date_order_leaves_other_times_alone(order):
    for value in (value for values in WRITTEN.values() for value in values):
        assert instant_ms(value, order) == instant_ms(value)


@pytest.mark.parametrize(("value", "order"), [("03/25/2026", "dmy"), ("25.03.26", "mdy")])
def test_a_date_is_not_turned_round_to_fit(value, order):
    with pytest.raises(InputError, match=f"does not fit --date-order {order}"):
        instant_ms(value, order)


def test_a_spreadsheets_day_number_is_named():
    with pytest.raises(InputError, match="day number"):
        instant_ms("46083.3333333333")


def test_reading_a_time_leaves_the_warning_filters_alone(monkeypatch):
    instant_ms("1 March 2026")
    with monkeypatch.context() as patch:
        for name in ("catch_warnings", "simplefilter", "filterwarnings", "warn"):
            patch.delattr(warnings, name)
        assert instant_ms("1 March 2026 09:30 EST") == utc("2026-03-01 14:30")
        with pytest.raises(InputError):
            instant_ms("1 March 2026 09:30 XYZ")


def test_a_quiet_import_hides_only_its_own_warnings_and_undoes_nothing(tmp_path):
    (tmp_path / "jieba.py").write_text(
        "import warnings, host\npattern = '\\s'\nwarnings.warn('theirs')\nhost.meanwhile()"
    )
    (tmp_path / "host.py").write_text(
        "import warnings\n"
        "def meanwhile():\n"
        "    warnings.warn('ours')\n"
        "    warnings.filterwarnings('error', 'added')\n"
    )
    program = (
        "import warnings; from es_simhash.core.imports import import_quietly;"
        "before = warnings.filters[:]; import_quietly('jieba');"
        "assert warnings.filters[1:] == before and warnings.filters[0][0] == 'error'"
    )
    done = subprocess.run(
        [sys.executable, "-Walways", "-c", program],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr.count("Warning:") == done.stderr.count("UserWarning: ours") == 1
