"""Dates as days since 1970-01-01. Files and JSON share this one reading of them."""

import math
import re
from calendar import month_name
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
from numpy.typing import NDArray

DateOrder: TypeAlias = Literal["dmy", "mdy"]
Unit: TypeAlias = Literal["yyyymmdd", "seconds", "milliseconds", "microseconds", "nanoseconds"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SERIAL_1970 = 25_569
_DAY = timedelta(days=1)
_TICKS_A_DAY = {unit: 86_400 * 1000**power for power, unit in enumerate(get_args(Unit)[1:])}
_UNIX_DAYS = 3e8 / 86_400, 4e9 / 86_400  # 1979 to 2096: a range in which no two units overlap
# In days from 1970: 10^10 and 10^13 milliseconds. Counts of seconds and microseconds fall outside.
_NEAREST, _FARTHEST = 1e10 / 86_400_000, 1e13 / 86_400_000
_MONTHS = {month_name[k][:letters].lower(): k for k in range(1, 13) for letters in (3, 4, None)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)", re.ASCII)
_SPELLED = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:\2|,) ?(\d{1,4})(?:,?[t ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:((?<=gmt|utc)[-+]\d(?!\d)|[-+]\d\d):?([0-5]\d)?)?)?",
    re.ASCII,
)
_MONTH = re.compile(r"((?:19|20)\d\d)[-/m](\d\d)|(\d\d(?! )|[a-z]{3,9})[-/ ]((?:19|20)\d\d)")
_RESPELLINGS = (
    (re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | \([a-z ]+\)$"), ""),  # as in mail
    (re.compile(r"^(\d\d)([a-z]{3})(\d{4}|\d\d)(?::|$)"), r"\1 \2 \3 "),  # as SAS writes them
    (re.compile(r"^([a-z]{3}) (\d\d?) (\d\d:.*) (\d{4})$"), r"\2 \1 \4 \3"),  # as C's asctime does
    (re.compile(rf"^(?:{_MONTH.pattern})$"), r"\1\4-\2\3-01"),
)


def _spelled(text: str) -> re.Match[str] | None:
    match = _SPELLED.fullmatch(text := " ".join(text.lower().split()))
    if match or not re.search(r"\d\d", text):
        return match
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    return _SPELLED.fullmatch(text.rstrip())


def to_days(text: object, order: DateOrder | None) -> float | None:
    """None unless the text is a date. With no order, it must have a single reading."""
    if not isinstance(text, str):
        return None
    if _ISO.match(text):
        try:
            moment = datetime.fromisoformat(text)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _DAY
        except ValueError:
            pass  # such as a time with PM
    match = _spelled(text)
    if match is None:
        return None
    readings = {_read(match, each) for each in ([order] if order else get_args(DateOrder))} - {None}
    return readings.pop() if len(readings) == 1 else None


def is_date(text: object, *, months: bool = False) -> bool:
    """A month by itself, such as 2024-01, is as often the name of a column."""
    if not months and _MONTH.fullmatch(str(text).lower()):
        return False
    return to_days(text, "dmy") is not None or to_days(text, "mdy") is not None


def has_short_year(text: object) -> bool:
    match = _spelled(str(text))
    return match is not None and len(match[4]) == 2 and not re.fullmatch("[0-9]{4}", match[1])


def order_shown(texts: Iterable[object]) -> DateOrder | None:
    """The order that the first telling date, such as 13/02/2024, has."""
    for text in texts:
        if isinstance(text, str) and not _ISO.match(text):
            day_first, month_first = to_days(text, "dmy"), to_days(text, "mdy")
            if (day_first is None) != (month_first is None):
                return "mdy" if day_first is None else "dmy"
    return None


def _read(match: re.Match[str], order: DateOrder) -> float | None:
    first, separator, second, third, hour, minute, seconds, half = match.groups()[:8]
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "mdy" and separator != "."):
        month, day, year = first, second, third
    else:  # no country writes month.day.year with full stops
        day, month, year = first, second, third
    if len(year) not in (2, 4) or (month.isdigit() and separator == " "):
        return None
    if len(year) == 2 and separator == "." and len(day + month) < 4:
        return None  # a version, such as 1.2.10
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    try:
        number = _MONTHS.get(month) or int(month)
        moment = datetime(century + int(year), number, int(day), hours, int(minute or 0), 0, 0, UTC)
    except ValueError:
        return None
    zone = match[9] or "+0"
    ahead = timedelta(hours=int(zone), minutes=int(zone[0] + (match[10] or "0")))
    return (moment - _EPOCH - ahead + timedelta(seconds=float(seconds or 0))) / _DAY


def from_serial(value: object, *, in_sheet: bool) -> float | None:
    """A spreadsheet's date shown as its number of days since 1899-12-30.

    Elsewhere only those after 1970 count, since smaller numbers may be days since then.
    """
    serial, least = as_float(value), 3000 if in_sheet else _SERIAL_1970
    return serial - _SERIAL_1970 if least <= serial < 80_000 else None


def epoch_unit(values: Iterable[object]) -> Unit | None:
    """The unit of the first value that, by its size, can only be a count of it since 1970.

    pandas writes milliseconds to JSON, and the list of a NumPy array of its dates has nanoseconds.
    """
    for number in map(as_float, values):
        for unit in ("milliseconds", "nanoseconds"):
            if _NEAREST <= abs(number) / _TICKS_A_DAY[unit] < _FARTHEST:
                return unit
    return None


def from_epoch(value: object, unit: Unit) -> float | None:
    """Near 1970 only whole days count, since any other such number may be in a coarser unit."""
    days = as_float(value) / _TICKS_A_DAY[unit]
    return days if abs(days) < _FARTHEST and (abs(days) >= _NEAREST or days.is_integer()) else None


def unit_of(numbers: NDArray[np.float64]) -> Unit | None:
    """The unit in which all of a column's numbers are dates, such as 20240131 or Unix time."""
    known = numbers[~np.isnan(numbers)]
    for unit in get_args(Unit) if len(known) else ():
        if not any(np.isnan(counted_days(part, unit)).any() for part in (known[:8], known)):
            return cast(Unit, unit)
    return None


def counted_days(numbers: NDArray[np.float64], unit: Unit) -> NDArray[np.float64]:
    """NaN where a number is no date in that unit."""
    if unit != "yyyymmdd":
        days = numbers / _TICKS_A_DAY[unit]
        return np.where((days >= _UNIX_DAYS[0]) & (days < _UNIX_DAYS[1]), days, np.nan)
    fits = (numbers >= 1900_01_01) & (numbers <= 2099_12_31)
    whole = np.where(fits, numbers, 0).astype(np.int64)
    year, month, day = whole // 10_000, whole // 100 % 100, whole % 100
    firsts = (12 * (year - 1970) + month - 1).astype("M8[M]").astype("M8[D]").astype(float)
    fits &= (whole == numbers) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return np.where(fits, firsts + day - 1, np.nan)


def as_float(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan
