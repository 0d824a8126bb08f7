"""The zone, and the day, that put labels read off a wall clock onto their captures."""

from datetime import datetime, timedelta, timezone

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels import read_labels
from csiray.features.windows import NS_PER_S

_HOUR_NS = 3600 * NS_PER_S
_DAY_NS = 24 * _HOUR_NS
_ZONES_MINUTES = range(-12 * 60, 14 * 60 + 1, 15)
_LEAST_OVERLAP = 0.8


def fit_wall_clock(path: str, config: LabelsConfig, captured_ns: tuple[int, int]) -> dict[str, str]:
    """`timezone`, and `date` for times of day, if the labels need them and exactly one choice fits."""

    def span_ns(zone: str, day: str) -> tuple[int, int]:
        return read_labels(path, LabelsConfig.parse(config.plain() | {"timezone": zone, "date": day}, path)).span_ns

    first, last = span_ns("UTC", "2000-01-01")
    shift_ns = span_ns("+01:00", "2000-01-02")[0] - first
    undated = shift_ns == _DAY_NS - _HOUR_NS
    # Times in the first hour of the day more likely count from the start of the recording.
    if not shift_ns or (undated and first % _DAY_NS < _HOUR_NS):
        return {}
    fits = {}
    for minutes in sorted(_ZONES_MINUTES, key=abs, reverse=True):
        zone_ns = minutes * 60 * NS_PER_S
        days = (captured_ns[0] + zone_ns) // _DAY_NS - first // _DAY_NS if undated else 0
        start, stop = (time_ns + days * _DAY_NS - zone_ns for time_ns in (first, last))
        shared = min(stop, captured_ns[1]) - max(start, captured_ns[0])
        if shared >= _LEAST_OVERLAP * min(stop - start, captured_ns[1] - captured_ns[0]):
            began = datetime.fromtimestamp(captured_ns[0] // NS_PER_S, timezone(timedelta(minutes=minutes))).isoformat()
            fits[start] = {"timezone": began[-6:]} | ({"date": began[:10]} if undated else {})
    return fits.popitem()[1] if len(fits) == 1 else {}
