"""Planning a dataset of windows: the instants, their labels and splits, and the shards that compute them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from csiray.captures import index_capture
from csiray.config.data import DataConfig, Protocol, WindowConfig
from csiray.config.labels import PicturesConfig
from csiray.datasets.labels import Labels, load_pictures, read_labels, unify_classes
from csiray.datasets.overlap import capture_notes, labeled_span, overlap_notes
from csiray.datasets.recordings import Recording
from csiray.datasets.sources import Radio, find_radio, find_sources, reader_options, reader_settings, span_ns
from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.datasets.splits import Splits, Stretch, resolve_split, split_stretches
from csiray.datasets.store import Kind, Plan, Shard, picture_table, sample_table
from csiray.datasets.tasks import FILE_BYTES, Run, batches, file_costs, run_batched
from csiray.datasets.windows import SHARD_BYTES, Range, read_windows, shard_ranges
from csiray.errors import InputError
from csiray.features.groups import WindowFeatures
from csiray.features.windows import grid_ns, reach_ns

_PICTURES_PER_SHARD = 256


@dataclass(frozen=True)
class WindowRange:
    """The windows of one recording in one range of time, which lies in one split."""

    radio: Radio
    window: WindowConfig
    range: Range
    recording: int
    splits: Splits
    labeled_ns: np.ndarray
    target: np.ndarray

    def cost(self) -> float:
        return self.range.bytes + FILE_BYTES * len(self.range.sources)

    def __call__(self) -> dict[Kind, pa.Table]:
        grids: dict[Kind, tuple[np.ndarray, np.ndarray | None]] = {"labeled": (self.labeled_ns, self.target)}
        if "train" in self.splits and self.window.unlabeled_hz:
            grids["unlabeled"] = (grid_ns(self.window.unlabeled_hz, *self.range.span_ns), None)
        windows = read_windows(self.radio, self.window, self.range.sources, [at for at, _ in grids.values()])
        tables = {}
        for (kind, (at_ns, target)), (features, present) in zip(grids.items(), windows, strict=True):
            heard = present.any(axis=1)
            if heard.any():
                table = sample_table(
                    features, present, recording=self.recording, time_ns=at_ns, splits=[self.splits], target=target
                )
                tables[kind] = table if heard.all() else table.filter(heard)
        return tables


def plan_windows(
    data: DataConfig, protocol: Protocol, recordings: list[Recording], run: Run, shard_bytes: int = SHARD_BYTES
) -> Plan:
    """Index the captures, read the labels, and lay out the shards."""
    assert data.labels is not None
    split = resolve_split(data.split, recordings, trials=False)
    if split.by == "shuffle":
        raise InputError("data.split: neighbouring windows share frames, so split them by time or by a field.")
    paths = [capture.path for recording in recordings for capture in recording.captures]
    label_paths = list(dict.fromkeys(str(recording.labels_path) for recording in recordings))
    options = reader_options(reader_settings(data))
    tasks = [partial(index_capture, path, options) for path in paths]
    label_tasks = [partial(read_labels, path, data.labels) for path in label_paths]
    costs = file_costs(str(data.root))
    results = run_batched(run, [*tasks, *label_tasks], [costs.get(path, FILE_BYTES) for path in paths + label_paths])
    indexes = dict(zip(paths, results[: len(paths)], strict=True))
    labels_by_path = dict(zip(label_paths, results[len(paths) :], strict=True))
    radio = find_radio(data, recordings, indexes)
    heard = {
        recording.name: find_sources(radio, recording.captures, indexes, clock_chosen=data.clock is not None)
        for recording in recordings
    }
    notes = [f"{name}: no station has a frame in it, so it is left out" for name in heard if not heard[name]]
    recordings = [recording for recording in recordings if heard[recording.name]]
    sources = [heard[recording.name] for recording in recordings]
    labels = [labels_by_path[str(recording.labels_path)] for recording in recordings]
    spans = [labeled_span(*one, data.window) for one in zip(recordings, sources, labels, strict=True)]
    targets = _Targets(labels_by_path, data.labels.pictures or PicturesConfig())
    inputs = InputSpec(
        stations=tuple(station.name for station in radio.stations),
        shape=(WindowFeatures(radio.layout, data.window).count,),
        radio=radio,
        window=data.window,
    )

    ranges = []
    stretches = split_stretches(split, recordings, spans)
    for number, (own_sources, own_labels) in enumerate(zip(sources, labels, strict=True)):
        usable = stretches[number]
        if protocol == "strict":
            usable = _without_shared_frames(usable, span_ns(own_sources), data.window)
        for stretch in usable:
            rate_hz = data.window.labeled_hz + data.window.unlabeled_hz * ("train" in stretch.splits)
            for own in shard_ranges(inputs, own_sources, rate_hz, (stretch.start_ns, stretch.stop_ns), shard_bytes):
                at_ns = grid_ns(data.window.labeled_hz, *own.span_ns)
                rows = own_labels.at(at_ns)
                target = targets.of(own_labels, rows[rows >= 0])
                ranges.append(WindowRange(radio, data.window, own, number, stretch.splits, at_ns[rows >= 0], target))
    shards: list[Shard] = [partial(_windows, batch) for batch in batches(ranges, WindowRange.cost, shard_bytes)]
    return Plan(
        inputs=inputs,
        target=targets.spec,
        folds=split.folds or 1,
        recordings=[recording.name for recording in recordings],
        shards=shards + targets.picture_shards(),
        notes=notes + capture_notes(radio, indexes.values()) + overlap_notes(radio, recordings, sources, labels),
    )


class _Targets:
    """Turns rows of labels into stored targets, numbering classes and pictures across recordings."""

    def __init__(self, labels: Mapping[str, Labels], pictures: PicturesConfig) -> None:
        (first_path, first), *others = labels.items()
        for path, other in others:
            if other.kind != first.kind or (first.kind == "regression" and _folded(other) != _folded(first)):
                raise InputError(f"{path}: its columns differ from {first_path}'s. Set data.labels.targets.")
        names = unify_classes(list(labels.values())) if first.kind == "classes" else first.names
        self.spec = TargetSpec(kind=first.kind, names=names, size=pictures.size if first.kind == "pictures" else None)
        self._pictures = pictures
        self._picture_numbers: dict[str, int] = {}
        self._class_numbers = {id(one): one.numbers(names) for one in labels.values() if first.kind == "classes"}

    def of(self, labels: Labels, rows: np.ndarray) -> np.ndarray:
        if self.spec.kind == "regression":
            return labels.values[rows]
        if self.spec.kind == "classes":
            return self._class_numbers[id(labels)][rows]
        numbers = self._picture_numbers
        return np.array([numbers.setdefault(str(path), len(numbers)) for path in labels.values[rows]], np.int64)

    def picture_shards(self) -> list[Shard]:
        paths = list(self._picture_numbers)
        starts = range(0, len(paths), _PICTURES_PER_SHARD)
        return [partial(_pictures, paths[at : at + _PICTURES_PER_SHARD], self._pictures) for at in starts]


def _folded(labels: Labels) -> list[str]:
    return [name.lower() for name in labels.names]


def _windows(ranges: list[WindowRange]) -> dict[Kind, pa.Table]:
    """Short ranges share a shard, or a thousand short recordings would be stored as thousands of files."""
    made = [one() for one in ranges]
    kinds = dict.fromkeys(kind for tables in made for kind in tables)
    return {kind: pa.concat_tables(tables[kind] for tables in made if kind in tables) for kind in kinds}


def _pictures(paths: list[str], config: PicturesConfig) -> dict[Kind, pa.Table]:
    return {"pictures": picture_table(load_pictures(paths, config))}


def _without_shared_frames(stretches: list[Stretch], frames_ns: tuple[int, int], window: WindowConfig) -> list[Stretch]:
    """The instants whose windows stay clear of other splits.

    Frames before and after the labels go with the recording's split, or to training if it is cut in time.
    """
    outer = stretches[0].splits if len(stretches) == 1 else ("train",) * len(stretches[0].splits)
    before = Stretch(frames_ns[0], stretches[0].start_ns, outer)
    after = Stretch(stretches[-1].stop_ns, frames_ns[1], outer)
    merged: list[Stretch] = []
    for stretch in (before, *stretches, after):
        if merged and merged[-1].splits == stretch.splits:
            merged[-1] = Stretch(merged[-1].start_ns, max(stretch.stop_ns, merged[-1].stop_ns), stretch.splits)
        elif stretch.stop_ns > stretch.start_ns:
            merged.append(stretch)
    back_ns, ahead_ns = reach_ns(window.width_s, window.align)
    shrunk = [
        Stretch(
            stretch.start_ns + back_ns * (stretch is not merged[0]),
            stretch.stop_ns - ahead_ns * (stretch is not merged[-1]),
            stretch.splits,
        )
        for stretch in merged
    ]
    return [stretch for stretch in shrunk if stretch.stop_ns > stretch.start_ns]
