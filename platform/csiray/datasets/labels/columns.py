"""Which column of a table is which: as the config says, or by the one obvious reading of the header."""

from dataclasses import dataclass
from decimal import Decimal

from csiray.config.labels import Column, LabelsConfig
from csiray.datasets.labels.cells import is_day, is_missing_number, is_number, is_value, words
from csiray.datasets.labels.grids import SAMPLE_ROWS
from csiray.datasets.labels.table import Table
from csiray.datasets.labels.times import UNIT_WORDS, is_unix
from csiray.errors import InputError

_TIME = {
    "t",
    "ts",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "datetime",
    "unix",
    "unixtime",
    "epoch",
}
_FILLER = {*UNIT_WORDS, *_TIME, "utc", "local", "host", "iso", "elapsed", "date", "at", "in"}
_START = {"start", "started", "starttime", "begin", "onset", "from"}
_END = {"end", "ended", "endtime", "stop", "finish", "until", "to"}
_CLASS = {"label", "labels", "class", "activity", "action", "category", "state", "gesture", "annotation"}
_BOOKKEEPING = {"", "unnamed", "index", "idx", "id", "row", "no", "frame", "seq", "date", "duration"}
_REMARKS = {"confidence", "conf", "note", "notes", "comment", "comments", "remark", "remarks"}


@dataclass(frozen=True)
class Columns:
    """Positions in the table."""

    time: int
    date: int | None
    """Holds the day, where the times may have none."""
    end: int | None
    duration: int | None
    classes: int | None
    targets: dict[str, int]


def choose_columns(table: Table, config: LabelsConfig) -> Columns:
    named = config.targets if isinstance(config.targets, dict) else {name: name for name in config.targets or ()}
    targets = {name: _find(table, column, "targets") for name, column in named.items()}
    classes = None if config.classes is None else _find(table, config.classes, "classes")
    end = None if config.end is None else _find(table, config.end, "end")
    free = [at for at in range(table.width) if at not in (*targets.values(), classes, end)]
    days = [at for at in free if _holds_days(table, at)]
    time = _obvious_time(table, free, days) if config.time is None else _find(table, config.time, "time")
    if time in (*targets.values(), classes, end):
        raise InputError(f"{table.path}: data.labels uses column {time} twice. {table.describe()}")
    free.remove(time)
    duration = None
    if end is None and config.rows is None:
        end = _only(table, _named(table, free, _END), "end") if _named(table, [time], _START) else None
        duration = _only(table, _named(table, free, {"duration"}), "end") if end is None else None
    dates = [at for at in free if words(table.name(at)) in (["date"], ["day"])] or [at for at in free if at in days]
    date = dates[0] if len(dates) == 1 else None
    if classes is None and not targets:
        classes, targets = _obvious_labels(table, [at for at in free if at not in (end, duration, date)])
    for at in (time, date, end, duration, classes, *targets.values()):
        if at is not None:
            table.column(at).require_decoded()
    return Columns(time, date, end, duration, classes, targets)


def _find(table: Table, column: Column, setting: str) -> int:
    if isinstance(column, str):
        header = list(enumerate(table.header or ()))
        wanted = words(column)
        found = (
            [at for at, name in header if name == column]
            or [at for at, name in header if "".join(words(name)) == "".join(wanted)]
            or [at for at, name in header if words(name.replace("[", "(").partition("(")[0]) == wanted]
        )
        if len(found) == 1:
            return found[0]
        if found or not column.isdecimal():
            count = "several columns" if found else "no column"
            raise InputError(f"{table.path}: has {count} {column!r} for data.labels.{setting}. {table.describe()}")
    if not 0 <= int(column) < table.width:
        raise InputError(
            f"{table.path}: has no column {column} for data.labels.{setting}, counting from 0. {table.describe()}"
        )
    return int(column)


def _named(table: Table, among: list[int], names: set[str]) -> list[int]:
    """The columns whose name is one of `names`, give or take a unit or a word for time."""
    spelled = {at: set(words(table.name(at))) for at in among}
    return [at for at in among if spelled[at] & names and spelled[at] <= names | _FILLER]


def _only(table: Table, found: list[int], setting: str) -> int | None:
    if len(found) > 1:
        raise InputError(f"{table.path}: several columns could be data.labels.{setting}. Set it. {table.describe()}")
    return found[0] if found else None


def _filled(table: Table, position: int) -> list[str]:
    return [text for text in table.column(position).texts if not is_missing_number(text)]


def _holds_days(table: Table, position: int) -> bool:
    sample = table.column(position).texts[:SAMPLE_ROWS]
    return 2 * sum(map(is_day, sample)) > len(sample)


def _obvious_time(table: Table, free: list[int], days: list[int]) -> int:
    def holds_instants(position: int) -> bool:
        first = next(iter(_filled(table, position)), "")
        whole = first.replace(",", ".").partition(".")[0]
        return is_unix(Decimal(whole)) if whole.isdecimal() and is_number(first) else _is_date(first)

    found = (
        _named(table, free, _START)
        or _named(table, free, _TIME | {"elapsed", "seconds", "ms", "millis"})
        or [at for at in free if holds_instants(at)]
    )
    if (time := _only(table, [at for at in found if at not in days] or found, "time")) is None:
        raise InputError(
            f"{table.path}: cannot tell which column is the time. Set data.labels.time. {table.describe()}"
        )
    return time


def _is_date(text: str) -> bool:
    return is_value(text) and not is_number(text)


def _obvious_labels(table: Table, free: list[int]) -> tuple[int | None, dict[str, int]]:
    """One column of words is the class. Columns that all hold numbers are the targets."""
    if table.header:
        ignored = _BOOKKEEPING | _REMARKS
        free = [at for at in free if next(iter(words(table.name(at))), "") not in ignored]
    cells = {at: filled for at in free if (filled := _filled(table, at))}
    numeric = [at for at, filled in cells.items() if 2 * sum(map(is_number, filled)) > len(filled)]
    called_class = [at for at in cells if set(words(table.name(at))) & _CLASS]
    if len(cells) == 1:
        [(at, filled)] = cells.items()
        if not numeric or (called_class and all(text.removesuffix(".0").isdecimal() for text in filled)):
            return at, {}
    if len(called_class) == 1 and not numeric:
        return called_class[0], {}
    names = {table.name(at): at for at in numeric}
    times = _named(table, numeric, _TIME | _START | _END)
    if table.header and 0 < len(names) == len(cells) and not times and (len(cells) == 1 or not called_class):
        return None, names
    raise InputError(
        f"{table.path}: cannot tell what to predict. Set data.labels.targets to columns of numbers, "
        f"or data.labels.classes to a column of classes. {table.describe()}"
    )
