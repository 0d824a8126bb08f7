"""Clips for a trained model, made by the code that made its training clips."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from csiray.captures.origin import Origin
from csiray.config.data import ArrayConfig
from csiray.datasets.clips.loader import Loader, as_frames
from csiray.datasets.clips.loaders import make_loader
from csiray.datasets.clips.reading import CaptureFiles
from csiray.datasets.clips.samples import Trial, stack_clips
from csiray.datasets.new_captures import File, group_recordings, name_stations, taken_together
from csiray.datasets.specs import InputSpec
from csiray.datasets.tasks import batches
from csiray.errors import InputError
from csiray.features.clips import clip_shape, is_long_enough
from csiray.features.power import normalized_amplitude

_Recording = tuple[str, Iterator[Trial], np.ndarray]
"""The names of its files, its trials and their times."""


def clips_from_files(
    inputs: InputSpec, files: Sequence[File]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]]:
    """Features (clips, stations, channels, time, subcarriers), present, time and source, a bounded batch at a time.

    The time is the clip's middle in nanoseconds, or 0 if frames have no times.
    """
    assert inputs.clip is not None
    if not files:
        raise InputError("There is nothing to classify. Give at least one file.")
    shape = (len(inputs.stations), *inputs.shape)
    recordings = (_from_captures if inputs.radio else _from_arrays)(inputs, name_stations(inputs, files))

    def cost(clip: tuple[Trial, int, str]) -> int:
        return 4 * prod(shape) + sum(frames.nbytes for frames in clip[0].values())

    for batch in batches(_heard(recordings, inputs.clip.length), cost):
        trials, time_ns, names = zip(*batch, strict=True)
        yield *stack_clips(trials, len(batch), shape, inputs.clip), np.array(time_ns), list(names)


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


def _heard(recordings: Iterator[_Recording], length: int) -> Iterator[tuple[Trial, int, str]]:
    for name, trials, time_ns in recordings:
        is_heard = False
        for trial, at_ns in zip(trials, time_ns.tolist(), strict=True):
            if trial:
                is_heard = True
                yield trial, at_ns, name
        if not is_heard:
            raise InputError(f"{name}: is too short for a clip of {length} frames. Record more.")


def _from_arrays(inputs: InputSpec, files: Sequence[File]) -> Iterator[_Recording]:
    loader, known = _loader(inputs), inputs.stations
    origins = [Origin.of(file, f"capture {number}") for number, (_, file) in enumerate(files, 1)]
    for (station, _), origin in zip(files, origins, strict=True):
        if station is None and len(known) > 1:
            raise InputError(f"{origin.name}: name the station that it is from, one of: {', '.join(known)}.")
    stations = [station or known[0] for station, _ in files]

    def trial(arrays: Sequence[tuple[int, np.ndarray]]) -> Trial:
        frames = {at: _checked(inputs, loader.frames(one, origins[at].name), origins[at].name) for at, one in arrays}
        return {known.index(stations[at]): own for at, own in frames.items() if is_long_enough(len(own), loader.clip)}

    for group in taken_together([("", station) for station in stations]):
        arrays = list(zip(*([(at, one) for one in loader.trials(origins[at])] for at in group), strict=False))
        yield ", ".join(origins[at].name for at in group), map(trial, arrays), np.zeros(len(arrays), np.int64)


def _from_captures(inputs: InputSpec, files: Sequence[File]) -> Iterator[_Recording]:
    assert inputs.radio is not None
    assert inputs.clip is not None
    for sources in group_recordings(inputs, files):
        read = CaptureFiles(inputs.radio.layout, sources, inputs.clip)
        yield ", ".join(source.index.path for source in sources), read.every_trial(), read.middles_ns(read.places())
