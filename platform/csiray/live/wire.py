"""Decoded frames as one binary message.

After the magic comes any number of parts: the lengths of a name (uint16) and of its records (uint32), the station's
name in UTF-8, and the records. Everything is little-endian. An empty name leaves the station to the transmitter.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from csiray.captures import Frames, Layout
from csiray.errors import InputError

MAGIC = b"CSIF"
_HEAD = struct.Struct("<HI")
_MOST_PARTS = 256

Part = tuple[str, np.ndarray]
"""A station's name or "", and records."""


def record_type(antennas: int, subcarriers: int) -> np.dtype:
    return np.dtype(
        [("time_ns", "<i8"), ("transmitter", "<u8"), ("csi", "<c8", (antennas, subcarriers)), ("rssi", "<f4")]
    )


def as_records(time_ns: np.ndarray, transmitter: np.ndarray | int, csi: np.ndarray, rssi: np.ndarray) -> np.ndarray:
    records = np.empty(len(time_ns), record_type(*csi.shape[1:]))
    records["time_ns"], records["transmitter"], records["csi"], records["rssi"] = time_ns, transmitter, csi, rssi
    return records


def as_part(station: str, frames: Frames) -> Part:
    return station, as_records(frames.time_ns, frames.transmitter, frames.csi, frames.rssi)


def joined(parts: Iterable[Part]) -> list[Part]:
    """One part for each name."""
    by_name = defaultdict(list)
    for name, records in parts:
        by_name[name].append(records)
    return [(name, np.concatenate(own) if len(own) > 1 else own[0]) for name, own in by_name.items()]


def pack(parts: Iterable[Part]) -> bytes:
    pieces = [MAGIC]
    for name, records in parts:
        pieces += [_HEAD.pack(len(name.encode()), len(records)), name.encode(), records.tobytes()]
    return b"".join(pieces)


def unpack(message: bytes, layout: Layout) -> list[Part]:
    kind, at = record_type(len(layout.antennas), len(layout.subcarriers)), len(MAGIC)
    parts: list[Part] = []
    try:
        while at < len(message):
            if len(parts) == _MOST_PARTS:
                raise ValueError(f"it has over {_MOST_PARTS} parts")
            name_bytes, count = _HEAD.unpack_from(message, at)
            start = at + _HEAD.size + name_bytes
            parts.append((message[start - name_bytes : start].decode(), np.frombuffer(message, kind, count, start)))
            at = start + count * kind.itemsize
    except (struct.error, ValueError) as error:
        raise InputError(
            f"A message of frames cannot be read ({error}). Each record must have CSI of shape {kind['csi'].shape}."
        ) from None
    return parts
