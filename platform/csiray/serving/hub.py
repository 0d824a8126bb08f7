"""What all of a model's replicas share: the sites' streams, and the totals for metrics. It holds no model."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from csiray.datasets.specs import InputSpec
from csiray.errors import InputError
from csiray.live.site import Sample, Site, fresh_s
from csiray.live.wire import Part
from csiray.serving.metrics import Tally
from csiray.serving.settings import Settings

HubCall = Callable[..., Awaitable[Any]]
"""Calls a method of the `Hub` by name, in this process or in another."""

KEPT_SAMPLES = 256
_POLL_S = 0.25
_IDLE_S = 60


class News(NamedTuple):
    samples: list[tuple[Sample, float]]
    """Each with the seconds for which it is still worth an answer."""
    cursor: int
    """What to pass next time."""
    health: dict[str, Any]


@dataclass
class _Stream:
    site: Site
    used_s: float = 0
    recent: deque[tuple[Sample, float]] = field(default_factory=deque)
    """Each with the time at which it goes stale."""
    total: int = 0
    arrival: asyncio.Event = field(default_factory=asyncio.Event)


class Hub:
    def __init__(self, inputs: InputSpec, settings: Settings) -> None:
        self._inputs, self._settings = inputs, settings
        self._streams: dict[str, _Stream] = {}
        self._totals = Tally()

    async def push(self, site: str, parts: list[Part], is_live: bool) -> tuple[set[str], int]:
        """Returns the stations that the frames were from, and the number of the site's samples so far."""
        stream, now_s = self._stream(site), time.monotonic()
        stream.site.is_live = is_live
        fed = stream.site.add(parts, now_s)
        self._publish(stream, stream.site.advance(now_s))
        return fed, stream.total

    async def leave(self, site: str, stations: Collection[str]) -> None:
        stream = self._stream(site)
        self._publish(stream, stream.site.leave(stations, time.monotonic()))

    async def news(self, site: str, cursor: int | None, wait: bool = False) -> News:
        """The samples since `cursor`, or from now on. A watcher that is far behind misses the oldest."""
        stream = self._stream(site)
        cursor = stream.total if cursor is None else min(cursor, stream.total)
        if wait and cursor == stream.total:
            with suppress(TimeoutError):
                await asyncio.wait_for(stream.arrival.wait(), _POLL_S)
        if cursor == stream.total:
            self._publish(stream, stream.site.advance(time.monotonic()))
        fresh = [stream.recent[-back] for back in range(min(stream.total - cursor, len(stream.recent)), 0, -1)]
        self._totals.counts["stream_stale_samples",] += stream.total - cursor - len(fresh)
        now_s = time.monotonic()
        return News([(sample, stale_s - now_s) for sample, stale_s in fresh], stream.total, stream.site.health(now_s))

    async def report(self, tally: Tally) -> None:
        self._totals.absorb(tally)

    async def totals(self) -> Tally:
        counts = self._totals.counts.copy()
        for name, stream in self._streams.items():
            counts.update({("stream_frames", name, *key): n for key, n in stream.site.counts().items()})
        return replace(self._totals, counts=counts)

    def _stream(self, name: str) -> _Stream:
        now_s = time.monotonic()
        if name not in self._streams:
            if len(self._streams) >= self._settings.limits.sites:
                self._evict(now_s)
            self._streams[name] = _Stream(Site(self._inputs, self._settings.patience_s))
        self._streams[name].used_s = now_s
        return self._streams[name]

    def _evict(self, now_s: float) -> None:
        name = min(self._streams, key=lambda name: self._streams[name].used_s)
        if now_s - self._streams[name].used_s < _IDLE_S:
            raise InputError(f"{len(self._streams)} sites are in use, which is the limit. Raise limits.sites.")
        del self._streams[name]

    def _publish(self, stream: _Stream, samples: list[Sample]) -> None:
        self._totals.counts["stream_stale_samples",] += stream.site.skipped
        stream.site.skipped = 0
        if samples:
            tally = Tally()
            for sample in samples:
                tally.note_inputs(sample.features[None], sample.present[None])
            self._totals.absorb(tally)
            while len(stream.recent) > KEPT_SAMPLES:
                stream.recent.popleft()
            stale_s = time.monotonic() + fresh_s(self._settings.patience_s) if stream.site.is_live else math.inf
            stream.recent.extend((sample, stale_s) for sample in samples)
            stream.total += len(samples)
            stream.arrival.set()
            stream.arrival = asyncio.Event()


def local_hub(inputs: InputSpec, settings: Settings) -> HubCall:
    hub = Hub(inputs, settings)
    return lambda method, *arguments: getattr(hub, method)(*arguments)
