"""A table's rows as labels: samples, intervals, or changes that hold until the next one."""

import re
from dataclasses import replace

import numpy as np

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.cells import is_missing
from csiray.datasets.labels.classes import class_numbers, distinct_classes
from csiray.datasets.labels.columns import Columns, choose_columns
from csiray.datasets.labels.dates import CLOCK
from csiray.datasets.labels.numbers import read_numbers, table_mark
from csiray.datasets.labels.table import Cells, Table, read_table
from csiray.datasets.labels.timeline import Labels, nearest_stretches
from csiray.datasets.labels.times import read_times
from csiray.errors import InputError
from csiray.features.windows import NS_PER_S, to_ns

Stretches = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rows of the table in order of time, and the start and stop of what each one labels."""


def read_table_labels(path: str, config: LabelsConfig) -> Labels:
    table = read_table(path, config)
    columns, mark = choose_columns(table, config), table_mark(table, config)
    names, values = _read_values(table, columns, mark)
    labelled = ~np.isnan(values).any(axis=1)
    intervals = columns.end is not None or columns.duration is not None
    cells = _time_cells(table, columns.time, columns, config)
    sampled = not intervals and config.rows != "changes"
    times = read_times(cells, config, mark, sampled=sampled and columns.classes is None)
    if not sampled:
        _require_times(cells, times, labelled)
    time_ns = np.array([time or 0 for time in times], np.int64)
    rows = np.flatnonzero([time is not None for time in times])
    rows = rows[np.argsort(time_ns[rows], kind="stable")]
    if intervals:
        end_ns = _read_ends(table, columns, config, mark, time_ns, labelled)
        rows, start_ns, stop_ns = _intervals(cells, rows[labelled[rows]], time_ns, end_ns, values)
    else:
        rows = distinct_instants(cells, rows, time_ns, values)
        if columns.classes is not None and config.rows is None:
            _refuse_changes(path, time_ns[rows], values[rows, 0])
        max_gap_ns = None if config.max_gap_s is None else to_ns(config.max_gap_s)
        start_ns, stop_ns = (nearest_stretches if sampled else _held_stretches)(time_ns[rows], max_gap_ns)
    # A row without a value is dropped only now, so that its neighbours do not take over its stretch.
    kept = labelled[rows] & (stop_ns > start_ns)
    if not kept.any():
        raise InputError(f"{path}: no row has both a time and a label. {table.describe()}")
    offset_ns = to_ns(config.offset_s)
    rows, start_ns, stop_ns = rows[kept], start_ns[kept] + offset_ns, stop_ns[kept] + offset_ns
    time_ns = time_ns[rows] + offset_ns if sampled else start_ns
    span_ns = int(time_ns[0]), int(time_ns[-1] if sampled else stop_ns[-1] - 1)
    if columns.classes is None:
        return Labels("regression", names, values[rows], time_ns, start_ns, stop_ns, span_ns)
    classes = np.array(names)[values[rows, 0].astype(int)]
    return Labels("classes", distinct_classes(classes.tolist()), classes, time_ns, start_ns, stop_ns, span_ns)


def distinct_instants(cells: Cells, rows: np.ndarray, time_ns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of ordered rows that share a time, the first. Stops if it is common for such rows to disagree."""
    repeated = np.diff(time_ns[rows]) == 0
    filled = np.nan_to_num(values[rows], nan=np.inf)
    disputed = rows[1:][repeated & (filled[1:] != filled[:-1]).any(axis=1)]
    if 10 * len(disputed) > len(rows):
        cells.fail(
            int(disputed[0]),
            f"is also the time of another label, as are {len(disputed) - 1} more. "
            "Keep one label for each instant, and save times with all their digits.",
        )
    return np.delete(rows, np.flatnonzero(repeated) + 1)


def _read_values(table: Table, columns: Columns, mark: str | None) -> tuple[tuple[str, ...], np.ndarray]:
    """The names, and float64 (rows, columns) with NaN where missing. A class is its position in the names."""
    if columns.classes is None:
        numbers = [read_numbers(table.column(at), mark) for at in columns.targets.values()]
        return tuple(columns.targets), np.stack(numbers, axis=1)
    # A column of class numbers with a hole in it comes back from pandas as 1.0, 2.0 and so on.
    texts = [re.sub(r"^(\d+)[.,]0+$", r"\1", text) for text in table.column(columns.classes).texts]
    named = [row for row, text in enumerate(texts) if not is_missing(text)]
    names = distinct_classes(texts[row] for row in named)
    values = np.full((len(texts), 1), np.nan)
    values[named, 0] = class_numbers((texts[row] for row in named), names)
    return names, values


def _time_cells(table: Table, position: int, columns: Columns, config: LabelsConfig) -> Cells:
    cells = table.column(position)
    if columns.date is None and config.date is None:
        return cells
    days = [str(config.date)] * len(cells.texts) if columns.date is None else table.column(columns.date).texts
    pairs = zip(days, cells.texts, strict=True)
    # A workbook gives a day as its midnight.
    dated = [f"{day.removesuffix(' 00:00:00')} {time}" if CLOCK.fullmatch(time) else time for day, time in pairs]
    return replace(cells, texts=dated)


def _require_times(cells: Cells, times: list[int | None], labelled: np.ndarray) -> None:
    for row in np.flatnonzero(labelled):
        if times[row] is None:
            cells.fail(int(row), "is no time, and the row has a label. Fill it in, or remove the row.")


def _read_ends(
    table: Table,
    columns: Columns,
    config: LabelsConfig,
    mark: str | None,
    start_ns: np.ndarray,
    labelled: np.ndarray,
) -> np.ndarray:
    if columns.end is None:
        cells, origin_ns = table.column(columns.duration or 0), start_ns
        config = config.model_copy(update={"date_format": None})
    else:
        cells, origin_ns = _time_cells(table, columns.end, columns, config), np.zeros_like(start_ns)
    times = read_times(cells, config, mark, sampled=False)
    _require_times(cells, times, labelled)
    end_ns = origin_ns + np.array([time or 0 for time in times], np.int64)
    for row in np.flatnonzero(labelled & (end_ns < start_ns)):
        cells.fail(int(row), "ends an interval before its start. Correct the row.")
    return end_ns


def _intervals(
    cells: Cells, rows: np.ndarray, start_ns: np.ndarray, end_ns: np.ndarray, values: np.ndarray
) -> Stretches:
    """Intervals that overlap must agree, and the later one then starts where the earlier one ends."""
    rows = rows[end_ns[rows] > start_ns[rows]]
    starts, furthest = start_ns[rows], None
    for number, row in enumerate(rows):
        if furthest is not None and start_ns[row] < end_ns[furthest]:
            if (values[row] != values[furthest]).any():
                line = cells.lines[furthest] if cells.lines else None
                cells.fail(row, f"is inside the interval of line {line}, which has another label. Shorten one.")
            starts[number] = end_ns[furthest]
        if furthest is None or end_ns[row] > end_ns[furthest]:
            furthest = row
    return rows, starts, end_ns[rows]


def _held_stretches(time_ns: np.ndarray, max_gap_ns: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row until the next. The last has no known end, so it holds for `max_gap_ns` or not at all."""
    return time_ns, np.append(time_ns[1:], time_ns[-1:] + (max_gap_ns or 0))


def _refuse_changes(path: str, time_ns: np.ndarray, classes: np.ndarray) -> None:
    """Samples repeat their class and come often or regularly. Anything else may be a list of changes."""
    spacing = np.diff(time_ns)
    if len(spacing):
        usual = np.median(spacing)
        steady = usual <= NS_PER_S or np.mean(np.abs(spacing - usual) <= usual / 4) >= 0.75
        if steady and np.mean(np.diff(np.nan_to_num(classes, nan=-1)) != 0) <= 0.5:
            return
    raise InputError(
        f"{path}: its rows may be samples, or the moments at which the class changes. "
        "Set data.labels.rows to samples, or to changes (the last row then only ends the one before), "
        "or add a column named end."
    )
