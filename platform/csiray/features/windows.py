"""Window means (equations 5 to 7 of the CroSSL paper), for datasets, predictions and live streams alike."""

import math
from fractions import Fraction
from typing import Literal

import numba
import numpy as np

NS_PER_S = 1_000_000_000
# Sums are kept in fixed point. Integer addition is exact, so a window's value does not depend on which
# windows came before it, and any sharding gives the same bits.
_FIXED_POINT = 2.0**24
LARGEST_VALUE = 127


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_S)


def reach_ns(width_s: float, align: Literal["center", "causal"]) -> tuple[int, int]:
    """How far a window reaches before and after the instant that it describes. Both ends belong to it."""
    width_ns = to_ns(width_s)
    return (width_ns // 2, width_ns // 2) if align == "center" else (width_ns, 0)


def grid_ns(rate_hz: float, start_ns: int, stop_ns: int) -> np.ndarray:
    """The multiples of 1 / rate in [start, stop): one exact grid, wherever a range of it begins."""
    period_ns = NS_PER_S / Fraction(rate_hz).limit_denominator(100_000)
    first, stop = math.ceil(start_ns / period_ns), math.ceil(stop_ns / period_ns)
    origin_ns, carry = divmod(first * period_ns.numerator, period_ns.denominator)
    whole_ns, rest = divmod(period_ns.numerator, period_ns.denominator)
    steps = np.arange(max(stop - first, 0), dtype=np.int64)
    return origin_ns + steps * whole_ns + (carry + steps * rest) // period_ns.denominator


def window_means(
    time_ns: np.ndarray, values: np.ndarray, at_ns: np.ndarray, reach: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Average one station's frames around each instant, at a cost that does not grow with the overlap.

    `time_ns` (frames,) and `at_ns` (windows,) are ascending, and `values` is (frames, features) within
    `LARGEST_VALUE`. Returns the means (windows, features), zero where a window has no frame, and `present` (windows,).
    """
    first = np.searchsorted(time_ns, at_ns - reach[0], side="left")
    stop = np.searchsorted(time_ns, at_ns + reach[1], side="right")
    means = np.empty((len(at_ns), values.shape[1]), np.float32)
    # Each layout of an array would be compiled anew, which stalls a live stream for a second.
    _slide(np.ascontiguousarray(values), first, stop, means)
    return means, stop > first


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _slide(values: np.ndarray, first: np.ndarray, stop: np.ndarray, means: np.ndarray) -> None:
    width = values.shape[1]
    scale = np.float32(_FIXED_POINT)
    total = np.empty(width, np.int64)
    tail = head = 0
    for window in range(len(first)):
        if first[window] >= head:
            for k in range(width):
                total[k] = 0
            tail = head = first[window]
        for frame in range(tail, first[window]):
            for k in range(width):
                total[k] -= np.int32(values[frame, k] * scale)
        for frame in range(head, stop[window]):
            for k in range(width):
                total[k] += np.int32(values[frame, k] * scale)
        tail, head = first[window], stop[window]
        weight = 1 / (_FIXED_POINT * max(head - tail, 1))
        for k in range(width):
            means[window, k] = total[k] * weight
