"""Labels on a time axis. Whatever the file looked like, each row ends up with the stretch that it labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from csiray.datasets.labels.classes import class_numbers, distinct_classes

Kind = Literal["regression", "classes", "pictures"]

# Trackers deliver in bursts, so the usual spacing is a high quantile: the median is that within a burst.
_SPACING_QUANTILE = 0.95
_GAP_IN_SPACINGS = 1.5


@dataclass(frozen=True, eq=False)
class Labels:
    kind: Kind
    names: tuple[str, ...]
    """The target columns, or the classes of this file. Empty for pictures."""
    values: np.ndarray
    """float64 (rows, columns), or (rows,) of class names or of pictures' paths."""
    time_ns: np.ndarray
    """Ascending int64: each row's instant, or the start of its interval."""
    start_ns: np.ndarray
    stop_ns: np.ndarray
    """A row labels the instants in [start, stop). These stretches do not overlap."""
    span_ns: tuple[int, int]
    """The first and last rows' instants, or the first and last instants inside an interval."""

    def at(self, times_ns: np.ndarray) -> np.ndarray:
        """The row that labels each instant, or -1."""
        rows = np.searchsorted(self.start_ns, times_ns, side="right") - 1
        return np.where((rows >= 0) & (times_ns < self.stop_ns[rows]), rows, -1)

    def numbers(self, classes: Sequence[str]) -> np.ndarray:
        """Each row's class as its position in `classes`."""
        return class_numbers(self.values, classes)


def unify_classes(labels: Iterable[Labels]) -> tuple[str, ...]:
    """The classes of several files together."""
    return distinct_classes(name for each in labels for name in each.names)


def nearest_stretches(time_ns: np.ndarray, max_gap_ns: int | None) -> tuple[np.ndarray, np.ndarray]:
    """For distinct ascending times, the [start, stop) in which each is the nearest and near enough."""
    spacing = np.diff(time_ns)
    if max_gap_ns is None:
        usual = np.quantile(spacing, _SPACING_QUANTILE, method="lower") if len(spacing) else 0
        max_gap_ns = round(_GAP_IN_SPACINGS * float(usual))
    start_ns, stop_ns = time_ns - max_gap_ns, time_ns + max_gap_ns + 1
    handover = time_ns[:-1] + spacing // 2 + 1
    start_ns[1:] = np.maximum(start_ns[1:], handover)
    stop_ns[:-1] = np.minimum(stop_ns[:-1], handover)
    return start_ns, stop_ns
