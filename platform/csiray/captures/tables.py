"""Parquet files and delimited text as named NumPy columns."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from csiray.errors import InputError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|[-+]?inf", re.IGNORECASE)
_HEAD_LINES = 60


class TextTable(NamedTuple):
    """How to parse a text. `names` is None if it has no header."""

    skipped_lines: int
    separator: str
    decimal_point: str
    names: list[str] | None


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 1 and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) > len(filled)


def sniff(head: bytes) -> TextTable | None:
    """The form of the table of numbers that a file begins with, if it does."""
    if b"\0" in head:
        return None
    lines = list(islice(re.split(r"\r\n?|\n", head.decode("utf-8-sig", errors="replace")), _HEAD_LINES))
    # The comma comes late, since with any other separator it may be the decimal point.
    for separator in ";\t|, ":
        try:
            cells = [next(csv.reader([line], delimiter=separator), []) for line in lines]
        except csv.Error:
            continue
        numeric = [number for number, row in enumerate(cells) if _is_numeric(row)]
        if not numeric or 2 * len(numeric) < sum(map(any, cells[numeric[0] :])):
            continue
        width = Counter(len(cells[number]) for number in numeric).most_common(1)[0][0]
        first = next(number for number in numeric if len(cells[number]) == width)
        above = next((row for row in reversed(cells[:first]) if any(row)), [])
        names = [name.strip() for name in above] if len(above) == width and any(above[1:]) else None
        # A data frame with unnamed columns is saved with their numbers as its header.
        filled = [cell for cell in cells[first] if cell]
        if names is None and len(filled) > 3 and filled == list(map(str, range(len(filled)))):
            names, first = cells[first], first + 1
        commas = separator != "," and any("," in cell for number in numeric for cell in cells[number])
        return TextTable(first, separator, "," if commas else ".", names)
    return None


def read_text(file: pa.NativeFile, form: TextTable) -> dict[str, np.ndarray]:
    from pyarrow import csv as arrow_csv

    table = arrow_csv.read_csv(
        file,
        arrow_csv.ReadOptions(
            skip_rows=form.skipped_lines,
            autogenerate_column_names=True,
            use_threads=False,
            block_size=1 << 24,
        ),
        arrow_csv.ParseOptions(delimiter=form.separator),
        arrow_csv.ConvertOptions(decimal_point=form.decimal_point),
    )
    names = form.names or [str(number) for number in range(table.num_columns)]
    if len(names) != table.num_columns or len(set(filter(None, names))) < len(list(filter(None, names))):
        raise InputError("has a header that does not name each column once. Correct or remove it.")
    # A first column without a name is a data frame's row numbers.
    columns = {
        name or str(number): _as_numpy(column)
        for number, (name, column) in enumerate(zip(names, table.columns, strict=True))
        if column.null_count < len(column) and (name or number)
    }
    # Spreadsheets leave rows of nothing but separators.
    filled = np.any([~np.isnan(column) for column in columns.values() if column.dtype.kind in "iuf"], axis=0)
    return {name: column[filled] for name, column in columns.items()} if filled.ndim else columns


def read_parquet(file: pa.NativeFile) -> dict[str, np.ndarray]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file).read(use_threads=False)
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    return {name: _as_numpy(table[name]) for name in names}


def _as_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Lists of equal length become further axes. Ragged ones stay objects."""
    array, shape = column.combine_chunks(), [len(column)]
    while hasattr(array, "value_lengths"):
        lengths = array.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or lengths[0] is None:
            return np.empty(len(column), object)
        shape.append(lengths[0])
        array = array.flatten()
    return array.to_numpy(zero_copy_only=False).reshape(shape)
