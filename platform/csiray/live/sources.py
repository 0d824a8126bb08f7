"""From what `csiray stream` is given to feeds of frames."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from csiray import storage
from csiray.datasets.new_captures import File
from csiray.datasets.specs import InputSpec
from csiray.errors import InputError, suggest
from csiray.live import devices
from csiray.live.replay import replay


@dataclass(frozen=True)
class Sources:
    """Each of `given` is `[STATION=]SOURCE`: `-`, `udp:[HOST:]PORT`, a serial device, or a capture."""

    given: Sequence[str]
    baud: int = 921_600
    speed: float = 1.0
    loop: bool = False
    record: str | None = None
    """A folder, in which each start makes a folder of captures named by its time."""

    def __post_init__(self) -> None:
        if not self.speed > 0:
            raise InputError(f"--speed is {self.speed}. Give a number above 0; 1 is the captures' own pace.")
        for _, source in map(_split, self.given):
            if not _is_device(source) and not storage.exists(source):
                raise InputError(f"{source}: no such file or device. Give one, or udp:PORT, or - for standard input.")
            if not _is_device(source) and self.record:
                raise InputError(f"{source}: is a capture already. Use --record with live sources only.")

    @property
    def is_replay(self) -> bool:
        return not any(_is_device(source) for _, source in map(_split, self.given))

    def open(self, inputs: InputSpec, stack: ExitStack) -> list[devices.Feed]:
        assert inputs.radio is not None
        files: list[File] = []
        feeds, started = [], datetime.now(UTC)
        for number, (station, source) in enumerate(map(_split, self.given), 1):
            if not _is_device(source):
                files.append((station, source))
                continue
            _check_station(inputs, station, source)
            if is_udp := source.startswith("udp:"):
                arrivals = devices.from_udp(source.removeprefix("udp:"))
            else:
                text = devices.from_stdin() if source == "-" else devices.from_serial(source, self.baud)
                arrivals = devices.stamped_lines(text)
            record = None
            if self.record:
                name = re.sub(r"[^\w.-]", "_", station or f"source{number}") + (".pcap" if is_udp else ".csv")
                path = Path(self.record, f"{started:%Y%m%dT%H%M%S}", name)
                record = stack.enter_context(_create(path))
            feeds.append(devices.decode(arrivals, inputs.radio, station or "", record))
        return [*feeds, replay(inputs, files, self.speed, loop=self.loop)] if files else feeds


def _create(path: Path) -> BinaryIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("xb")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error}). Choose another --record folder.") from None


def _split(given: str) -> tuple[str | None, str]:
    station, mark, source = given.partition("=")
    return (station, source) if mark and "/" not in station and not os.path.exists(given) else (None, given)


def _is_device(source: str) -> bool:
    return source == "-" or source.startswith("udp:") or Path(source).is_char_device()


def _check_station(inputs: InputSpec, station: str | None, source: str) -> None:
    assert inputs.radio is not None
    macs = [mac for known in inputs.radio.stations for mac in known.transmitters]
    if station is None and len(set(macs)) < len(macs):
        names = ", ".join(inputs.stations)
        raise InputError(f"{source}: name its station, as STATION={source}. The model has: {names}.")
    if station is not None and station not in inputs.stations:
        raise InputError(f"The model has no station {station!r}. {suggest(station, inputs.stations)}")
