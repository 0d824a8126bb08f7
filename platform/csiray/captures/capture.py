"""A whole capture in memory, with every value as the tool stored it."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from csiray.captures.blocks import Tally, read_blocks
from csiray.captures.options import DEFAULTS, Options
from csiray.captures.origin import Input, Origin
from csiray.captures.records import Scan, Shape, groups, link_name, new_records, public_transmitters
from csiray.captures.source import open_source


@dataclass(eq=False)
class Capture:
    """All records in file order. `capture[i]` is one record's complex values, (antennas, bins).

    Antennas are in ascending (rx, tx) order. Bins are in stored order, nulls and invalid ones included.

    Attributes:
        times_ns: int64 (n,) for each clock. The device clock is unwrapped; NO_TIME marks a wild value.
        transmitter: uint64 (n,), the MAC address, or 0 if there is none.
        rssi: float32 (n,), NaN if unknown.
        frame: int64 (n,), the number of the frame. The Nexmon packets of one frame share it.
        stations: records by MAC address, or under "" where the format has none.
        shapes: the kinds of record present. `shapes[shape_index[i]]` gives antennas and subcarriers.
        values: complex64, all records end to end. Record i is `values[starts[i] : starts[i + 1]]`.
    """

    path: str
    format: str
    rejected: dict[str, int]
    reboots: int
    stations: dict[str, int]
    times_ns: dict[str, np.ndarray] = field(repr=False)
    transmitter: np.ndarray = field(repr=False)
    rssi: np.ndarray = field(repr=False)
    frame: np.ndarray = field(repr=False)
    shapes: tuple[Shape, ...] = field(repr=False)
    shape_index: np.ndarray = field(repr=False)
    values: np.ndarray = field(repr=False)
    starts: np.ndarray = field(repr=False)

    def __len__(self) -> int:
        return len(self.shape_index)

    def __getitem__(self, record: int) -> np.ndarray:
        record = range(len(self))[record]
        bins = self.shapes[self.shape_index[record]].bins
        return self.values[self.starts[record] : self.starts[record + 1]].reshape(-1, bins)

    @property
    def records(self) -> int:
        return len(self)

    @property
    def time_ns(self) -> np.ndarray | None:
        """By the host clock if there is one, else by the device's."""
        return next(iter(self.times_ns.values()), None)

    @cached_property
    def csi(self) -> np.ndarray:
        """complex64 (n, antennas, bins). Where shapes differ, the smaller records are padded with zeros."""
        sizes = np.array([(len(shape.antennas), shape.bins) for shape in self.shapes], int).reshape(-1, 2)
        largest = sizes.max(axis=0, initial=0)
        if (sizes == largest).all():
            return self.values.reshape(len(self), *largest)
        padded = np.zeros((len(self), *largest), np.complex64)
        for number, members in groups(self.shape_index):
            antennas, bins = sizes[number]
            records = np.lib.stride_tricks.sliding_window_view(self.values, antennas * bins)
            padded[members, :antennas, :bins] = records[self.starts[:-1][members]].reshape(-1, antennas, bins)
        return padded


def read(path: Input, options: Options = DEFAULTS, *, name: str | None = None, **settings: Any) -> Capture:
    """Decode every record of a file, or of bytes that messages call `name`. `settings` are Options fields."""
    origin, options, tally = Origin.of(path, name), replace(options, **settings), Tally()
    with open_source(origin, options, mapped=True) as source:
        scans = [scan for _, scan in read_blocks(source, options, tally)]
        shapes, shape_index, values, starts = _decode(scans)
    records = np.concatenate([new_records(0), *(scan.records for scan in scans)])
    senders = records["transmitter"]
    return Capture(
        path=origin.name,
        format=source.reader.name,
        rejected=dict(+tally.rejected),
        reboots=tally.reboots,
        stations={link_name(sender): len(senders[own]) for sender, own in groups(senders)},
        times_ns={clock: records[clock].copy() for clock in tally.clocks},
        transmitter=public_transmitters(records),
        rssi=records["rssi"].copy(),
        frame=np.cumsum(~records["joined"]) - 1,
        shapes=shapes,
        shape_index=shape_index,
        values=values,
        starts=starts,
    )


@lru_cache(maxsize=1024)
def _every_value(shape: Shape) -> np.ndarray:
    return np.concatenate([shape.positions(antenna, np.arange(shape.bins)) for antenna in sorted(shape.antennas)])


def _decode(scans: list[Scan]) -> tuple[tuple[Shape, ...], np.ndarray, np.ndarray, np.ndarray]:
    edges = np.cumsum([0, *(len(scan.records) for scan in scans)])
    numbers: dict[Shape, int] = {}
    shape_index = np.empty(edges[-1], np.int64)
    parts = []
    for scan, first in zip(scans, edges, strict=False):
        for key, members in groups(scan.records["shape"]):
            rows = first + np.arange(len(scan.records))[members]
            shape_index[rows] = numbers.setdefault(scan.shapes[key], len(numbers))
            parts.append((scan.shapes[key], scan.payload, scan.records["offset"][members].copy(), rows))
    sizes = np.array([len(shape.antennas) * shape.bins for shape in numbers], np.int64)
    starts = np.append(0, np.cumsum(sizes[shape_index]))
    values = np.empty(starts[-1], np.complex64)
    for shape, payload, offsets, rows in parts:
        shape.decode(payload, offsets, _every_value(shape), values, starts[rows])
    return tuple(numbers), shape_index, values, starts
