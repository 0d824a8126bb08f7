"""Captures as a live source, on the times that `csiray predict` gives their frames."""

import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np

from csiray.captures import mac_number
from csiray.datasets.new_captures import File, group_recordings, name_stations
from csiray.datasets.sources import Radio, Source, read_stations, span_ns
from csiray.datasets.specs import InputSpec
from csiray.features.windows import NS_PER_S, to_ns
from csiray.live.devices import TICK_S, Feed
from csiray.live.wire import Part, as_records

_TICK_NS = to_ns(TICK_S)
_TICKS_PER_READ = 40


def replay(inputs: InputSpec, files: Sequence[File], speed: float = 1.0, *, loop: bool = False) -> Feed:
    """A later recording, or a later round of a loop, is shifted to follow on from the one before."""
    assert inputs.radio is not None
    recordings = list(group_recordings(inputs, name_stations(inputs, files)))
    origin_ns, elapsed_ns, started_s = span_ns(recordings[0])[0], 0, None
    for sources in itertools.cycle(recordings) if loop else recordings:
        for parts in _ticks(inputs.radio, sources, origin_ns + elapsed_ns - span_ns(sources)[0]):
            started_s = started_s or time.monotonic()
            elapsed_ns += _TICK_NS
            while (wait_s := started_s + elapsed_ns / NS_PER_S / speed - time.monotonic()) > TICK_S:
                time.sleep(TICK_S)
                yield []
            time.sleep(max(wait_s, 0))
            yield parts


def _ticks(radio: Radio, sources: Sequence[Source], shift_ns: int) -> Iterator[list[Part]]:
    first_ns, last_ns = span_ns(sources)
    for start_ns in range(first_ns, last_ns + 1, _TICK_NS * _TICKS_PER_READ):
        ticks = min(_TICKS_PER_READ, (last_ns - start_ns) // _TICK_NS + 1)
        edges_ns = start_ns + _TICK_NS * np.arange(ticks + 1)
        pieces = {}
        for position, time_ns, csi, rssi in read_stations(sources, radio.layout, start_ns, int(edges_ns[-1])):
            station = radio.stations[position]
            records = as_records(time_ns + shift_ns, mac_number(station.transmitters[0]), csi, rssi)
            pieces[station.name] = np.split(records, np.searchsorted(time_ns, edges_ns[1:-1]))
        for tick in range(ticks):
            yield [(name, own[tick]) for name, own in pieces.items() if len(own[tick])]
