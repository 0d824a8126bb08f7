"""Numbers with either decimal mark. The mark is judged from a column's cells, or else from the table's."""

import re
from collections.abc import Iterable

import numpy as np

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import NUMBER, is_missing_number
from csiray.datasets.labels.grids import SAMPLE_ROWS
from csiray.datasets.labels.table import Cells, Table

_NOT_PART = {".": re.compile("[, '\u2019]"), ",": re.compile("[. '\u2019]")}


def table_mark(table: Table, config: LabelsConfig) -> str | None:
    """The decimal mark of cells such as 1,234 and 1.234, which do not show it. None if nothing does."""
    cells = [cell for row in table.rows[:SAMPLE_ROWS] for cell in row.cells]
    mark = config.decimal or _shown_mark(cells)
    if mark is None and table.separator != ";" and not any(map(_is_ambiguous, (c for c in cells if "," in c))):
        return "."
    return mark


def plain_numbers(column: Cells, mark: str | None) -> list[str | None]:
    """Each cell as Python would write it, or None where it is missing. `mark` is the table's."""
    mark = _shown_mark(column.texts) or mark
    plain: list[str | None] = []
    for row, cell in enumerate(column.texts):
        fits = [each for each in ((mark,) if mark else ()) if NUMBER[each].fullmatch(cell)] or _fits(cell)
        if not fits and not is_missing_number(cell):
            column.fail(row, "is not a number. Correct it, or empty the cell to leave the row unlabelled.")
        if len(fits) > 1 and _is_ambiguous(cell):
            column.fail(row, "may have a decimal mark or a thousands separator. Set data.labels.decimal.")
        plain.append(_NOT_PART[fits[0]].sub("", cell).replace(",", ".") if fits else None)
    return plain


def read_numbers(column: Cells, mark: str | None) -> np.ndarray:
    """float64, with NaN where a value is missing."""
    values = np.array([float(text or "nan") for text in plain_numbers(column, mark)])
    for row in np.flatnonzero(np.isinf(values)):
        column.fail(int(row), "is too large. Correct it.")
    return values


def _fits(cell: str) -> list[str]:
    return [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]


def _is_ambiguous(cell: str) -> bool:
    return ("," in cell or "." in cell) and len(_fits(cell)) > 1


def _shown_mark(cells: Iterable[str]) -> str | None:
    return next((fits[0] for fits in map(_fits, cells) if len(fits) == 1), None)
