"""Clips for a trained model, made by the code that made its training clips."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from csiray.captures import index_capture
from csiray.captures.origin import Origin
from csiray.config.data import ArrayConfig
from csiray.datasets.clips.loader import Loader, as_frames
from csiray.datasets.clips.loaders import make_loader
from csiray.datasets.clips.reading import CaptureFiles
from csiray.datasets.clips.samples import Trial, batches, stack_clips
from csiray.datasets.recordings import CaptureFile, recording_of
from csiray.datasets.sources import find_sources, reader_options
from csiray.datasets.specs import InputSpec
from csiray.errors import InputError, suggest
from csiray.features.clips import clip_shape, is_long_enough
from csiray.features.power import normalized_amplitude

File = tuple[str | None, Origin]
"""A station's name, if it is given, and its file."""


def clips_from_files(
    inputs: InputSpec, files: Sequence[tuple[str | None, str | bytes]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """For each clip: features (stations, channels, time, subcarriers), present, time and its files' names.

    A file is a path or its content, with the name of its station or None. Neighbouring files of different
    stations are one recording. The time is the clip's middle in nanoseconds, or 0 if frames have no times.
    """
    assert inputs.clip is not None
    if not files:
        raise InputError("There is nothing to classify. Give at least one file.")
    opened = [(station, Origin.of(file, f"file {at}")) for at, (station, file) in enumerate(files, 1)]
    shape = (len(inputs.stations), *inputs.shape)
    parts, sources = [], []
    for group in _recordings(inputs, opened):
        name = ", ".join(file.name for _, file in group)
        trials, time_ns = (_from_captures if inputs.radio else _from_arrays)(inputs, group)
        features, present = stack_clips(trials, len(time_ns), shape, inputs.clip)
        heard = present.any(axis=1)
        if not heard.any():
            raise InputError(f"{name}: is too short for a clip of {inputs.clip.length} frames. Record more.")
        parts.append((features[heard], present[heard], time_ns[heard]))
        sources += [name] * int(heard.sum())
    features, present, time_ns = map(np.concatenate, zip(*parts, strict=True))
    return features, present, time_ns, sources


def clip_from_array(inputs: InputSpec, array: Any) -> np.ndarray:
    """Features (stations, channels, time, subcarriers) from a compressed clip or a raw trial.

    With several stations, the first axis is the station; with one, that axis may be left out.
    """
    assert inputs.clip is not None
    stations, shape = len(inputs.stations), (len(inputs.stations), *inputs.shape)
    try:
        values = np.asarray(array)
    except ValueError:
        raise InputError("clip: its lists differ in length. Send a rectangular array of numbers.") from None
    if values.dtype.kind not in "iufc" or not (np.abs(values) < 1e30).all():
        raise InputError("clip: holds something that is not a finite number. Send an array of numbers.")
    if values.dtype.kind != "c" and values.shape in (shape, shape[stations == 1 :]):
        return values.reshape(shape).astype(np.float32)
    if stations == 1 and values.shape[:1] != (1,):
        values = values[None]
    try:
        if values.ndim < 3 or len(values) != stations:
            raise InputError(f"clip: has shape {np.shape(array)}, and the model has {stations} station(s).")
        trial = {station: _raw_frames(inputs, own) for station, own in enumerate(values)}
    except InputError as error:
        raise InputError(
            f"{error} Send a compressed clip of shape {shape}, or for each station a raw trial of about "
            f"{inputs.clip.length} frames, laid out as in the training files."
        ) from None
    return stack_clips([trial], 1, shape, inputs.clip)[0][0]


def _raw_frames(inputs: InputSpec, values: np.ndarray) -> np.ndarray:
    assert inputs.clip is not None
    if inputs.radio:
        frames = as_frames(values, len(inputs.radio.layout.antennas), "clip")
        frames = normalized_amplitude(frames.astype(np.complex64)).reshape(frames.shape)
    else:
        frames = _loader(inputs).frames(values, "clip")
    if not is_long_enough(len(frames), inputs.clip):
        raise InputError(f"clip: {len(frames)} frames are too few.")
    return _checked(inputs, frames, "clip")


def _loader(inputs: InputSpec) -> Loader:
    assert inputs.clip is not None
    return make_loader(ArrayConfig.parse(inputs.reader, "data.array"), inputs.clip)


def _checked(inputs: InputSpec, frames: np.ndarray, name: str) -> np.ndarray:
    assert inputs.clip is not None
    if (shape := clip_shape(frames.shape[1], frames.shape[2], inputs.clip)) != inputs.shape:
        raise InputError(f"{name}: gives a clip of shape {shape}, and the model takes {inputs.shape}.")
    return frames


def _recordings(inputs: InputSpec, files: list[File]) -> list[list[File]]:
    by_transmitter = inputs.radio is not None and inputs.radio.stations[0].file is None
    known = inputs.stations
    groups: list[list[File]] = []
    for station, file in files:
        if station is not None and station not in known:
            raise InputError(f"{file.name}: the model has no station {station!r}. {suggest(station, known)}")
        if station is None and len(known) > 1 and not by_transmitter:
            raise InputError(f"{file.name}: name the station that it is from, one of: {', '.join(known)}.")
        taken = [name for name, _ in groups[-1]] if groups else [None]
        alone = station is None or by_transmitter or None in taken or station in taken
        if alone or _place(inputs, station, file) != _place(inputs, *groups[-1][0]):
            groups.append([])
        groups[-1].append((station, file))
    return groups


def _place(inputs: InputSpec, station: str | None, file: Origin) -> str:
    radio = inputs.radio
    return recording_of(radio.pattern, file.name, radio.stations[_position(inputs, station)].file) if radio else ""


def _position(inputs: InputSpec, station: str | None) -> int:
    return 0 if station is None else inputs.stations.index(station)


def _from_arrays(inputs: InputSpec, files: list[File]) -> tuple[Iterator[Trial], np.ndarray]:
    loader = _loader(inputs)
    own = [(_position(inputs, station), file.name, loader.trials(file)) for station, file in files]
    count = min(len(trials) for *_, trials in own)

    def trial(place: int) -> Trial:
        frames = {at: _checked(inputs, loader.frames(trials[place], name), name) for at, name, trials in own}
        return {at: each for at, each in frames.items() if is_long_enough(len(each), loader.clip)}

    return map(trial, range(count)), np.zeros(count, np.int64)


def _from_captures(inputs: InputSpec, files: list[File]) -> tuple[Iterator[Trial], np.ndarray]:
    radio, config = inputs.radio, inputs.clip
    assert radio is not None
    assert config is not None
    options = reader_options(radio.reader)
    captures = [CaptureFile(file.name, radio.stations[_position(inputs, at)].file) for at, file in files]
    indexes = {
        file.name: index_capture(file.name if file.data is None else file.data, options, name=file.name)
        for _, file in files
    }
    sources = find_sources(radio, captures, indexes, clock_chosen=True)
    if not sources:
        known = ", ".join(mac for station in radio.stations for mac in station.transmitters)
        raise InputError(f"{captures[0].path}: has no frame from the model's transmitters, {known}.")
    read = CaptureFiles(radio.layout, sources, config)
    places, cost = read.places(), read.clip_bytes()
    trials = (trial for batch in batches(places.tolist(), lambda _: cost) for trial in read(batch))
    return trials, read.middles_ns(places)
