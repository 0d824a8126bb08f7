"""The table in a grid: its header and its data, without titles, comments and footers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import SET_ENCODING, UNDECODED, is_missing_number, is_value, words
from csiray.datasets.labels.grids import SAMPLE_ROWS, Row, read_grid
from csiray.errors import InputError

_DIGITS = re.compile(r"\d{5}|\d[.:]\d")
_UNITS = {"s", "sec", "ms", "us", "ns", "m", "cm", "mm", "px", "deg", "rad", "utc"}


@dataclass(frozen=True)
class Cells:
    """One column, which knows where each of its cells came from."""

    path: str
    name: str
    texts: Sequence[str]
    lines: Sequence[int] | None
    """None where the cells come from the names of files."""

    def fail(self, row: int, problem: str) -> NoReturn:
        place = self.path if self.lines is None else f"{self.path}, line {self.lines[row]}"
        raise InputError(f"{place}: {self.texts[row]!r} {problem}")

    def require_decoded(self) -> None:
        if UNDECODED in self.name:
            raise InputError(f"{self.path}: the heading {self.name!r} {SET_ENCODING}")
        for row in (row for row, text in enumerate(self.texts) if UNDECODED in text):
            self.fail(row, SET_ENCODING)


@dataclass(frozen=True)
class Table:
    path: str
    header: list[str] | None
    rows: list[Row]
    width: int
    separator: str | None

    def name(self, position: int) -> str:
        return self.header[position] if self.header else ""

    def column(self, position: int) -> Cells:
        texts = [row.cells[position] if position < len(row.cells) else "" for row in self.rows]
        return Cells(self.path, self.name(position), texts, [row.line for row in self.rows])

    def describe(self) -> str:
        """The columns, for a message."""
        if self.header:
            names = ", ".join(map(repr, self.header))
            return f"Its columns are: {names}." + f" The file {SET_ENCODING}" * (UNDECODED in names)
        first = ", ".join(f"{position}: {cell}" for position, cell in enumerate(self.rows[0].cells))
        return f"It has no header; by position, its first row is {first}."


def read_table(path: str, config: LabelsConfig) -> Table:
    rows, separator = read_grid(path, config)
    wide = [row for row in rows[:SAMPLE_ROWS] if len(row.cells) > 1 and not _is_comment(row)]
    numeric = _numeric_columns([row for row in wide if any(map(is_value, row.cells))])
    if not numeric:
        raise InputError(f"{path}: holds no table of labels. Each row needs a time and a label.")
    header = _find_header(rows[:SAMPLE_ROWS], numeric)
    rows = [row for row in rows if row.line > (header.line if header else 0) and not _is_comment(row)]
    # Loggers that append to a file write the header again.
    rows = [row for row in rows if not header or row.cells != header.cells]
    inside = [number for number, row in enumerate(rows) if not _is_caption(row, numeric)]
    rows = rows[inside[0] : inside[-1] + 1] if inside else []
    if not rows:
        raise InputError(f"{path}: has a header and no rows. Add the labels.")
    width = len(header.cells) if header else _usual_width(rows)
    for row in rows:
        if len(row.cells) > width and any(map(is_value, row.cells[width:])):
            raise InputError(
                f"{path}, line {row.line}: has {len(row.cells)} cells where the table has {width} columns. "
                "Name every column, and quote the cells that contain the separator."
            )
    margin = min(_indent(row) for row in ([header, *rows] if header else rows))
    names = header and [cell.lstrip("#% ") for cell in header.cells[margin:]]
    return Table(path, names, [Row(row.line, row.cells[margin:]) for row in rows], width - margin, separator)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("#", "//", "%")) and not is_missing_number(row.cells[0])


def _indent(row: Row) -> int:
    return next(position for position, cell in enumerate(row.cells) if cell)


def _usual_width(rows: list[Row]) -> int:
    """The most cells that a fair share of the rows have."""
    return sorted(len(row.cells) for row in rows)[len(rows) * 9 // 10]


def _numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that hold values in most of the later rows, which are past any title."""
    rows = rows[len(rows) // 3 :]
    columns = range(max((len(row.cells) for row in rows), default=0))
    filled = [sum(at < len(row.cells) and is_value(row.cells[at]) for row in rows) for at in columns]
    return [at for at in columns if 2 * filled[at] > len(rows)]


def _find_header(rows: list[Row], numeric: list[int]) -> Row | None:
    """The last row of names above the data. A row of units is not one, nor is a title narrower than it."""
    header = None
    run = 0
    for row in rows:
        named = [at for at in numeric if at < len(row.cells) and not is_missing_number(row.cells[at])]
        if any(map(is_value, row.cells)) or any(_DIGITS.search(row.cells[at]) for at in named):
            # One row of values may be part of a title, such as the date of an export.
            run += len(named) > 0 and all(is_value(row.cells[at]) for at in named) and len(row.cells) > 1
            if run == 2:
                break
        elif len(row.cells) > max(numeric[-1], 1) and len(named) >= max(len(numeric) - 1, 1):
            units = all(set(words(cell)) <= _UNITS for cell in row.cells)
            if header and units:
                merged = zip(header.cells, row.cells + [""] * len(header.cells), strict=False)
                header = Row(row.line, [f"{name} ({unit})" if unit else name for name, unit in merged])
            elif header is None or (not run and len(row.cells) >= len(header.cells) and not _is_comment(row)):
                header = row
    return header if header and any(row.line > header.line for row in rows) else None


def _is_caption(row: Row, numeric: list[int]) -> bool:
    """Whether a row above or below the data is a title or a total, as opposed to a damaged row of data."""
    cell = row.cells[min(numeric[0], len(row.cells) - 1)] or row.cells[_indent(row)]
    if is_value(cell) or is_missing_number(cell) or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return len(row.cells) == 1
    return len(row.cells) <= max(numeric[-1], 1) or not re.search(r"\d", cell)
