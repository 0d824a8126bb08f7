"""The frames of a recording's clips, read from its captures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from csiray.captures import Layout
from csiray.config.clips import ClipConfig
from csiray.datasets.clips.samples import Trial
from csiray.datasets.sources import Source, read_stations, span_ns
from csiray.datasets.tasks import batches
from csiray.errors import InputError
from csiray.features.clips import first_frame, frames_ns, is_long_enough, resample, sliding_starts
from csiray.features.power import normalized_amplitude
from csiray.features.windows import NS_PER_S

_MOST_STEPS_PER_FRAME = 1000


@dataclass(frozen=True)
class CaptureFiles:
    """With `clip.rate_hz`, a place is a step on a grid that starts at the recording's first frame."""

    layout: Layout
    sources: Sequence[Source]
    clip: ClipConfig
    """Its `stride` is set for a long recording, and None for a trial."""

    def __call__(self, places: Sequence[int]) -> Iterator[Trial]:
        if self.clip.rate_hz is None:
            first_ns, last_ns = span_ns(self.sources)
            heard = self._read(first_ns, last_ns + 1)
            yield {at: frames for at, _, frames in heard if is_long_enough(len(frames), self.clip)}
            return
        heard = self._read(*self.times_ns(np.array([places[0], places[-1] + self.clip.length])).tolist())
        for place in places:
            edges_ns = self.times_ns(place + np.arange(self.clip.length + 1))
            regular = {at: resample(time_ns, frames, edges_ns) for at, time_ns, frames in heard}
            yield {at: frames for at, (frames, share) in regular.items() if share >= self.clip.min_share}

    def every_trial(self) -> Iterator[Trial]:
        """The trials at all the places, read a bounded stretch at a time."""
        cost = self.clip_bytes()
        for places in batches(self.places().tolist(), lambda _: cost):
            yield from self(places)

    def frames(self) -> int:
        """The steps of the grid or, without one, the frames of the busiest station."""
        most = max(frames for frames, _ in station_extents(self.sources))
        if self.clip.rate_hz is None:
            return most
        first_ns, last_ns = span_ns(self.sources)
        seconds = (last_ns - first_ns) / NS_PER_S
        steps = int(seconds * self.clip.rate_hz) + 1
        if steps > _MOST_STEPS_PER_FRAME * most:
            raise InputError(
                f"{self.sources[0].index.path}: {most} frames cannot fill {seconds:.0f} s at this rate. "
                "If the clock jumped, cut the file there; otherwise lower data.clip.rate_hz."
            )
        return steps

    def places(self) -> np.ndarray:
        """Where the clips start: all along a long recording, or once in a trial that is long enough."""
        frames = self.frames()
        if self.clip.stride:
            return sliding_starts(frames, self.clip)
        return np.array([first_frame(frames, self.clip)] * is_long_enough(frames, self.clip), np.int64)

    def times_ns(self, steps: np.ndarray) -> np.ndarray:
        assert self.clip.rate_hz is not None
        return span_ns(self.sources)[0] + frames_ns(steps, self.clip.rate_hz)

    def middles_ns(self, places: np.ndarray) -> np.ndarray:
        """The middle of each clip or, without a grid, of the trial."""
        if self.clip.rate_hz is None:
            return np.full(len(places), sum(span_ns(self.sources)) // 2)
        return self.times_ns(places + self.clip.length / 2)

    def clip_bytes(self) -> int:
        """About the memory that reading takes for each clip: its new frames, as complex64 and as float32."""
        frames = sum(frames for frames, _ in station_extents(self.sources)) // max(len(self.places()), 1)
        return 12 * frames * len(self.layout.antennas) * len(self.layout.subcarriers)

    def _read(self, start_ns: int, stop_ns: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
        heard = read_stations(self.sources, self.layout, start_ns, stop_ns)
        return [(at, time_ns, normalized_amplitude(csi).reshape(csi.shape)) for at, time_ns, csi, _ in heard]


def station_extents(sources: Sequence[Source]) -> list[tuple[int, int]]:
    """For each station, its number of frames and the nanoseconds that they span."""
    return [
        (
            sum(link.frames for mac, link in source.index.links.items() if mac in station.transmitters),
            source.span_ns(station)[1] - source.span_ns(station)[0],
        )
        for source in sources
        for station in source.stations.values()
    ]
