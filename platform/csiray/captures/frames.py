"""The second pass: the frames of a time range, decoded straight onto one layout."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from csiray.captures.blocks import frame_heads, read_block
from csiray.captures.index import CaptureIndex
from csiray.captures.layout import Layout, mapping
from csiray.captures.records import NO_MAC, NO_TIME, Scan, groups, mac_number, public_transmitters
from csiray.captures.source import open_source
from csiray.errors import InputError


@dataclass
class Frames:
    """Attributes:
    time_ns: int64 (n,), ascending.
    transmitter: uint64 (n,), the MAC address, or 0 if there is none.
    csi: complex64 (n, antennas, subcarriers), C-contiguous.
    rssi: float32 (n,), NaN if unknown.
    dropped: frames in the range that are left out, as "all_zero" or for having an "other_layout".
    """

    time_ns: np.ndarray
    transmitter: np.ndarray
    csi: np.ndarray
    rssi: np.ndarray
    dropped: dict[str, int]

    def __len__(self) -> int:
        return len(self.time_ns)


class FrameBuffer:
    """Collects up to `capacity` frames. Room that stays unused is never touched, and costs no memory."""

    def __init__(self, layout: Layout, capacity: int) -> None:
        self._layout = layout
        self._csi = np.empty((capacity, len(layout.antennas) * len(layout.subcarriers)), np.complex64)
        self._time_ns = np.empty(capacity, np.int64)
        self._transmitter = np.empty(capacity, np.uint64)
        self._rssi = np.empty(capacity, np.float32)
        self._count = 0
        self._dropped: Counter[str] = Counter()

    def add(self, scan: Scan, clock: str, wanted: np.ndarray) -> None:
        """Decode the scan's frames for which `wanted` is true."""
        records, width = scan.records, self._csi.shape[1]
        frame_of = np.cumsum(~records["joined"]) - 1
        parts = [
            (scan.shapes[key], members, *run)
            for key, members in groups(records["shape"])
            for run in mapping(scan.shapes[key], self._layout)
        ]
        supplied = np.zeros(len(wanted), np.int64)
        for _, members, picks, _ in parts:
            supplied[frame_of[members]] += len(picks)
        taken = wanted & (supplied == width)
        numbers = np.flatnonzero(taken)
        self._dropped["other_layout"] += int(np.count_nonzero(wanted)) - len(numbers)

        out = self._csi[self._count : self._count + len(numbers)]
        starts = (np.cumsum(taken) - 1) * width
        for shape, members, picks, place in parts:
            frames = frame_of[members]
            used = taken[frames]
            offsets = records["offset"][members][used]
            shape.decode(scan.payload, offsets, picks, out.reshape(-1), starts[frames[used]] + place)

        suspects = np.flatnonzero(out[:, 0] == 0)
        if len(suspects) and len(empty := suspects[~out[suspects].any(axis=1)]):
            self._dropped["all_zero"] += len(empty)
            numbers = np.delete(numbers, empty)
            out[: len(numbers)] = np.delete(out, empty, axis=0)

        heads = frame_heads(records)
        rows = slice(self._count, self._count + len(numbers))
        self._time_ns[rows] = heads[clock][numbers]
        self._transmitter[rows] = public_transmitters(heads)[numbers]
        self._rssi[rows] = heads["rssi"][numbers]
        self._count = rows.stop

    def frames(self) -> Frames:
        """All that was added, stably sorted by time."""
        csi = self._csi.reshape(-1, len(self._layout.antennas), len(self._layout.subcarriers))
        columns = [column[: self._count] for column in (self._time_ns, self._transmitter, csi, self._rssi)]
        time_ns = columns[0]
        if (time_ns[1:] < time_ns[:-1]).any():
            order = np.argsort(time_ns, kind="stable")
            moved = np.flatnonzero(order != np.arange(len(order)))
            for column in columns:
                column[moved] = column[order[moved]]
        return Frames(time_ns, columns[1], columns[2], columns[3], dict(+self._dropped))


def read_frames(
    index: CaptureIndex,
    layout: Layout,
    *,
    clock: str,
    start_ns: int | None = None,
    stop_ns: int | None = None,
    transmitters: Collection[str] | None = None,
) -> Frames:
    """The frames with start_ns <= time < stop_ns on `clock`, from the given MAC addresses or from all."""
    if index.records and clock not in index.clocks:
        remedy = f"Use the {index.clocks[0]} clock" if index.clocks else "Give `time` or `rate_hz`"
        raise InputError(f"{index.path}: has no {clock} clock. {remedy}.")
    start = NO_TIME + 1 if start_ns is None else max(int(start_ns), NO_TIME + 1)
    stop = np.iinfo(np.int64).max if stop_ns is None else int(stop_ns)
    senders = [mac_number(name) if name else NO_MAC for name in transmitters or ()]
    entries = [
        entry for entry in index.entries if (span := entry.span_ns.get(clock)) and span[0] < stop and span[1] >= start
    ]
    buffer = FrameBuffer(layout, sum(entry.frames for entry in entries))
    if not entries:
        return buffer.frames()
    with open_source(index.origin, index.options, reader_name=index.format) as source:
        for entry in entries:
            scan = read_block(source, index.options, entry.block)
            heads = frame_heads(scan.records)
            if len(heads) != entry.frames:
                raise InputError("has changed since it was indexed. Run the command again.")
            wanted = (heads[clock] >= start) & (heads[clock] < stop)
            if transmitters is not None:
                wanted &= (heads["transmitter"][:, None] == senders).any(axis=1)
            buffer.add(scan, clock, wanted)
    return buffer.frames()
