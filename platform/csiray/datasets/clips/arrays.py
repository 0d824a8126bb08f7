"""Clips from files that a loader reads. Their frames have no times, and are taken as they come."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from csiray.captures.origin import Origin
from csiray.config.data import DataConfig
from csiray.datasets.clips.loader import Loader
from csiray.datasets.clips.samples import Clip, Survey, Trial, length_notes
from csiray.datasets.recordings import Recording, natural_order
from csiray.datasets.specs import InputSpec
from csiray.datasets.tasks import Run, file_costs, run_batched
from csiray.errors import InputError
from csiray.features.clips import clip_shape, is_long_enough

_ONLY_STATION = "station"


@dataclass(frozen=True)
class ArrayFiles:
    """The files of one recording, by the position of their stations."""

    loader: Loader
    paths: dict[int, str]

    def __call__(self, places: Sequence[int]) -> Iterator[Trial]:
        trials = {station: self.loader.trials(Origin(path)) for station, path in self.paths.items()}
        for place in places:
            frames = {at: self.loader.frames(trials[at][place], path) for at, path in self.paths.items()}
            yield {at: own for at, own in frames.items() if is_long_enough(len(own), self.loader.clip)}


class _Contents(NamedTuple):
    classes: Sequence[str | None]
    shapes: list[dict[str, tuple[int, ...]]]
    """For each trial, the shape of its frames in each file."""


def survey_arrays(data: DataConfig, loader: Loader, recordings: list[Recording], run: Run) -> Survey:
    """Open every file once, so that a bad one stops the run before any clip is stored."""
    stations = _stations(data, recordings)
    positions = {file: position for position, file in enumerate(stations.values())}
    files = {
        number: ArrayFiles(loader, paths)
        for number, recording in enumerate(recordings)
        if (paths := {positions[file.station]: file.path for file in recording.captures if file.station in positions})
    }
    sizes = file_costs(str(data.root))
    costs = {number: sum(sizes[path] for path in own.paths.values()) for number, own in files.items()}
    tasks = [partial(_contents, own, recordings[number]) for number, own in files.items()]
    contents = dict(zip(files, run_batched(run, tasks, list(costs.values())), strict=True))
    shapes = [pair for own in contents.values() for trial in own.shapes for pair in trial.items()]
    frame = _common_frame(shapes, data)
    clips = [
        Clip(number, place, label)
        for number, own in contents.items()
        for place, (label, trial) in enumerate(zip(own.classes, own.shapes, strict=True))
        if label and any(is_long_enough(shape[0], loader.clip) for shape in trial.values())
    ]
    return Survey(
        inputs=InputSpec(
            stations=tuple(stations),
            shape=clip_shape(frame[0], frame[1], loader.clip),
            clip=loader.clip,
            reader=loader.array.model_dump(mode="json", exclude_none=True),
        ),
        clips=clips,
        reads=dict(files),
        # A file is read whole for any of its clips, so each clip bears only its share.
        costs={number: cost // max(len(contents[number].shapes), 1) for number, cost in costs.items()},
        notes=length_notes([(path, shape[0]) for path, shape in shapes], loader.clip),
        slides=loader.slides,
    )


def _stations(data: DataConfig, recordings: list[Recording]) -> dict[str, str | None]:
    """Each station's name and the `{station}` of its files."""
    found = {file.station for recording in recordings for file in recording.captures if file.station}
    named = data.stations if isinstance(data.stations, dict) else {name: name for name in data.stations or ()}
    for file in set(named.values()) - found:
        raise InputError(f"data.stations: no file has the station {file!r}. Found: {', '.join(sorted(found))}.")
    stations: dict[str, str | None] = {**(named or {file: file for file in sorted(found, key=natural_order)})}
    return stations or {_ONLY_STATION: None}


def _contents(files: ArrayFiles, recording: Recording) -> _Contents:
    loader = files.loader
    classes = loader.classes(recording)
    shapes: list[dict[str, tuple[int, ...]]] = [{} for _ in classes]
    for path in files.paths.values():
        trials = loader.trials(Origin(path))
        if len(trials) != len(classes):
            raise InputError(
                f"{path}: makes {len(trials)} clips, and {recording.labels_path} has classes for "
                f"{len(classes)}. Check that both are complete and belong together."
            )
        for own, trial in zip(shapes, trials, strict=True):
            own[path] = loader.frames(trial, path).shape
    return _Contents(classes, shapes)


def _common_frame(shapes: list[tuple[str, tuple[int, ...]]], data: DataConfig) -> tuple[int, ...]:
    if not shapes:
        raise InputError(f"{data.root}: every recording is shorter than a clip. Lower data.clip.length.")
    [(common, _)] = Counter(shape[1:] for _, shape in shapes).most_common(1)
    for path, shape in shapes:
        if shape[1:] != common:
            raise InputError(
                f"{path}: has {shape[1:]} antennas and subcarriers, where most files have {common}. "
                "Check data.array.axes, or leave the file out."
            )
    return common
