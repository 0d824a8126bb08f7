"""A text file or a workbook as rows of text cells."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import NamedTuple
from zipfile import BadZipFile

from csiray import storage
from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import is_value
from csiray.errors import InputError

SAMPLE_ROWS = 200
"""The rows from which a table's layout is judged."""

_SEPARATORS = "\t;|,"
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\u2212": "-"})


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Stripped, and without empty cells at the end."""


def read_grid(path: str, config: LabelsConfig) -> tuple[list[Row], str | None]:
    """The rows that are not empty, and their separator, which is None for a workbook."""
    data = storage.read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(path, data, config.sheet), None
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: is an old or locked Excel workbook. Save it as .xlsx or as CSV.")
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        # Code pages agree on ASCII, so a letter that is lost here matters only in a column that is used.
        text = data.decode(config.encoding or ("utf-16" if marked else "utf-8"), "replace")
    except LookupError as error:
        raise InputError(f"data.labels.encoding: {error}. Use a name such as cp1252.") from None
    if "\0" in text.rstrip("\0"):
        raise InputError(f"{path}: is not text. Save it as CSV UTF-8, or set data.labels.encoding, as to utf-16-le.")
    text = _plain(text).rstrip("\x1a")
    try:
        separator = _choose_separator(text)
        return list(_split(text, separator)), separator
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Look for a quote that is never closed.") from None


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_INVISIBLE)


def _row(line: int, cells: Iterable[str]) -> Row:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return Row(line, stripped)


def _split(text: str, separator: str) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (re.sub(r"^#\s+", "#", line.strip()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        row = _row(line, cells)
        # A quote that is never closed would silently swallow the rows after it.
        if reader.line_num > line and any(_holds_rows(cell, separator) for cell in cells):
            raise csv.Error(f"line {line} runs on to line {reader.line_num}")
        if row.cells:
            yield row
        line = reader.line_num + 1


def _holds_rows(cell: str, separator: str) -> bool:
    return any(separator in line and is_value(line.split(separator)[0]) for line in cell.split("\n")[1:])


def _choose_separator(text: str) -> str:
    """The one that sets the most values apart. A comma loses a tie, since it may be the decimal mark."""
    scores = {}
    for separator in _SEPARATORS:
        rows = [row.cells for row in islice(_split(text, separator), SAMPLE_ROWS) if len(row.cells) > 1]
        scores[separator] = sum(is_value(cell) for cells in rows for cell in cells)
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else " "


def _read_workbook(path: str, data: bytes, sheet: str | None) -> list[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: is not an .xlsx workbook ({error}). Save it as .xlsx or CSV.") from None
    tables = {}
    for page in book.worksheets:
        rows = [_row(line, map(_cell_text, cells)) for line, cells in enumerate(page.values, 1)]
        numeric = sum(len(row.cells) > 1 and any(map(is_value, row.cells)) for row in rows[:SAMPLE_ROWS])
        if page.title.casefold() == sheet.casefold() if sheet else numeric and page.sheet_state == "visible":
            tables[page.title] = [row for row in rows if row.cells]
    if len(tables) != 1:
        raise InputError(
            f"{path}: cannot tell which sheet holds the labels. "
            f"Set data.labels.sheet to one of: {', '.join(book.sheetnames)}."
        )
    return tables.popitem()[1]


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return "" if value is None else _plain(str(value))
