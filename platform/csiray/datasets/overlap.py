"""How a recording's captures and labels overlap in time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

from csiray.captures import CaptureIndex
from csiray.config.data import WindowConfig
from csiray.datasets.labels import Labels
from csiray.datasets.recordings import Recording
from csiray.datasets.sources import Radio, Source, span_ns
from csiray.errors import InputError
from csiray.features.windows import NS_PER_S, grid_ns, to_ns

_UNIX_TIMES_NS = range(10**17, 10**19)


def labeled_span(
    recording: Recording, sources: Sequence[Source], labels: Labels, window: WindowConfig
) -> tuple[int, int]:
    """From the first labelled window of a recording to past the last. Refuses sources that do not overlap."""
    spans = [span_ns([source]) for source in sources]
    for source, (start_ns, stop_ns) in zip(sources, spans, strict=True):
        others = [span for other, span in zip(sources, spans, strict=True) if other is not source]
        if others and not any(start_ns <= stop and start <= stop_ns for start, stop in others):
            raise InputError(
                f"{source.index.path} ({_describe((start_ns, stop_ns))}) overlaps no other capture of its "
                f"recording ({_describe(others[0])}). Correct its clock with data.offsets_s, or set "
                "data.clock to first_frame if they started together."
            )
    frames = span_ns(sources)
    start_ns, stop_ns = max(frames[0], labels.span_ns[0]), min(frames[1], labels.span_ns[1])
    at_ns = grid_ns(window.labeled_hz, start_ns, stop_ns)
    labeled = at_ns[labels.at(at_ns) >= 0]
    if not len(labeled):
        shift_s = (frames[0] - labels.span_ns[0]) / NS_PER_S
        raise InputError(
            f"{recording.labels_path}: its labels ({_describe(labels.span_ns)}) do not overlap the captures "
            f"({_describe(frames)}). Check their time unit and zone, and data.clock. If both began together, "
            f"add {shift_s:.3f} to data.labels.offset_s."
        )
    return int(labeled[0]), min(int(labeled[-1]) + to_ns(1 / window.labeled_hz) + 1, stop_ns)


def overlap_notes(
    radio: Radio, recordings: Sequence[Recording], sources: Sequence[Sequence[Source]], labels: Sequence[Labels]
) -> list[str]:
    """A line for the labels and one for each station: the share of the captures' time that it spans."""
    captured = np.array([span_ns(own) for own in sources])
    total_ns = max(int(np.diff(captured).sum()), 1)

    def share(spans: dict[int, tuple[int, int]]) -> str:
        shared = [min(stop, captured[at, 1]) - max(start, captured[at, 0]) for at, (start, stop) in spans.items()]
        return f"{sum(shared) / total_ns:.0%}"

    notes = [
        f"Captures span {total_ns / NS_PER_S:.1f} s in {len(recordings)} recording(s), on the {radio.clock} clock; "
        f"labels overlap {share({at: own.span_ns for at, own in enumerate(labels)})} of that"
    ]
    for position, station in enumerate(radio.stations):
        spans = {
            at: source.span_ns(station)
            for at, own in enumerate(sources)
            for source in own
            if position in source.stations
        }
        silent = len(recordings) - len(spans)
        notes.append(
            f"Station {station.name} overlaps {share(spans)}" + f", silent in {silent} recording(s)" * bool(silent)
        )
    return notes


def capture_notes(radio: Radio, indexes: Iterable[CaptureIndex]) -> list[str]:
    """Lines on what the captures hold besides the stations' frames."""
    rejected: Counter[str] = Counter()
    foreign: Counter[str] = Counter()
    known = {mac for station in radio.stations for mac in station.transmitters}
    for index in indexes:
        rejected.update(index.rejected)
        foreign.update({mac: link.frames for mac, link in index.links.items() if mac not in known})
    return [
        f"{what}: " + ", ".join(f"{name} ({count})" for name, count in counts.most_common(8))
        for what, counts in (("Skipped records", rejected), ("Frames of other transmitters, left out", foreign))
        if counts
    ]


def _describe(span: tuple[int, int]) -> str:
    if int(span[0]) in _UNIX_TIMES_NS and int(span[1]) in _UNIX_TIMES_NS:
        first, last = (datetime.fromtimestamp(time_ns // NS_PER_S, UTC) for time_ns in span)
        return f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"
    return f"{span[0] / NS_PER_S:.3f} to {span[1] / NS_PER_S:.3f} s"
