"""Dates and times of day, to exact nanoseconds."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import is_missing_number
from csiray.datasets.labels.table import Cells
from csiray.errors import InputError
from csiray.features.windows import NS_PER_S

CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))?( ?[ap]m)?", re.IGNORECASE)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FRACTION = re.compile(r"(?:(?<=:\d\d)|(?<=\d{6}))[.,](\d+)|(?<=[ T]\d\d:\d\d:\d\d):(\d{3})\b")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d),?")
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT)(?=[-+]\d)", re.IGNORECASE)
_SET_FORMAT = "Set data.labels.date_format, for example to '%d/%m/%Y %H:%M:%S.%f'."
_SET_ZONE = (
    "Set data.labels.timezone to that clock's, such as Europe/Berlin, "
    "or to UTC if the captures have the same clock's dates with no zone"
)


def read_dates(column: Cells, config: LabelsConfig) -> list[int | None]:
    """Unix nanoseconds, or nanoseconds from the start for times with no date. None where one is missing."""
    zone = _zone(config.timezone) if config.timezone else None
    spelled = column if config.date_format else _with_iso_dates(column)
    times: list[int | None] = []
    for row, text in enumerate(spelled.texts):
        try:
            times.append(None if is_missing_number(text) else _to_ns(text, config.date_format, zone))
        except (ValueError, OverflowError, re.error) as error:
            column.fail(row, f"is not a usable time: {error}.")
    return times


def _zone(name: str) -> tzinfo:
    with suppress(ValueError):
        return datetime.strptime(_NAMED_OFFSET.sub("", name), "%z").tzinfo or UTC
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"data.labels.timezone: {name!r} is no zone. Use Europe/Berlin or +09:00.") from None


def _with_iso_dates(column: Cells) -> Cells:
    """Respell dates such as 13/01/2024, in the one order of their parts that fits the whole column."""
    matches = [_NUMERIC_DATE.match(text) for text in column.texts]
    found = {match[0]: (row, match) for row, match in reversed(list(enumerate(matches))) if match}
    readings = []
    for order in ("dmy", "mdy", "ymd"):
        with suppress(ValueError):
            readings.append({text: _date(match, order) for text, (_, match) in found.items()})
    for text, (row, _) in reversed(found.items()):
        if len({reading[text] for reading in readings}) != 1:
            column.fail(row, f"does not show the order of day, month and year. {_SET_FORMAT}")
    pairs = zip(column.texts, matches, strict=True)
    return replace(column, texts=[f"{readings[0][m[0]]}{text[m.end() :]}" if m else text for text, m in pairs])


def _date(match: re.Match[str], order: str) -> date:
    parts = dict(zip(order, (match[1], match[3], match[4]), strict=True))
    if len(parts["y"]) == 1 or (order == "mdy" and match[2] == "."):
        raise ValueError("nobody writes dates in that order")
    year = int(parts["y"])
    return date(year + 2000 * (year < 100), int(parts["m"]), int(parts["d"]))


def _to_ns(text: str, date_format: str | None, zone: tzinfo | None) -> int:
    if date_format:
        moment, fraction = datetime.strptime(text, date_format), ""
        if moment.year == 1900:
            if re.search("%[dbBmj]", date_format):
                raise ValueError("it has no year. Write the dates in full")
            moment = moment.replace(year=1970, tzinfo=UTC)
    elif clock := CLOCK.fullmatch(text):
        return _duration_ns(clock)
    else:
        # datetime stops at microseconds, so the fraction is kept apart.
        match = _FRACTION.search(text)
        moment, fraction = _parse(_FRACTION.sub("", text, 1)), (match[1] or match[2]) if match else ""
    if moment.tzinfo is None:
        # In a recording of some hours, a wrong zone would still overlap the captures, and label them all wrongly.
        if zone is None:
            raise ValueError(f"it names no zone. {_SET_ZONE}")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError("the clocks changed in that hour. Set data.labels.timezone to an offset")
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000 + _fraction_ns(fraction)


def _duration_ns(clock: re.Match[str]) -> int:
    first, second, third, fraction, half_day = clock.groups()
    if half_day:
        raise ValueError("it has no date. Set data.labels.date, or add a column of dates")
    if third is None and fraction is None:
        raise ValueError("it may be hours or minutes. Set data.labels.date_format to '%H:%M' or '%M:%S'")
    seconds = int(first) * 60 + int(second)
    return (seconds if third is None else seconds * 60 + int(third)) * NS_PER_S + _fraction_ns(fraction or "")


def _fraction_ns(digits: str) -> int:
    return int(digits[:9].ljust(9, "0"))


def _parse(text: str) -> datetime:
    if not re.search(r"\d:\d\d|\d{8}T?\d{4}", text):
        raise ValueError("it has no time of day. Correct it, or set data.labels.time to another column")
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    # dateutil reads GMT+2 with the sign of POSIX, and fills what is missing from a default.
    text = _NAMED_OFFSET.sub("", text)
    with warnings.catch_warnings(action="ignore"):
        try:
            readings = {
                parser.parse(text, default=default, dayfirst=day_first and not text[:4].isdigit(), tzinfos=_named)
                for default, day_first in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), True))
            }
        except parser.ParserError:
            readings = set()
    if len(readings) != 1:
        raise ValueError(f"its date is incomplete or unclear. {_SET_FORMAT[:-1]}")
    return readings.pop()


def _named(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(f"{name} names several zones. Remove it and set data.labels.timezone")
    return offset_s
