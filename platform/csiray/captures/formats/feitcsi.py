"""FeitCSI logs (Intel AX200, AX210): a 272-byte header, then int16 pairs by rx, tx and subcarrier."""

from functools import cache
from typing import Any

import numpy as np

from csiray.captures import plans, values
from csiray.captures.bits import compiled, inner, mac, u8, u32
from csiray.captures.formats.walk import CSI, DAMAGED, TRUNCATED, UNSUPPORTED, holds_records, settle, walk
from csiray.captures.options import Options
from csiray.captures.records import Reader, Scan, Shape, as_data, new_records, shapes_of

_HEADER_BYTES = 272
_MOST_CHAINS, _FEWEST_BINS, _MOST_BINS = 4, 26, 4096
# The device clock counts 3.125 ns ticks in 32 bits.
_WRAP_NS = 2**32 * 25 // 8
_HE_MODULATION = 4
_EARLIEST_UNIX_US, _LATEST_UNIX_US = 10**15, 4 * 10**15

# By the number of bins: the subcarriers, and the pilots among them, which the card leaves at zero.
# Raw 160 MHz records have filler between their halves.
_PLANS = {
    52: (plans.LEGACY[20], plans.PILOTS[20]),
    56: (plans.OCCUPIED[20], plans.PILOTS[20]),
    114: (plans.OCCUPIED[40], plans.PILOTS[40]),
    242: (plans.OCCUPIED[80], plans.PILOTS[80]),
    484: (plans.OCCUPIED[160], plans.PILOTS[160]),
    498: (plans.OCCUPIED[160], plans.PILOTS[160]),
    996: (plans.OCCUPIED_HE[80], plans.PILOTS_HE[80]),
    1992: (plans.OCCUPIED_HE[160], plans.PILOTS_HE[160]),
    2020: (plans.OCCUPIED_HE[160], plans.PILOTS_HE[160]),
}
_HE_PLANS = _PLANS | {
    242: (plans.OCCUPIED_HE[20], plans.PILOTS_HE[20]),
    484: (plans.OCCUPIED_HE[40], plans.PILOTS_HE[40]),
}
_KNOWN_BINS = tuple(_PLANS)


@cache
def _shape(key: int) -> Shape:
    receivers, transmitters, high_efficiency, bins = key & 7, key >> 3 & 7, key >> 6 & 1, key >> 7
    subcarriers, pilots = (_HE_PLANS if high_efficiency else _PLANS)[bins]
    filler = bins - len(subcarriers)
    bin_of = {k: at + filler * (k > 0) for at, k in enumerate(subcarriers) if abs(k) not in pilots}
    antennas = tuple((rx, tx) for rx in range(receivers) for tx in range(transmitters))
    return Shape(values.int16, bins, bin_of, antennas)


@inner
def _measure(data: np.ndarray, at: int, _: int) -> tuple[int, int]:
    if at + 56 > len(data):
        return TRUNCATED, 0
    receivers, transmitters, bins = u8(data, at + 46), u8(data, at + 47), u32(data, at + 52, False)
    csi_bytes = u32(data, at, False)
    chains_fit = 1 <= receivers <= _MOST_CHAINS and 1 <= transmitters <= _MOST_CHAINS
    if not (chains_fit and _FEWEST_BINS <= bins <= _MOST_BINS and csi_bytes == 4 * receivers * transmitters * bins):
        return DAMAGED, 0
    return (CSI if bins in _KNOWN_BINS else UNSUPPORTED), _HEADER_BYTES + csi_bytes


@compiled
def _walk(data: np.ndarray, final: bool) -> np.ndarray:
    return walk(_measure, data, final, 0, _HEADER_BYTES)


@compiled
def _describe(data: np.ndarray, starts: np.ndarray, records: np.ndarray) -> None:
    for i in range(len(starts)):
        at, record = starts[i], records[i]
        high_efficiency = u32(data, at + 92, False) >> 8 & 7 == _HE_MODULATION
        chains = u8(data, at + 46) | u8(data, at + 47) << 3
        record["offset"] = at + _HEADER_BYTES
        record["shape"] = chains | high_efficiency << 6 | u32(data, at + 52, False) << 7
        record["transmitter"] = mac(data, at + 68)
        record["device"] = u32(data, at + 8, False) * 25 // 8
        host_us = u32(data, at + 16, False) << 32 | u32(data, at + 12, False)
        if _EARLIEST_UNIX_US <= host_us < _LATEST_UNIX_US:
            record["host"] = host_us * 1000
        # Each chain's RSSI is stored without its sign, or as 0 if the chain is off.
        first, second = u8(data, at + 60), u8(data, at + 64)
        if first or second:
            record["rssi"] = -min(first or second, second or first)


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    items, consumed, rejected = settle(_walk(data, final), final)
    starts = items[items[:, 1] == CSI, 0]
    records = new_records(len(starts))
    _describe(data, starts, records)
    scan = Scan(records, shapes_of(records, _shape), data, consumed, rejected)
    if "unsupported" in rejected:
        scan.refusal = (
            f"has FeitCSI records whose number of subcarriers is none of {_KNOWN_BINS}. "
            "Write a reader for them and name it with the `format` option."
        )
    return scan


READER = Reader("feitcsi", lambda head: holds_records(_walk(as_data(head), True)), _scan, _WRAP_NS)
