"""Intel 5300 logs of the Linux 802.11n CSI Tool, and the WSR toolbox's records with a wall clock and a MAC.

A record is a big-endian length, a code byte and a body. The field positions here count from the length.
"""

from functools import cache
from typing import Any

import numpy as np

from csiray.captures import values
from csiray.captures.bits import compiled, frame_type, inner, mac, u8, u16, u32
from csiray.captures.clocks import WRAP_32_BIT_US
from csiray.captures.formats.walk import (
    COMPANION,
    CSI,
    DAMAGED,
    NOT_CSI,
    TRUNCATED,
    UNSUPPORTED,
    holds_records,
    settle,
    walk,
)
from csiray.captures.options import Options
from csiray.captures.plans import packed_order
from csiray.captures.records import Reader, Scan, Shape, as_data, new_records, shapes_of

_CSI_CODE, _FRAME_CODE = 0xBB, 0xC1
_HEADER_BYTES = 23
_EXTENSION_BYTES = 18
_LONGEST_RECORD_BYTES = 4096
_GROUPS = 30
_SUBCARRIERS_20 = (*range(-28, 0, 2), -1, *range(1, 28, 2), 28)
_SUBCARRIERS_40 = tuple(range(-58, 59, 4))
_MILLIWATTS = np.append(0.0, 10 ** (np.arange(1, 256) / 10))


class _BitShape(Shape):
    def positions(self, antenna: tuple[int, int], bins: np.ndarray) -> np.ndarray:
        """In bits. Three unused ones precede each group."""
        return 16 * super().positions(antenna, bins) + 3 * (bins + 1)


@cache
def _shape(key: int) -> Shape:
    receivers, transmitters, wide, selection = key & 3, key >> 2 & 3, key >> 4 & 1, key >> 5
    order = [selection >> 2 * chain & 3 for chain in range(receivers)]
    # The card sorts its chains by strength. A lone chain counts as one antenna, whichever was strongest.
    if receivers == 1 or len(set(order) - {3}) < receivers:
        order = list(range(receivers))
    antennas = tuple((rx, tx) for rx in order for tx in range(transmitters))
    bin_of = packed_order(_SUBCARRIERS_40 if wide else _SUBCARRIERS_20)
    return _BitShape(values.int8_at_bits, _GROUPS, bin_of, antennas, interleaved=True)


@inner
def _measure(data: np.ndarray, at: int, _: int) -> tuple[int, int]:
    if at + 3 > len(data):
        return TRUNCATED, 0
    code, length = u8(data, at + 2), u16(data, at, True) + 2
    if not 8 <= length <= _LONGEST_RECORD_BYTES:
        return DAMAGED, 0
    if code != _CSI_CODE:
        return (COMPANION if code == _FRAME_CODE else NOT_CSI), length
    if at + _HEADER_BYTES > len(data):
        return TRUNCATED, 0
    receivers, transmitters, payload = u8(data, at + 11), u8(data, at + 12), u16(data, at + 19, False)
    if not (1 <= receivers <= 3 and 1 <= transmitters <= 3 and payload == 60 * receivers * transmitters + 12):
        return DAMAGED, 0
    extra = length - _HEADER_BYTES - payload
    if extra == 0 or extra == _EXTENSION_BYTES:
        return CSI, length
    return (UNSUPPORTED, length) if 0 < extra <= 64 else (DAMAGED, 0)


@compiled
def _walk(data: np.ndarray, final: bool) -> np.ndarray:
    return walk(_measure, data, final, 0, _HEADER_BYTES)


@compiled
def _describe(data: np.ndarray, items: np.ndarray, records: np.ndarray) -> int:
    count = 0
    for i in range(len(items)):
        if items[i, 1] != CSI:
            continue
        at, record = items[i, 0], records[count]
        count += 1
        offset = at + 2 + u16(data, at, True) - u16(data, at + 19, False)
        wide = u16(data, at + 21, False) >> 11 & 1
        record["offset"] = offset
        record["shape"] = u8(data, at + 11) | u8(data, at + 12) << 2 | wide << 4 | (u8(data, at + 18) & 63) << 5
        record["device"] = u32(data, at + 3, False) * 1000
        power = _MILLIWATTS[u8(data, at + 13)] + _MILLIWATTS[u8(data, at + 14)] + _MILLIWATTS[u8(data, at + 15)]
        if power > 0:
            record["rssi"] = 10 * np.log10(power) - 44 - u8(data, at + 17)
        if offset > at + _HEADER_BYTES:
            if u32(data, at + 27, False) <= 10**6:
                record["host"] = u32(data, at + 23, False) * 10**9 + u32(data, at + 27, False) * 1000
            record["transmitter"] = mac(data, at + 31)
        elif i > 0 and items[i - 1, 1] == COMPANION and at - items[i - 1, 0] >= 19:
            frame = items[i - 1, 0] + 3
            record["frame_type"] = frame_type(u8(data, frame))
            record["transmitter"] = mac(data, frame + 10)
    return count


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    items, consumed, rejected = settle(_walk(data, final), final)
    records = new_records(len(items))
    records = records[: _describe(data, items, records)]
    scan = Scan(records, shapes_of(records, _shape), data, consumed, rejected)
    if "unsupported" in rejected:
        scan.refusal = (
            "has Intel 5300 records with extra fields, from a modified tool other than the WSR toolbox. "
            "Write a reader for them and name it with the `format` option."
        )
    return scan


READER = Reader("intel5300", lambda head: holds_records(_walk(as_data(head), True)), _scan, WRAP_32_BIT_US)
