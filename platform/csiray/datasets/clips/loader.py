"""The loader of plain arrays, which the loaders of public data sets build on."""

import io
from collections.abc import Sequence

import numpy as np

from csiray.captures.arrays import load
from csiray.captures.origin import Origin, open_plain
from csiray.config.clips import ClipConfig
from csiray.config.data import ArrayConfig
from csiray.datasets.recordings import Recording
from csiray.errors import InputError

_AXES = ("time", "antenna", "subcarrier")
_DEFAULT_AXES = {2: ("time", "subcarrier"), 3: _AXES}


class Loader:
    """Reads a file that is one trial, whose class is its `{label}`. Subclass it for another layout."""

    slides = False
    """Whether a file is a long recording, whose trials are `clip.stride` apart."""
    overlap_unknown = False
    """Whether trials share frames in a way that the files do not record."""

    def __init__(self, array: ArrayConfig, clip: ClipConfig) -> None:
        self.array, self.clip = array, clip

    def describe(self, recording: Recording) -> Recording:
        """The recording with what its files' names say besides: more fields, or the path of its labels."""
        return recording

    def trials(self, file: Origin) -> Sequence[np.ndarray]:
        """The arrays in a file that each make a clip, as `frames` takes them."""
        with open_plain(file) as stream:
            container = load(stream)
            timed = [name for name in container.variables if "time" in name.lower()]
            if container.is_table and timed and self.array.variable is None:
                raise InputError(f"has the column {timed[0]!r}. Set data.array.time, or data.array.variable.")
            return [container.select(self.array.variable)]

    def classes(self, recording: Recording) -> Sequence[str | None]:
        """The class of each trial of a recording, or None for one that has none."""
        return [label_of(recording)]

    def frames(self, trial: np.ndarray, name: str) -> np.ndarray:
        """A trial's amplitudes as float32 (time, antennas, subcarriers). Errors begin with `name`."""
        axes = self.array.axes or _DEFAULT_AXES.get(trial.ndim, ())
        unknown = set(axes) - set(_AXES)
        if unknown or len(axes) != trial.ndim or axes.count("time") != 1 or "subcarrier" not in axes:
            raise InputError(
                f"{name}: an array of shape {trial.shape} does not fit the axes {list(axes)}. "
                f"data.array.axes names each axis, in order, as one of: {', '.join(_AXES)}."
            )
        ordered = trial.transpose(np.argsort([_AXES.index(axis) for axis in axes], kind="stable"))
        antennas = self.clip.antennas or int(np.prod(ordered.shape[1 : 1 + axes.count("antenna")]))
        return as_frames(ordered, antennas, name)


def contents(file: Origin) -> io.BytesIO:
    with open_plain(file) as stream:
        return io.BytesIO(stream.read_at(stream.size(), 0))


def label_of(recording: Recording) -> str:
    if "label" not in recording.fields:
        raise InputError(
            "data.captures has no {label} field to give each trial's class. "
            "Add one, or set data.labels to a table of classes over time."
        )
    return recording.fields["label"]


def as_frames(values: np.ndarray, antennas: int, name: str) -> np.ndarray:
    """Numbers with time first and antennas before subcarriers, as amplitudes by antenna.

    A value that is not finite, such as an amplitude of 0 in decibels, gives way to the one before it.
    """
    width = int(np.prod(values.shape[1:]))
    if values.dtype.kind not in "iufc" or not width or not antennas:
        raise InputError(f"{name}: holds no array of numbers. Check the file and data.array.variable.")
    if width % antennas:
        raise InputError(
            f"{name}: {width} values a frame do not divide among {antennas} antennas. "
            "Check data.array.axes and data.clip.antennas."
        )
    with np.errstate(over="ignore"):
        amplitude = (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float32, order="C")
    frames = amplitude.reshape(len(values), antennas, width // antennas)
    finite = np.isfinite(frames)
    if finite.all():
        return frames
    if 2 * finite.sum() < finite.size:
        raise InputError(f"{name}: most of its values are NaN or infinite. Export it again, or remove it.")
    return _hold_last_finite(frames, finite)


def _hold_last_finite(frames: np.ndarray, finite: np.ndarray) -> np.ndarray:
    rows = np.where(finite, np.arange(len(frames))[:, None, None], finite.argmax(axis=0))
    held = np.take_along_axis(frames, np.maximum.accumulate(rows), axis=0)
    return np.nan_to_num(held, nan=0, posinf=0, neginf=0)
