"""Dates as feeds, programs and Chinese pages write them. What reads two ways is refused.

dateutil does the reading. What it would misread or not know is first rewritten or taken out.
"""

import re
import unicodedata
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

_LONGEST = 200

# The names of RFC 822, and others with one meaning. CST, IST, BST and AST have several.
_NAMES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT",
    0: "WET",
    1: "CET MEZ WAT WEST",
    2: "CEST MESZ EET CAT SAST",
    3: "EEST EAT MSK",
    5: "PKT",
    7: "ICT WIB",
    8: "BJT HKT SGT MYT PHT AWST",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS_AHEAD = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}

_PLACE = re.compile(r"[ \[]([A-Z][A-Za-z]+/[A-Z][\w+/-]+)\]?$")
_FROM_UTC = re.compile(
    r"[(\[]?(?<![a-z])(?:GMT|UTC?)(?![a-z])(?: ?([+-])(\d\d?)(?::?([0-5]\d))?)?(?![\d.+-])[)\]]?",
    re.IGNORECASE,
)
_CHINA = re.compile(r"\(?(?:北京|香港|[台臺][北湾灣]|中[国國])(?:标准|標準)?(?:时间|時間)\)?")

_YEAR_LAST = re.compile(r"(?<![^ ,])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)[.,]?")

_CLOCK = r"\d:\d\d[\d:.,]* ?(?:[AaPp][Mm] ?)?"
_OFFSET = r"[+-]\d\d:?\d\d"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # An offset says all, whatever name stands beside it: +0800 (China Standard Time).
        (rf"({_CLOCK}(?:GMT|UTC)?{_OFFSET}) ?(?:\(.*\)|[A-Z]{{3,5}})$", r"\1"),
        (rf"({_CLOCK})[A-Z]{{3,5}}({_OFFSET})(?!\S)", r"\1\2"),
        # The sign of bare hours points either way (EST-5, EST+5), so there the name decides.
        (rf"({_CLOCK}(?!GMT|UTC)[A-Z]{{3,5}})[+-]\d\d?(?!\S)", r"\1"),
        (rf"({_CLOCK})\(([A-Z]{{3,5}})\)", r"\1 \2"),
        (r"^\[?(\d\d/[A-Za-z]{3}/\d{4}):([^\]]*)\]?$", r"\1 \2"),  # web server logs
        (r"\b(?:Tues|Thurs?)\b", ""),
        (r" @ ", " "),  # Kibana's exports
        (r"^(\d\d?)月 (\d\d?), (\d{4})", r"\3/\1/\2"),  # the same, in Chinese or Japanese
    ]
]

_WEEKDAY = re.compile(
    r"\(?(?:(?:星期|[周週]|[礼禮]拜)[一二三四五六日天]|[日月火水木金土]曜日)\)?"
    r"|\([一二三四五六日月火水木金土]\)"
)
_NUMERAL = re.compile(r"[〇零一二两兩三四五六七八九十]+(?= ?[年月日号號时時点點分秒])")
_DIGITS = str.maketrans("〇零一二两兩三四五六七八九", "0012223456789")
_YEAR_FIRST = re.compile(r"(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?[日号號]?")
_DAY_FIRST = re.compile(r"(\d+) (\d+)月 (\d{4})")
_CHINESE_CLOCK = re.compile(r"(\d+) ?[时時点點] ?(?:(\d+) ?分?(?: ?(\d+) ?秒)?|(半)|整)?")
_HOURS_OF = {
    **dict.fromkeys(["凌晨", "清晨", "早晨", "早上", "上午", "午前"], range(12)),
    "中午": range(11, 15),
    **dict.fromkeys(["下午", "午後"], range(12, 24)),
    **dict.fromkeys(["傍晚", "晚上", "晚间", "晚間"], range(16, 24)),
}
_PART_OF_DAY = re.compile("|".join(_HOURS_OF))


def read_date(text: str, order: str | None = None) -> datetime:
    """Without a zone if the text names none. Raises `ValueError` or `OverflowError`.

    `order` is "dmy" or "mdy", and settles a date in figures that ends with its year.
    """
    # The ISO reader would take the sign of 2026-03-01+08:00 for the start of a time of day.
    text = re.sub(r"^(\d{4}-\d\d-\d\d) ?(?=\+|Z$)", r"\1T00:00", text)
    try:
        return parser.isoparse(text)
    except ValueError:
        text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    if len(text) > _LONGEST:
        raise ValueError(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if order:
        text = _YEAR_LAST.sub(lambda date: _year_first(date, order), text)
    text, zone = _without_zone(text)
    moment = _read_twice(text if text.isascii() else _from_chinese(text))
    if zone is None or moment.tzinfo:
        return moment
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():  # the clocks change in that hour
        raise ValueError(text)
    return moment


def _year_first(date: re.Match[str], order: str) -> str:
    """A date that the order does not fit is refused here, since dateutil would turn it round."""
    day, month = (date[1], date[3]) if order == "dmy" else (date[3], date[1])
    year = "%Y" if len(date[4]) == 4 else "%y"
    return f"{datetime.strptime(f'{date[4]} {month} {day}', f'{year} %m %d'):%Y-%m-%d} "


def _read_twice(text: str) -> datetime:
    """Two readings show up a date that is incomplete, or that reads two ways (01/02/2026)."""
    is_year_first = re.search(r"^\d{4}\D|(?<![^ ,])\d{4}([-/.])\d\d?\1\d", text)
    one = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    other = parser.parse(
        text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not is_year_first
    )
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, seconds: int | None) -> tzinfo | None:
    """Left to itself, dateutil knows the names of the machine's own zone, and warns of others."""
    if seconds is not None:
        return timezone(timedelta(seconds=seconds))
    if name is None:
        return None
    if name not in _HOURS_AHEAD:
        raise ValueError(name)
    return timezone(timedelta(hours=_HOURS_AHEAD[name]))


def _without_zone(text: str) -> tuple[str, tzinfo | None]:
    """Take out a zone that dateutil does not know, or reads backwards as it does GMT+8."""
    zone: tzinfo
    if found := _PLACE.search(text):
        try:
            zone = ZoneInfo(found[1])
        except (KeyError, OSError):
            raise ValueError(text) from None
    elif found := _FROM_UTC.search(text):
        sign, hours, minutes = found.groups("0")
        zone = timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    elif found := _CHINA.search(text):
        zone = timezone(timedelta(hours=8))
    else:
        return text, None
    return f"{text[: found.start()]} {text[found.end() :]}".strip(), zone


def _from_chinese(text: str) -> str:
    """2026年3月1日 星期日 下午3点半 as 2026/3/1 15:30:00. Japanese dates are written alike."""
    text = _NUMERAL.sub(_in_digits, _WEEKDAY.sub(" ", text))
    text = _DAY_FIRST.sub(r"\3/\2/\1 ", _YEAR_FIRST.sub(r"\1/\2/\3 ", text))
    text = _CHINESE_CLOCK.sub(_with_colons, text)
    if (part := _PART_OF_DAY.search(text)) and (clock := re.search(r"\d+(?=:)", text)):
        hour = int(clock[0])
        # Unpacking fails on an hour outside that part of the day.
        (hour,) = {hour, (hour + 12) % 24 if hour <= 12 else hour} & set(_HOURS_OF[part[0]])
        text = f"{text[: clock.start()]}{hour}{text[clock.end() :]}".replace(part[0], " ", 1)
    return text.strip()


def _in_digits(numeral: re.Match[str]) -> str:
    tens, ten, ones = numeral[0].translate(_DIGITS).partition("十")
    return f"{tens or 1}{ones or 0}" if ten else tens


def _with_colons(clock: re.Match[str]) -> str:
    hour, minute, second, half = clock.groups()
    return f"{hour}:{int(minute or (30 if half else 0)):02}:{int(second or 0):02} "
