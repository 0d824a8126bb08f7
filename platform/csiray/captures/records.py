"""The contract between a format's reader and everything else.

A reader finds the records in a stretch of bytes and says what shape each has. Blocks, clocks, filters,
layouts and compression are the same for every format, and are not its business.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from csiray.captures.options import Options
from csiray.errors import InputError

NO_TIME = np.iinfo(np.int64).min
# Above every 48-bit address. ESP32 tools print 00:00:00:00:00:00, so zero cannot stand for "none".
NO_MAC = 1 << 48

RECORD = np.dtype(
    [
        ("offset", np.int64),  # of the first value, in bytes from the start of Scan.payload
        ("shape", np.int64),  # a key of Scan.shapes
        ("transmitter", np.int64),
        ("host", np.int64),  # nanoseconds
        ("device", np.int64),  # nanoseconds, not unwrapped
        ("rssi", np.float32),
        ("frame_type", np.int8),  # a position in FRAME_TYPES, or -1
        ("joined", np.bool_),  # holds further antennas of the previous record's frame
    ],
    align=True,
)
_BLANK = bytearray(np.array([(0, 0, NO_MAC, NO_TIME, NO_TIME, np.nan, -1, False)], RECORD).tobytes())

# (payload, offsets, picks, out, starts): see `values.py`.
Decoder = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


def new_records(count: int) -> np.ndarray:
    """Records of shape 0 with no transmitter, time, RSSI or frame type."""
    return np.frombuffer(_BLANK * count, RECORD)


@dataclass(frozen=True, eq=False)
class Shape:
    """How one kind of record stores its values.

    Attributes:
        decode: the number format, one of the functions in `values.py`.
        bins: values stored for each antenna, nulls included.
        bin_of: for each subcarrier k that carries CSI, the bin to take it from.
        antennas: (rx, tx) pairs, in stored order.
        preferred: the subcarriers to use by default, if not all of `bin_of`.
        interleaved: whether the antenna varies fastest, rather than the bin.
    """

    decode: Decoder
    bins: int
    bin_of: Mapping[int, int]
    antennas: tuple[tuple[int, int], ...] = ((0, 0),)
    preferred: tuple[int, ...] | None = None
    interleaved: bool = False

    def positions(self, antenna: tuple[int, int], bins: np.ndarray) -> np.ndarray:
        """Where these bins of one antenna are, counted in values from the record's first."""
        chain = self.antennas.index(antenna)
        return bins * len(self.antennas) + chain if self.interleaved else chain * self.bins + bins


@dataclass
class Scan:
    """What a reader found in a stretch of bytes.

    Attributes:
        records: an array of RECORD, in file order.
        shapes: by the keys that the records use.
        payload: the bytes that the records' offsets point into: the stretch itself, or values parsed from it.
        consumed: where the next stretch begins. Never inside a frame; 0 asks for a longer stretch.
        rejected: counts by reason, within the consumed bytes.
        state: handed to the scan of the next stretch. Small, picklable and never changed afterwards.
        refusal: the cause and remedy to report if the whole file turns out to have no record.
    """

    records: np.ndarray
    shapes: Mapping[int, Shape]
    payload: np.ndarray
    consumed: int
    rejected: Mapping[str, int] = field(default_factory=dict)
    state: Any = None
    refusal: str | None = None


@dataclass(frozen=True)
class Reader:
    """One capture format.

    Attributes:
        name: as `inspect` prints it and `Options.format` takes it.
        recognise: whether a file that begins with these bytes (up to 1 MiB) is in this format.
        scan: `(data, final, state, options)`, where `data` is read-only uint8, `final` says that the
            file ends with it, and `state` is None at the start. The same arguments must give the same result.
        wrap_ns: the period of the device clock, or 0 if it never wraps or restarts.
        convert: for containers that cannot be scanned in stretches, rewrites the file as bytes that can.
    """

    name: str
    recognise: Callable[[bytes], bool]
    scan: Callable[[np.ndarray, bool, Any, Options], Scan]
    wrap_ns: int = 0
    convert: Callable[[pa.NativeFile, Options], Iterator[bytes]] | None = None


def as_data(buffer: Any) -> np.ndarray:
    """A read-only byte view. Writable ones would make numba compile every kernel a second time."""
    data = np.frombuffer(buffer, np.uint8)
    data.flags.writeable = False
    return data


def groups(keys: np.ndarray) -> list[tuple[int, slice | np.ndarray]]:
    """Each distinct key with an index of its positions, in order."""
    if len(keys) == 0:
        return []
    if (keys == keys[0]).all():
        return [(int(keys[0]), slice(None))]
    order = np.argsort(keys, kind="stable")
    edges = np.flatnonzero(np.diff(keys[order])) + 1
    return [(int(keys[part[0]]), part) for part in np.split(order, edges)]


def shapes_of(records: np.ndarray, shape: Callable[[int], Shape]) -> dict[int, Shape]:
    return {key: shape(key) for key, _ in groups(records["shape"])}


def mac_name(number: int) -> str:
    return int(number).to_bytes(6, "big").hex(":")


def mac_number(name: str) -> int:
    """The address as an integer. The empty name, of a link without an address, is 0."""
    digits = re.sub(r"[:.-]", "", name.strip())
    if name and not re.fullmatch(r"[0-9a-fA-F]{12}", digits):
        raise InputError(f"{name!r} is no MAC address. Write it like 3c:71:bf:6d:2a:78.")
    return int(digits or "0", 16)


def link_name(transmitter: int) -> str:
    return "" if transmitter == NO_MAC else mac_name(transmitter)


def public_transmitters(records: np.ndarray) -> np.ndarray:
    """As uint64, with 0 where there is no address."""
    return (records["transmitter"] & (NO_MAC - 1)).view(np.uint64)
