"""One station of a live site: its recent frames, and what became of those that it sent."""

import math
from collections import Counter, deque

import numpy as np

# Receiver noise makes even two equal frames rare.
FROZEN_AFTER = 10
_LARGEST_VALUE = 1e15
_LARGEST_TIME_NS = 1 << 62
_HELD_BYTES = 64 << 20
_REMEMBERED_MESSAGES = 256


class LiveStation:
    """Times ending in `_s` are on the server's monotonic clock, and those in `_ns` on the senders'."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._last_content, self._run = 0, 0
        self.frozen_s = -math.inf
        self.forget()

    def forget(self) -> None:
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []
        self._seen: deque[tuple[int, np.ndarray]] = deque(maxlen=_REMEMBERED_MESSAGES)
        self.newest_ns: int | None = None
        self.heard_s = self.astray_s = -math.inf

    def sift(self, records: np.ndarray, now_s: float) -> np.ndarray:
        """The records, in order of time, that are neither damaged, repeated nor frozen."""
        values = np.ascontiguousarray(records["csi"]).view(np.float32).reshape(len(records), -1)
        sound = (np.abs(values) < _LARGEST_VALUE).all(axis=1) & (np.abs(records["time_ns"] / _LARGEST_TIME_NS) < 1)
        content, time_ns = _fingerprints(values), records["time_ns"]
        order = np.argsort(time_ns, kind="stable")
        rows = self._keep(order, "damaged", sound[order])
        if len(rows):
            # Frames can share a time, as those of one serial read do, so the content must match too.
            marks = content[rows] ^ time_ns[rows].view(np.uint64)
            earlier = [seen for last_ns, seen in self._seen if last_ns >= time_ns[rows[0]]]
            self._seen.append((int(time_ns[rows[-1]]), marks))
            if earlier:
                rows = self._keep(rows, "repeated", ~np.isin(marks, np.concatenate(earlier)))
        moving = np.array([self._is_moving(each) for each in content[rows].tolist()], bool)
        if not moving.all():
            self.frozen_s = now_s
        return records[self._keep(rows, "frozen", moving)]

    def add(self, time_ns: np.ndarray, values: np.ndarray, now_s: float) -> bool:
        """Hold the values of frames that are in order of time, unless too much is held already."""
        if sum(held.nbytes for _, held in self._parts) + values.nbytes > _HELD_BYTES:
            return False
        self._parts.append((time_ns, values))
        last_ns = int(time_ns[-1])
        self.newest_ns = last_ns if self.newest_ns is None else max(self.newest_ns, last_ns)
        self.heard_s, self.astray_s = now_s, -math.inf
        return True

    def times_ns(self) -> np.ndarray:
        """Of the frames that are held."""
        return np.concatenate([np.empty(0, np.int64), *(time_ns for time_ns, _ in self._parts)])

    def frames(self, start_ns: int, stop_ns: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Ascending times and values that cover [start, stop]. Earlier ones are let go."""
        self._parts = [part for part in self._parts if part[0][-1] >= start_ns]
        wanted = [part for part in self._parts if part[0][0] <= stop_ns]
        if not wanted:
            return None
        time_ns, values = map(np.concatenate, zip(*wanted, strict=True))
        order = np.argsort(time_ns, kind="stable") if (np.diff(time_ns) < 0).any() else slice(None)
        return time_ns[order], values[order]

    def state(self, since_s: float) -> str:
        events = {"live": self.heard_s, "frozen": self.frozen_s, "off_clock": self.astray_s}
        return next((state for state, at_s in events.items() if at_s > since_s), "silent")

    def _keep(self, rows: np.ndarray, otherwise: str, kept: np.ndarray) -> np.ndarray:
        self.counts[otherwise] += len(rows) - int(kept.sum())
        return rows[kept]

    def _is_moving(self, content: int) -> bool:
        self._run = self._run + 1 if content == self._last_content else 1
        self._last_content = content
        return self._run <= FROZEN_AFTER


def _fingerprints(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of float32. Whole numbers have zero low bits, so each word is widened first."""
    weights = (2 * np.arange(values.shape[1], dtype=np.uint64) + 1) ** 3 * np.uint64(0x9E3779B97F4A7C15)
    return values.view(np.uint32) @ weights
