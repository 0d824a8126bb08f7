"""Files that a model has not seen: their stations, their recordings, and their windows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from csiray.captures import index_capture
from csiray.datasets.recordings import CaptureFile, recording_of, station_in_name
from csiray.datasets.sources import Source, find_sources, reader_options, span_ns
from csiray.datasets.specs import InputSpec
from csiray.datasets.windows import SHARD_BYTES, read_windows, shard_ranges
from csiray.errors import InputError, suggest
from csiray.features.windows import grid_ns

File = tuple[str | None, str | bytes]
"""A station's name if it is known, and a capture's path or content."""


def name_stations(inputs: InputSpec, files: Sequence[File]) -> list[File]:
    """Give each file its station, where stations are files and its name tells which."""
    by_file = {station.file: station.name for station in inputs.radio.stations} if inputs.radio else {}
    named = []
    for station, file in files:
        if station is not None and station not in inputs.stations:
            raise InputError(f"The model has no station {station!r}. {suggest(station, inputs.stations)}")
        if station is None and inputs.radio and None not in by_file and isinstance(file, str):
            station = by_file.get(station_in_name(inputs.radio.pattern, file))
        named.append((station, file))
    return named


def windows_from_files(
    inputs: InputSpec, files: Sequence[File], rate_hz: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]]:
    """Features, present, time and source of the windows that hold a frame, a bounded range at a time."""
    assert inputs.radio is not None
    assert inputs.window is not None
    for sources in group_recordings(inputs, files):
        name = ", ".join(source.index.path for source in sources)
        start_ns, last_ns = span_ns(sources)
        # A capture shorter than the grid's step still gets an answer.
        on_grid = len(grid_ns(rate_hz, start_ns, min(last_ns + 1, start_ns + int(2e9 / rate_hz)))) > 0
        for span, own, _ in shard_ranges(inputs, sources, rate_hz, (start_ns, last_ns + 1), SHARD_BYTES):
            at_ns = grid_ns(rate_hz, *span) if on_grid else np.array([span[1] - 1])
            ((features, present),) = read_windows(inputs.radio, inputs.window, own, [at_ns])
            if (heard := present.any(axis=1)).any():
                yield features[heard], present[heard], at_ns[heard], [name] * int(heard.sum())


def group_recordings(inputs: InputSpec, files: Sequence[File]) -> Iterator[list[Source]]:
    """A file of several transmitters is a recording. So are files of different stations that are named alike."""
    radio = inputs.radio
    assert radio is not None
    stations = {station.name: station for station in radio.stations}
    captures = []
    indexes = {}
    for number, (name, file) in enumerate(files, 1):
        path = file if isinstance(file, str) else f"capture {number}"
        indexes[path] = index = index_capture(file, reader_options(radio.reader), name=path)
        fitting = [
            station
            for station in ([stations[name]] if name else radio.stations)
            if index.links.keys() & set(station.transmitters)
        ]
        if not fitting and index.links:
            known = ", ".join(sorted({mac for station in radio.stations for mac in station.transmitters}))
            raise InputError(
                f"{path}: has frames from {', '.join(list(index.links)[:8])}, and the model needs {known}."
            )
        if len({station.file for station in fitting}) > 1:
            raise InputError(f"{path}: name its station, as STATION={path}. The model has: {', '.join(stations)}.")
        if fitting:
            captures.append(CaptureFile(path, fitting[0].file))
    if not captures:
        raise InputError(f"{', '.join(indexes) or 'No capture was given'}: no CSI frames. Try `csiray inspect`.")
    keys = [(recording_of(radio.pattern, capture.path, capture.station), capture.station) for capture in captures]
    for group in taken_together(keys):
        yield find_sources(radio, [captures[at] for at in group], indexes, clock_chosen=True)


def taken_together(files: Sequence[tuple[str, str | None]]) -> list[list[int]]:
    """The positions of each recording's files, from what each file's name says of its recording, and its station.

    Where names do not tell recordings apart, the order does. If the stations have equally many files, their first
    ones go together, and so on. Otherwise a recording ends where a station comes again.
    """
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for at, (recording, _) in enumerate(files):
        alike[recording].append(at)
    groups: list[list[int]] = []
    for members in alike.values():
        by_station: defaultdict[str | None, list[int]] = defaultdict(list)
        for at in members:
            by_station[files[at][1]].append(at)
        if len(set(map(len, by_station.values()))) == 1:
            groups += map(sorted, zip(*by_station.values(), strict=True))
            continue
        groups.append([])
        for at in members:
            if any(files[other][1] == files[at][1] for other in groups[-1]):
                groups.append([])
            groups[-1].append(at)
    return sorted(groups)
