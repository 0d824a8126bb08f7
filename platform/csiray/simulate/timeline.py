"""Simulated time. It is in seconds from the first label, and becomes Unix time only in the files."""

from collections.abc import Iterator

import numpy as np

MICROSECONDS = 1_000_000
START_UNIX_S = 1_750_000_000
_LABELS_PER_BLOCK = 4096


def microseconds(times_s: np.ndarray | float) -> np.ndarray:
    return np.rint(np.multiply(times_s, MICROSECONDS)).astype(np.int64)


def unix_text(time_s: float, start_unix_s: int = START_UNIX_S) -> str:
    """Unix seconds with six decimals. Integer arithmetic keeps the last digit exact."""
    whole, fraction = divmod(round(time_s * MICROSECONDS), MICROSECONDS)
    return f"{start_unix_s + whole}.{fraction:06d}"


def label_times(seconds: float, rate_hz: float) -> Iterator[np.ndarray]:
    """Blocks of instants at `rate_hz` from 0, closed by one at exactly `seconds`."""
    count = int(seconds * rate_hz) + 1
    for first in range(0, count, _LABELS_PER_BLOCK):
        times_s = np.arange(first, min(first + _LABELS_PER_BLOCK, count)) / rate_hz
        yield times_s[microseconds(times_s) < microseconds(seconds)]
    yield np.array([seconds])
