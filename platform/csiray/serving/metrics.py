"""Prometheus metrics. Replicas keep tallies that add up, so a scrape sees the whole model whichever it reaches."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_RECENT_SAMPLES = 1000
_COUNTERS = {
    "requests": ("HTTP requests.", ["route", "status"]),
    "predictions": ("Answers, abstentions included.", []),
    "abstentions": ("Answers withheld because too few stations were present.", []),
    "stream_frames": ("Live frames, by what became of them.", ["site", "station", "fate"]),
    "stream_stale_frames": ("Live frames that were given up because the server was behind.", []),
    "stream_stale_samples": (
        "Samples that went unanswered because the server or a viewer was behind.",
        [],
    ),
}


@dataclass
class Tally:
    """The arrays are sums over samples, by station. They stay 0 until there is a sample."""

    counts: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)
    samples: float = 0
    heard: Any = 0
    features: Any = 0

    def note_request(self, route: str, status: int, seconds: float) -> None:
        self.counts["requests", route, str(status)] += 1
        self.counts["latency", route, bisect_left(_BUCKETS_S, seconds)] += 1
        self.seconds[route] = self.seconds.get(route, 0) + seconds

    def note_inputs(self, features: np.ndarray, present: np.ndarray) -> None:
        self.samples += len(present)
        self.heard += present.sum(axis=0)
        if features.ndim == 3:
            self.features += features.sum(axis=0, dtype=np.float64)

    def note_answer(self, answer: dict[str, Any]) -> None:
        self.counts["predictions",] += 1
        self.counts["abstentions",] += bool(answer.get("abstained"))

    def absorb(self, newer: "Tally") -> None:
        """Counts add up. Sums over samples fade, so that they describe about the last thousand."""
        self.counts.update(newer.counts)
        for route, seconds in newer.seconds.items():
            self.seconds[route] = self.seconds.get(route, 0) + seconds
        kept = math.exp(-newer.samples / _RECENT_SAMPLES)
        self.samples = kept * self.samples + newer.samples
        self.heard = kept * self.heard + newer.heard
        self.features = kept * self.features + newer.features


def render(tally: Tally, model: str, stations: Sequence[str], training: tuple[np.ndarray, np.ndarray] | None) -> bytes:
    """`training` is the mean and the deviation of each station's features."""
    info = GaugeMetricFamily("csiray_model_info", "The model of the replica that answered.", labels=["model"])
    info.add_metric([model], 1)
    families = [info, *_counters(tally), _latency(tally), *_by_station(tally, stations, training)]
    return generate_latest(SimpleNamespace(collect=lambda: families))


def _counters(tally: Tally) -> Iterator[Metric]:
    for name, (meaning, labels) in _COUNTERS.items():
        family = CounterMetricFamily(f"csiray_{name}", meaning, labels=labels)
        rows = {key[1:]: count for key, count in tally.counts.items() if key[0] == name}
        for values, count in (rows if labels else {(): 0} | rows).items():
            family.add_metric(values, count)
        yield family


def _latency(tally: Tally) -> Metric:
    family = HistogramMetricFamily("csiray_request_seconds", "Time in the app.", labels=["route"])
    bounds = [*map(str, _BUCKETS_S), "+Inf"]
    for route, seconds in tally.seconds.items():
        counts = accumulate(tally.counts["latency", route, bucket] for bucket in range(len(bounds)))
        family.add_metric([route], list(zip(bounds, counts, strict=True)), seconds)
    return family


def _by_station(tally: Tally, stations: Sequence[str], training: tuple[np.ndarray, np.ndarray] | None) -> list[Metric]:
    availability = GaugeMetricFamily(
        "csiray_station_availability", "The share of recent samples that had the station.", labels=["station"]
    )
    drift = GaugeMetricFamily(
        "csiray_station_drift", "The recent mean's distance from training's, in deviations (RMS).", labels=["station"]
    )
    for at, name in enumerate(stations if tally.samples else ()):
        availability.add_metric([name], tally.heard[at] / tally.samples)
        if training and tally.heard[at] > 0.5:
            shift = (tally.features[at] / tally.heard[at] - training[0][at]) / training[1][at]
            drift.add_metric([name], math.sqrt(np.mean(shift**2)))
    return [availability, drift]
