"""Which transmitters and files are the stations. A passing phone is never one, nor averaged into one."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from csiray.captures import CaptureIndex, Link
from csiray.config.data import DataConfig
from csiray.config.section import Section
from csiray.datasets.recordings import CaptureFile, Recording, natural_order
from csiray.errors import InputError

# A transmitter's rate is taken relative to the busiest one's. Between the two rates, the user decides.
_STEADY_RATE = 0.2
_PASSING_RATE = 0.05
_STEADY_COVERAGE = 0.7


class Station(Section):
    name: str
    file: str | None
    """The `{station}` of its files, or None where the transmitter alone names it."""
    transmitters: tuple[str, ...]

    def is_in(self, capture: CaptureFile) -> bool:
        return self.file == capture.station


def spell_mac(text: str) -> str:
    """A MAC as the readers spell it, from any usual spelling."""
    digits = re.sub(r"[:.\-\s]", "", text.lower())
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise InputError(f"{text!r} is not a MAC address. Write it like 3c:71:bf:6d:2a:78.")
    return ":".join(digits[start : start + 2] for start in range(0, 12, 2))


def find_stations(
    data: DataConfig, recordings: Sequence[Recording], indexes: Mapping[str, CaptureIndex]
) -> tuple[Station, ...]:
    """The stations in their frozen order."""
    allowed = data.transmitters and set(map(spell_mac, data.transmitters))
    heard: defaultdict[str | None, list[dict[str, Link]]] = defaultdict(list)
    for capture in (capture for recording in recordings for capture in recording.captures):
        links = indexes[capture.path].links
        heard[capture.station].append({mac: links[mac] for mac in links if not allowed or mac in allowed})
    if not any(any(files) for files in heard.values()):
        remedy = " from data.transmitters" if allowed else ""
        raise InputError(f"{data.root}: the captures hold no CSI frames{remedy}. Try `csiray inspect` on one.")
    named = data.stations if isinstance(data.stations, dict) else {name: name for name in data.stations or ()}
    if None in heard:
        stations = _by_transmitter(named, heard[None], chosen=bool(allowed))
    else:
        stations = _by_file(named, {str(file): links for file, links in heard.items()}, chosen=bool(allowed))
    if len({(station.file, station.transmitters) for station in stations}) < len(stations):
        raise InputError("data.stations: two names stand for the same station. Remove one.")
    return stations


def _by_transmitter(named: dict[str, str], files: list[dict[str, Link]], chosen: bool) -> tuple[Station, ...]:
    macs = sorted({mac for links in files for mac in links})
    if not named:
        kept = macs if chosen else _steady(files, "data.stations")
        return tuple(Station(name=mac or "station", file=None, transmitters=(mac,)) for mac in kept)
    stations = []
    for name, spelled in named.items():
        if (mac := spell_mac(spelled)) not in macs:
            raise InputError(f"data.stations: no frame is from {mac}. The captures have: {_list(files)}.")
        stations.append(Station(name=mac if name == spelled else name, file=None, transmitters=(mac,)))
    return tuple(stations)


def _by_file(named: dict[str, str], heard: dict[str, list[dict[str, Link]]], chosen: bool) -> tuple[Station, ...]:
    stations = []
    for name, file in (named or {file: file for file in sorted(heard, key=natural_order)}).items():
        if file not in heard:
            raise InputError(f"data.stations: no file has the station {file!r}. Found: {', '.join(heard)}.")
        files = heard[file]
        macs = sorted({mac for links in files for mac in links})
        if not macs:
            raise InputError(f"Station {file!r} has no frames in any recording. Leave it out of data.stations.")
        kept = macs if chosen else _steady(files, "data.transmitters")
        if not chosen and len(kept) > 1:
            raise InputError(
                f"The files of station {file!r} hold several steady transmitters: {_list(files)}. "
                "Name the one to keep in data.transmitters."
            )
        stations.append(Station(name=name, file=file, transmitters=tuple(kept)))
    return tuple(stations)


def _steady(files: list[dict[str, Link]], setting: str) -> list[str]:
    """The transmitters that are heard throughout. Stops where one is neither steady nor clearly passing."""
    frames: defaultdict[str, list[int]] = defaultdict(list)
    coverage: defaultdict[str, float] = defaultdict(float)
    files = [links for links in files if links]
    for links in files:
        spans = {mac: next(iter(link.span_ns.values()), (0, 0)) for mac, link in links.items()}
        duration = max(last for _, last in spans.values()) - min(first for first, _ in spans.values())
        for mac, (first, last) in spans.items():
            frames[mac].append(links[mac].frames)
            coverage[mac] += (last - first) / duration if duration else 1
    busiest = max(frames.values(), key=sum)
    steady = []
    for mac, counts in sorted(frames.items()):
        rate = sum(counts) / len(counts) / (sum(busiest) / len(busiest))
        throughout = coverage[mac] / len(counts) >= _STEADY_COVERAGE and 2 * len(counts) >= len(files)
        if rate >= _STEADY_RATE and throughout:
            steady.append(mac)
        elif rate >= _PASSING_RATE:
            raise InputError(
                f"Cannot tell whether {mac} is a station or a passing device. "
                f"Name the stations' MACs in {setting}. The captures have: {_list(files)}."
            )
    return steady


def _list(files: list[dict[str, Link]]) -> str:
    frames: defaultdict[str, int] = defaultdict(int)
    for links in files:
        for mac, link in links.items():
            frames[mac] += link.frames
    busiest_first = sorted(frames.items(), key=lambda item: -item[1])[:20]
    return ", ".join(f"{mac or 'no MAC'} ({count} frames)" for mac, count in busiest_first)
