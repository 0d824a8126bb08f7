"""A column of times, whether numbers or dates, to exact nanoseconds."""

import re
from decimal import Decimal
from itertools import pairwise
from statistics import median_low

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import is_missing_number, is_number, words
from csiray.datasets.labels.dates import read_dates
from csiray.datasets.labels.numbers import plain_numbers
from csiray.datasets.labels.table import Cells

_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
UNIT_WORDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], _NS["s"]),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], _NS["ms"]),
    **dict.fromkeys(["us", "\u03bcs", "usec", "micros", "microseconds"], _NS["us"]),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanoseconds"], _NS["ns"]),
    **dict.fromkeys(["min", "mins", "minutes"], 60 * _NS["s"]),
}
"""Nanoseconds in each unit that a column's name may give."""

# The years 1979 to 2096. The range spans less than a factor of 1000, so a Unix time shows its unit.
_UNIX_NS = (3 * 10**17, 4 * 10**18)
_COMPACT_DATE = re.compile(r"20\d{12}(\.\d+)?")
# The years 2000 to 2099, as a spreadsheet saves a date whose cell is formatted as a number.
_SPREADSHEET_DAYS = (36_526, 73_051)
_LONGEST_S = 86_400
_WIDEST_STEP_S = 10


def is_unix(value: Decimal) -> bool:
    return _unix_unit(value) is not None


def read_times(column: Cells, config: LabelsConfig, mark: str | None, *, sampled: bool) -> list[int | None]:
    """Nanoseconds, or None where a time is missing. `sampled` says that rows should be close together."""
    present = [text for text in column.texts if not is_missing_number(text)]
    middle = present[len(present) // 2] if present else ""
    if is_number(middle) and not _COMPACT_DATE.fullmatch(middle) and not config.date_format:
        values = [text and Decimal(text) for text in plain_numbers(column, mark)]
        unit = _unit(column, [value for value in values if isinstance(value, Decimal)], config, sampled)
        times = [round(value * unit) if isinstance(value, Decimal) else None for value in values]
    else:
        times = read_dates(column, config)
    known = [(row, time) for row, time in enumerate(times) if time is not None]
    on_calendar = bool(known) and median_low(time for _, time in known) >= _UNIX_NS[0]
    for row, time in known:
        if abs(time) >= _UNIX_NS[1] or (time >= _UNIX_NS[0]) != on_calendar:
            column.fail(row, "is years away from the other times. Correct it, or set data.labels.time_unit.")
    return times


def _unix_unit(value: Decimal) -> int | None:
    return next((unit for unit in _NS.values() if _UNIX_NS[0] <= value * unit < _UNIX_NS[1]), None)


def _unit(column: Cells, values: list[Decimal], config: LabelsConfig, sampled: bool) -> int:
    if config.time_unit:
        return _NS[config.time_unit]
    named = next((UNIT_WORDS[word] for word in reversed(words(column.name)) if word in UNIT_WORDS), None)
    if unit := named or _unix_unit(median_low(values)):
        return unit
    last = max(row for row, text in enumerate(column.texts) if not is_missing_number(text))
    extent = max(values) - min(values)
    if _SPREADSHEET_DAYS[0] <= min(values) < _SPREADSHEET_DAYS[1] and extent < 1:
        column.fail(last, "looks like a spreadsheet's day number. Save it as a date, or set time_unit to s.")
    steps = [later - earlier for earlier, later in pairwise(sorted(set(values)))]
    too_slow = sampled and steps and median_low(steps) >= _WIDEST_STEP_S
    if too_slow or extent > _LONGEST_S:
        column.fail(last, "does not show its unit. Set data.labels.time_unit to s, ms, us or ns.")
    return _NS["s"]
