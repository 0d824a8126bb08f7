"""What the text of one cell is: missing, a number or a date."""

import re

_MISSING = {"", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "<na>", "nan", "-nan", "nat", "null"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])", re.IGNORECASE)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"(\d+:\d\d|\d+[-/.] ?\d+[-/.] ?\d|\d{{8}}[t_ -]\d"
    rf"|(\w{{3,9}},? )?(\d+\w*\W+)?({_MONTH})\w*\W+\d)[^;|\t]*",
    re.IGNORECASE,
)
_DAY = re.compile(r"\d+[-/.] ?\d+[-/.] ?\d+( 00:00:00)?")
UNDECODED = "\N{REPLACEMENT CHARACTER}"
SET_ENCODING = "is not UTF-8. Save it as CSV UTF-8, or set data.labels.encoding: Excel in the West writes cp1252."
NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d{1,3})?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
"""A number by its decimal mark, with or without thousands separators."""


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def is_missing_number(cell: str) -> bool:
    """`None` is how Python writes a missing number, but it can be the name of a class."""
    return is_missing(cell) or cell.lower() == "none"


def is_number(cell: str) -> bool:
    return bool(NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell))


def is_value(cell: str) -> bool:
    """A number, a date or a time of day, as opposed to a word."""
    return is_number(cell) or bool(_DATE.fullmatch(cell))


def is_day(cell: str) -> bool:
    """A date with no time of day, which a workbook gives as its midnight."""
    return bool(_DAY.fullmatch(cell)) and not is_number(cell)


def words(name: str) -> list[str]:
    """The words of a column's name: `StartTime (ms)` gives start, time and ms."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())
