"""Arrays and tables as captures. They are rewritten once as fixed-size records, to be read by ranges.

An array does not say which subcarriers it has, so they are numbered from 0.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from csiray.captures import arrays, plans, tables, values
from csiray.captures.options import NS_PER_UNIT, Options
from csiray.captures.records import NO_MAC, NO_TIME, Reader, Scan, Shape, mac_number, new_records
from csiray.errors import InputError

AXES = ("time", "rx", "tx", "subcarrier", "complex")
_SYNONYMS = {"antenna": "rx", "channel": "rx"}
_DEFAULT_AXES = {2: ("time", "subcarrier"), 3: ("time", "antenna", "subcarrier")}
_TIME_NAMES = ("time", "timestamp", "times", "timestamps", "t", *(f"time_{unit}" for unit in NS_PER_UNIT))
_MAC_NAMES = ("mac", "transmitter")
_FIELDS = [("host", "<i8"), ("device", "<i8"), ("transmitter", "<i8"), ("rssi", "<f4")]
_SIZES_BYTES = 24
_CHUNK_BYTES = 1 << 22


def _row_type(sizes: tuple[int, ...]) -> np.dtype:
    return np.dtype([*_FIELDS, ("csi", "<c8", sizes)])


def _arranged(array: np.ndarray, axes: tuple[str, ...] | None) -> np.ndarray:
    """A view with all of AXES, in that order."""
    given = axes or _DEFAULT_AXES.get(array.ndim, ())
    names = [_SYNONYMS.get(name, name) for name in given]
    if len(names) != array.ndim or len(set(names) & set(AXES)) != len(names) or "time" not in names:
        raise InputError(
            f"has an array of shape {array.shape}, which the axes {list(given)} do not describe. "
            "Set `axes` to one name for each, from time, subcarrier, antenna (or rx and tx), "
            "and complex for real and imaginary."
        )
    absent = [name for name in AXES if name not in names]
    array = array.reshape(*array.shape, *[1] * len(absent)).transpose([[*names, *absent].index(name) for name in AXES])
    if 0 in array.shape[1:] or ("complex" in names and array.shape[-1] != 2):
        raise InputError(f"has an array of shape {array.shape} by {', '.join(AXES)}. Check `axes`.")
    return array


def _times_ns(stored: np.ndarray, name: str, unit: str | None) -> np.ndarray:
    if stored.dtype.kind in "Mm":
        # NaT is the same number as NO_TIME.
        return stored.astype(f"{stored.dtype.kind}8[ns]").view(np.int64)
    if stored.dtype.kind not in "iuf":
        raise InputError(f"the times in {name!r} are neither numbers nor ISO dates. Convert them.")
    finite = stored[np.isfinite(stored)]
    typical = float(np.median(finite)) if len(finite) else 0.0
    unix = [known for known, ns in NS_PER_UNIT.items() if 1e18 <= typical * ns < 4e18]
    unit = unit or next((known for known in NS_PER_UNIT if name.lower().endswith(f"_{known}")), None)
    if not (unit or unix) and len(finite) > 1 and (finite % 1 == 0).all():
        raise InputError(f"the times in {name!r} are whole numbers of an unknown unit. Set `time_unit`.")
    scale = NS_PER_UNIT[unit or (unix[0] if unix else "s")]
    valid = np.abs(stored, dtype=np.float64) < 4e18 / scale
    stored = np.where(valid, stored, 0)
    # Whole units and the fraction are scaled apart, since float64 cannot hold Unix nanoseconds.
    whole = stored.astype(np.int64)
    fraction = np.round((stored - whole) * float(scale)).astype(np.int64) if stored.dtype.kind == "f" else 0
    return np.where(valid, whole * scale + fraction, NO_TIME)


def _named(container: arrays.Container, names: tuple[str, ...]) -> str | None:
    return next((name for name in container.variables if name.lower() in names), None)


def _per_frame(container: arrays.Container, name: str, frames: int) -> np.ndarray:
    stored = container.variables[name].reshape(-1)
    if len(stored) != frames:
        raise InputError(f"has {len(stored)} values in {name!r} for {frames} frames. Check `axes` and `time`.")
    return stored


def _convert(file: pa.NativeFile, options: Options) -> Iterator[bytes]:
    container = arrays.load(file)
    time = _named(container, _TIME_NAMES) if options.time is None else container.name_of(options.time)
    sender, rssi = _named(container, _MAC_NAMES), _named(container, ("rssi",))
    csi = _arranged(container.select(options.variable, without=(time, sender, rssi)), options.axes)

    records = new_records(len(csi))
    if options.rate_hz is not None:
        records["device"] = np.round(np.arange(len(csi)) * (1e9 / options.rate_hz))
    if time and (options.time is not None or options.rate_hz is None):
        records["host"] = _times_ns(_per_frame(container, time, len(csi)), time, options.time_unit)
    if sender and container.variables[sender].dtype.kind in "OU":
        texts = [str(name or "") for name in _per_frame(container, sender, len(csi))]
        names, numbers = np.unique(texts, return_inverse=True)
        records["transmitter"] = np.array([mac_number(str(name)) if name else NO_MAC for name in names])[numbers]
    if rssi and (levels := container.variables[rssi]).size == len(csi):
        if levels.dtype.kind not in "iuf":
            raise InputError(f"{rssi!r} holds something other than plain numbers, such as -61. Correct or remove it.")
        records["rssi"] = levels.reshape(-1)

    yield np.array(csi.shape[1:4], "<i8").tobytes()
    row_type = _row_type(csi.shape[1:4])
    step = _CHUNK_BYTES // row_type.itemsize + 1
    for start in range(0, len(csi), step):
        part = csi[start : start + step]
        rows = np.empty(len(part), row_type)
        for field, _ in _FIELDS:
            rows[field] = records[field][start : start + step]
        with np.errstate(over="ignore", invalid="ignore"):
            rows["csi"] = part[..., 0] if part.shape[-1] == 1 else part[..., 0] + 1j * part[..., 1]
        yield rows.tobytes()


@lru_cache(maxsize=64)
def _shape(receivers: int, transmitters: int, bins: int) -> Shape:
    antennas = tuple((rx, tx) for rx in range(receivers) for tx in range(transmitters))
    return Shape(values.complex64, bins, plans.packed_order(range(bins)), antennas)


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    start = 0 if state else _SIZES_BYTES
    sizes = state or tuple(data[:_SIZES_BYTES].view("<i8").tolist())
    row_type = _row_type(sizes)
    rows = np.frombuffer(data, row_type, (len(data) - start) // row_type.itemsize, start)
    records = new_records(len(rows))
    for field, _ in _FIELDS:
        records[field] = rows[field]
    records["offset"] = start + np.arange(len(rows)) * row_type.itemsize + np.dtype(_FIELDS).itemsize
    finite = np.isfinite(rows["csi"]).all(axis=(1, 2, 3))
    rejected = {"not_finite": int((~finite).sum())}
    return Scan(records[finite], {0: _shape(*sizes)}, data, start + rows.nbytes, rejected, sizes)


READER = Reader("array", arrays.has_magic, _scan, convert=_convert)
# Text with numbers in it is the weakest sign of all, so it has an entry of its own, to be tried last.
TEXT_READER = Reader("table", lambda head: tables.sniff(head) is not None, _scan, convert=_convert)
