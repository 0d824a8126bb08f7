"""Windows from captures, a time range at a time. Datasets and predictions both take theirs from here."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from csiray.config.data import WindowConfig
from csiray.datasets.sources import Radio, Source, read_stations
from csiray.datasets.specs import InputSpec
from csiray.errors import InputError
from csiray.features.groups import WindowFeatures
from csiray.features.windows import NS_PER_S, reach_ns

SHARD_BYTES = 96 << 20
_MOST_WINDOWS_PER_FRAME = 1000


class Range(NamedTuple):
    span_ns: tuple[int, int]
    sources: Sequence[Source]
    """Narrowed to the frames that its windows reach."""
    bytes: float


def read_windows(
    radio: Radio, window: WindowConfig, sources: Sequence[Source], grids_ns: Sequence[np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each ascending grid of instants: features (instants, stations, features) and present.

    The frames are read once for all the grids.
    """
    maker = WindowFeatures(radio.layout, window)
    reach, shape = maker.reach_ns, (len(radio.stations), maker.count)
    windows = [(np.zeros((len(at), *shape), np.float32), np.zeros((len(at), shape[0]), bool)) for at in grids_ns]
    instants = np.concatenate(grids_ns)
    if not len(instants):
        return windows
    start_ns, stop_ns = int(instants.min()) - reach[0], int(instants.max()) + reach[1] + 1
    for station, time_ns, csi, rssi in read_stations(sources, radio.layout, start_ns, stop_ns):
        values = maker.per_frame(csi, rssi)
        for at_ns, (features, present) in zip(grids_ns, windows, strict=True):
            present[:, station] = maker.windows(time_ns, values, at_ns, features[:, station])
    return windows


def shard_ranges(
    inputs: InputSpec, sources: Sequence[Source], windows_hz: float, span_ns: tuple[int, int], shard_bytes: int
) -> list[Range]:
    """Cut a span into ranges whose windows, and one capture's frames, take about `shard_bytes`."""
    assert inputs.window is not None
    start_ns, stop_ns = span_ns
    seconds = (stop_ns - start_ns) / NS_PER_S
    frames_hz = max(_frames_hz(source) for source in sources)
    if seconds * windows_hz > _MOST_WINDOWS_PER_FRAME * max(source.index.records for source in sources):
        raise InputError(
            f"{sources[0].index.path}: its recording spans {seconds:.0f} s, which is over "
            f"{_MOST_WINDOWS_PER_FRAME} windows a frame. If the clock jumped, cut the file there or set "
            "data.clock; otherwise lower the rates in data.window."
        )
    # A window is float32 for every station; a frame is complex64 and then float32 too.
    bytes_per_s = inputs.shape[0] * (4 * len(inputs.stations) * windows_hz + 12 * frames_hz)
    count = max(1, int(np.ceil(seconds * bytes_per_s / shard_bytes)))
    spans = list(pairwise(start_ns + (stop_ns - start_ns) * shard // count for shard in range(count + 1)))
    back_ns, ahead_ns = reach_ns(inputs.window.width_s, inputs.window.align)
    reached = [(start - back_ns, stop + ahead_ns) for start, stop in spans]
    narrowed = zip(*(source.narrowed(reached) for source in sources), strict=True)
    return [Range(span, own, seconds * bytes_per_s / count) for span, own in zip(spans, narrowed, strict=True)]


def _frames_hz(source: Source) -> float:
    spans = [source.span_ns(station) for station in source.stations.values()]
    duration_ns = max(span[1] for span in spans) - min(span[0] for span in spans)
    return sum(link.frames for link in source.index.links.values()) * NS_PER_S / max(duration_ns, NS_PER_S)
