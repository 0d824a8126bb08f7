"""A recording's captures on one clock, read station by station."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csiray.captures import CaptureIndex, Layout, Options, choose_layout, mac_number, read_frames
from csiray.config.data import Clock, DataConfig
from csiray.config.section import Section
from csiray.datasets.recordings import CaptureFile, Recording
from csiray.datasets.stations import Station, find_stations
from csiray.errors import InputError, suggest
from csiray.features.windows import to_ns


class Radio(Section):
    """How captures become each station's frames. It is frozen in the dataset and the bundle."""

    stations: tuple[Station, ...]
    layout: Layout
    clock: Clock
    reader: dict[str, Any]
    """The fields of `captures.Options`."""
    offsets_s: dict[str, float]
    pattern: str
    """`data.captures`, by which a new file's name can tell its station."""


@dataclass(frozen=True)
class Source:
    """One capture, the stations in it by their position in the radio, and its shift onto the shared clock."""

    index: CaptureIndex
    stations: dict[int, Station]
    clock: str
    shift_ns: int

    def span_ns(self, station: Station) -> tuple[int, int]:
        """The times of a station's first and last frames."""
        spans = [link.span_ns[self.clock] for mac, link in self.index.links.items() if mac in station.transmitters]
        return min(span[0] for span in spans) + self.shift_ns, max(span[1] for span in spans) + self.shift_ns

    def narrowed(self, spans_ns: Sequence[tuple[int, int]]) -> Iterator["Source"]:
        """For each [start, stop), this source with only that part of its index, which is all that a shard needs."""
        entries = [entry for entry in self.index.entries if self.clock in entry.span_ns]
        first_ns, last_ns = np.array([entry.span_ns[self.clock] for entry in entries]).T + self.shift_ns
        for start_ns, stop_ns in spans_ns:
            own = [entries[at] for at in np.flatnonzero((first_ns < stop_ns) & (last_ns >= start_ns))]
            yield replace(self, index=replace(self.index, entries=own))


def reader_settings(data: DataConfig) -> dict[str, Any]:
    array = data.array.model_dump() if data.array else {}
    settings = {"format": data.format, "chip": data.chip, "frame_types": data.frame_types, **array}
    return {name: value for name, value in settings.items() if value is not None}


def reader_options(settings: Mapping[str, Any]) -> Options:
    hashable: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()
    }
    return Options(**hashable)


def find_radio(data: DataConfig, recordings: Sequence[Recording], indexes: Mapping[str, CaptureIndex]) -> Radio:
    stations = find_stations(data, recordings, indexes)
    files = [station.file for station in stations if station.file]
    for name in data.offsets_s.keys() - set(files):
        hint = suggest(name, files) if files else "Add {station} to data.captures, or use labels.offset_s."
        raise InputError(f"data.offsets_s: {name!r} is no file's station. {hint}")
    links = [
        link
        for recording in recordings
        for capture in recording.captures
        for mac, link in indexes[capture.path].links.items()
        if any(station.is_in(capture) and mac in station.transmitters for station in stations)
    ]
    on_host = all("host" in index.clocks for index in indexes.values() if index.links)
    return Radio(
        stations=stations,
        layout=choose_layout(links),
        clock=data.clock or ("host" if on_host else "device"),
        reader=reader_settings(data),
        offsets_s=data.offsets_s,
        pattern=data.captures,
    )


def find_sources(
    radio: Radio, captures: Sequence[CaptureFile], indexes: Mapping[str, CaptureIndex], *, clock_chosen: bool
) -> list[Source]:
    """The captures of one recording that hold a station's frames.

    Devices count from their own start, so several on `device` clocks are refused unless `clock_chosen`.
    """
    sources = []
    for capture in captures:
        index = indexes[capture.path]
        stations = {
            position: station
            for position, station in enumerate(radio.stations)
            if station.is_in(capture) and index.links.keys() & set(station.transmitters)
        }
        if stations:
            clock = _file_clock(radio.clock, index)
            first_ns = min(link.span_ns[clock][0] for link in index.links.values())
            shift_ns = to_ns(radio.offsets_s.get(capture.station or "", 0))
            sources.append(Source(index, stations, clock, shift_ns - first_ns * (radio.clock == "first_frame")))
    if radio.clock == "device" and len(sources) > 1 and not clock_chosen:
        raise InputError(
            f"{sources[0].index.path} and {sources[1].index.path} have no wall clock to line them up. "
            "Set data.clock to first_frame if they started together, or to device with data.offsets_s."
        )
    return sources


def span_ns(sources: Sequence[Source]) -> tuple[int, int]:
    """From the first frame of any station to the last."""
    spans = [source.span_ns(station) for source in sources for station in source.stations.values()]
    return min(span[0] for span in spans), max(span[1] for span in spans)


def read_stations(
    sources: Sequence[Source], layout: Layout, start_ns: int, stop_ns: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For each station heard: its position, and the times, values and RSSI of its frames in [start, stop)."""
    for source in sources:
        frames = read_frames(
            source.index,
            layout,
            clock=source.clock,
            start_ns=start_ns - source.shift_ns,
            stop_ns=stop_ns - source.shift_ns,
            transmitters=[mac for station in source.stations.values() for mac in station.transmitters],
        )
        for position, station in source.stations.items():
            macs = [mac_number(mac) for mac in station.transmitters]
            own = slice(None) if len(source.stations) == 1 else np.isin(frames.transmitter, macs)
            yield position, frames.time_ns[own] + source.shift_ns, frames.csi[own], frames.rssi[own]


def _file_clock(wanted: Clock, index: CaptureIndex) -> str:
    clock = next(iter(index.clocks), "device") if wanted == "first_frame" else wanted
    if clock not in index.clocks:
        choices = ", ".join([*index.clocks, "first_frame"])
        raise InputError(f"{index.path}: has no {clock} clock. Set data.clock to one of: {choices}.")
    if clock == "device" and index.reboots:
        raise InputError(
            f"{index.path}: the device restarted, and its clock with it, so later frames cannot be placed "
            "in time. Cut the file at the restart, or record with host timestamps."
        )
    return clock
