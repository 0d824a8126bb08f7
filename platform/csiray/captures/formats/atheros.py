"""Atheros CSI Tool logs: a length, a 25-byte header, the CSI, and the 802.11 frame.

Numbers are in the byte order of the capturing CPU. The field positions here count from the length.
"""

from functools import cache
from typing import Any

import numpy as np

from csiray.captures import plans, values
from csiray.captures.bits import compiled, frame_type, inner, mac, signed, u8, u16, u32
from csiray.captures.clocks import WRAP_32_BIT_US
from csiray.captures.formats.walk import CSI, DAMAGED, HEADER, NOT_CSI, TRUNCATED, holds_records, settle, walk
from csiray.captures.options import Options
from csiray.captures.records import Reader, Scan, Shape, as_data, new_records, shapes_of

_HEADER_BYTES = 27
_LONGEST_FRAME_BYTES = 1 << 13
# The driver reports RSSI in dB above this nominal noise floor.
_NOISE_FLOOR_DBM, _NO_RSSI = -95, -128
# Some versions of the logger open the file with one of these, to tell the byte order.
_ORDER_MARKS = (0, 1, 0xFF)


@cache
def _shape(key: int) -> Shape:
    receivers, transmitters, tones = key & 3, key >> 2 & 3, key >> 4
    # The receiver varies fastest, as in the tool's own readers. csiread has it the other way round.
    antennas = tuple((rx, tx) for tx in range(transmitters) for rx in range(receivers))
    bin_of = plans.packed_order(plans.OCCUPIED[20 if tones == 56 else 40])
    return Shape(values.int10_swapped, tones, bin_of, antennas, interleaved=True)


@inner
def _kind(data: np.ndarray, at: int, big: bool) -> int:
    csi_bytes, frame_bytes = u16(data, at + 10, big), u16(data, at + 25, big)
    if u16(data, at, big) + 2 != _HEADER_BYTES + csi_bytes + frame_bytes or frame_bytes > _LONGEST_FRAME_BYTES:
        return DAMAGED
    if csi_bytes == 0:
        return NOT_CSI
    tones, receivers, transmitters = u8(data, at + 18), u8(data, at + 19), u8(data, at + 20)
    padding = csi_bytes - tones * receivers * transmitters * 20 // 8
    fits = tones in (56, 114) and 1 <= receivers <= 3 and 1 <= transmitters <= 3 and 0 <= padding < 8
    return CSI if fits else DAMAGED


@inner
def _is_big_endian(data: np.ndarray, at: int) -> bool:
    return _kind(data, at, False) == DAMAGED


@inner
def _measure(data: np.ndarray, at: int, _: int) -> tuple[int, int]:
    if at + _HEADER_BYTES > len(data):
        return TRUNCATED, 0
    big = _is_big_endian(data, at)
    return _kind(data, at, big), u16(data, at, big) + 2


@compiled
def _walk(data: np.ndarray, final: bool) -> np.ndarray:
    return walk(_measure, data, final, 0, _HEADER_BYTES)


@compiled
def _describe(data: np.ndarray, starts: np.ndarray, records: np.ndarray) -> None:
    for i in range(len(starts)):
        at, record = starts[i], records[i]
        big = _is_big_endian(data, at)
        record["offset"] = at + _HEADER_BYTES
        record["shape"] = u8(data, at + 19) | u8(data, at + 20) << 2 | u8(data, at + 18) << 4
        # The field has 64 bits, but the driver fills it from a 32-bit counter.
        record["device"] = u32(data, at + (6 if big else 2), big) * 1000
        rssi = signed(u8(data, at + 21), 8)
        if rssi != _NO_RSSI:
            record["rssi"] = rssi + _NOISE_FLOOR_DBM
        if u16(data, at + 25, big) >= 16:
            frame = at + _HEADER_BYTES + u16(data, at + 10, big)
            record["frame_type"] = frame_type(u8(data, frame))
            record["transmitter"] = mac(data, frame + 10)


def _items(data: np.ndarray, final: bool) -> np.ndarray:
    items = _walk(data, final)
    if len(items) > 1 and items[1, 0] == 1 and data[0] in _ORDER_MARKS:
        items[0, 1] = HEADER
    return items


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    items, consumed, rejected = settle(_items(data, final), final)
    starts = items[items[:, 1] == CSI, 0]
    records = new_records(len(starts))
    _describe(data, starts, records)
    return Scan(records, shapes_of(records, _shape), data, consumed, rejected)


READER = Reader("atheros", lambda head: holds_records(_items(as_data(head), True)), _scan, WRAP_32_BIT_US)
