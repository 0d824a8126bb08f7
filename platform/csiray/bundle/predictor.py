"""Predictions from a bundle: for one sample, for arrays of them, or for whole captures."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from csiray import storage
from csiray.bundle.pictures import png_bytes
from csiray.bundle.smoothing import Smoother
from csiray.bundle.store import open_bundle
from csiray.bundle.tables import answer_row
from csiray.datasets.clips import clip_from_array, clips_from_files
from csiray.datasets.new_captures import File, name_stations, windows_from_files
from csiray.errors import InputError, suggest
from csiray.evaluation.scores import predict
from csiray.features.groups import MEANINGS, WindowFeatures

# Features are amplitudes over their root mean square, or their logarithms, so a real one is small.
_LARGEST_FEATURE = 1e6


class Predictor:
    """What `csiray.load` returns. Inputs are unstandardised; the bundle does the rest."""

    def __init__(self, bundle: storage.PathLike) -> None:
        self.bundle, self.model = open_bundle(bundle)
        self.inputs, self.target = self.bundle.inputs, self.bundle.target
        self.stations = self.inputs.stations
        self.min_stations = self.bundle.min_stations
        self.name = f"{self.bundle.method}-{self.bundle.weights.removeprefix('weights-')[:8]}"

    @property
    def card(self) -> dict[str, Any]:
        """What the model takes and gives, how it was chosen and how it scored."""
        inputs, target = self.inputs.plain(), self.target
        takes: dict[str, Any] = {"stations": inputs["stations"], "features": math.prod(self.inputs.shape)}
        if self.inputs.radio and self.inputs.window:
            columns = WindowFeatures(self.inputs.radio.layout, self.inputs.window).columns
            meaning = "; ".join(
                f"{at.start} to {at.stop - 1}, {name}: {MEANINGS[name]}" for name, at in columns.items()
            )
            takes |= {"feature_meaning": meaning, "window": inputs["window"]}
        else:
            meaning = "the channels of `clip.features`, as (channels, time, subcarriers)"
            takes |= {"feature_meaning": meaning, "clip_shape": inputs["shape"], "clip": inputs["clip"]}
        layout = inputs["radio"]["layout"] if inputs["radio"] else {}
        gives = {"task": target.kind, "targets": list(target.names), "prediction_shape": list(target.shape)}
        doubts = {"coverage": self.bundle.calibration.coverage, "min_stations": self.min_stations}
        return {"model": self.name, **takes, **layout, **gives, **doubts, **self.bundle.card}

    def smoother(self) -> Smoother:
        """A new track. Its `update(time_s, answer)` adds `smoothed` to each answer in turn."""
        return Smoother(self.target, self.bundle.agility)

    def predict(self, stations: Mapping[str, Any]) -> dict[str, Any]:
        """One window, from each station's features by name. An absent or None station is missing."""
        # One window is too little work to share, and waiting for a thread on a busy core takes milliseconds.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return self._answer(*self.window_arrays(stations))
        finally:
            torch.set_num_threads(threads)

    def predict_clip(self, clip: Any) -> dict[str, Any]:
        """One clip: a raw trial as the training files hold it, or one that is already compressed."""
        return self._answer(*self.clip_arrays(clip))

    def predict_arrays(self, features: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Values, probabilities or pictures, from features (samples, stations, ...) and bool (samples, stations)."""
        features, present = np.asarray(features, np.float32), np.array(present, bool)
        shape = (len(self.stations), *self.inputs.shape)
        if features.shape[1:] != shape or present.shape != features.shape[:2] or not len(features):
            raise InputError(
                f"The model takes features of shape (samples, *{shape}) and presence (samples, {shape[0]}), "
                f"not {features.shape} and {present.shape}."
            )
        if not present.any(axis=1).all():
            raise InputError("A sample has no station. Give at least one.")
        features = np.where(present.reshape(*present.shape, *[1] * len(self.inputs.shape)), features, np.float32(0))
        if not np.isfinite(features).all():
            raise InputError("A station that is present has a feature that is not a finite number.")
        return predict(self.model, features, present, self.target.shape)

    def predict_captures(
        self,
        captures: Mapping[str, Any] | Sequence[Any] | storage.PathLike,
        rate_hz: float | None = None,
        *,
        smooth: bool = False,
    ) -> pa.Table:
        """A row for each window or clip of the captures: paths or bytes, or those by station name.

        Windows come `rate_hz` times a second, by default as often as the labelled ones did.
        """
        files = name_stations(self.inputs, _as_files(captures))
        if rate_hz is not None and not 0.001 <= rate_hz <= 10_000:
            raise InputError(f"The rate must be from 0.001 to 10,000 windows a second, not {rate_hz}.")
        window = self.inputs.window
        parts = (
            windows_from_files(self.inputs, files, rate_hz or window.labeled_hz)
            if window
            else clips_from_files(self.inputs, files)
        )
        rows = list(self._rows(parts, smooth))
        if not rows:
            raise InputError("No frame of the captures has the subcarriers and antennas that the model needs.")
        return pa.Table.from_pylist(rows)

    def window_arrays(self, stations: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Checked features (stations, features) and presence of one window."""
        if not self.inputs.window:
            raise InputError("This model classifies clips. Send `clip`, not `stations`.")
        features = np.zeros((len(self.stations), *self.inputs.shape), np.float32)
        present = np.zeros(len(self.stations), bool)
        for name, values in stations.items():
            if name not in self.stations:
                raise InputError(f"The model has no station {name!r}. {suggest(name, self.stations)}")
            if values is not None:
                position = self.stations.index(name)
                features[position], present[position] = self._checked(name, values), True
        if not present.any():
            raise InputError(f"No station is present. Give at least one of: {', '.join(self.stations)}.")
        return features, present

    def clip_arrays(self, clip: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.inputs.window:
            raise InputError("This model takes windows. Send `stations`, not `clip`.")
        return clip_from_array(self.inputs, clip), np.ones(len(self.stations), bool)

    def describe(self, prediction: np.ndarray, present: np.ndarray) -> dict[str, Any]:
        """One row of `predict_arrays` as plain values, with its uncertainty for the stations present."""
        used = [name for name, heard in zip(self.stations, present, strict=True) if heard]
        source = {"stations_used": used, "model": self.name}
        if len(used) < self.min_stations:
            return {"prediction": None, "abstained": True} | source
        answer: dict[str, Any] = {"prediction": prediction.tolist()}
        if self.target.kind == "classes":
            probabilities = dict(zip(self.target.names, prediction.tolist(), strict=True))
            answer = {"prediction": self.target.names[prediction.argmax()], "probabilities": probabilities}
        return answer | self.bundle.calibration.bounds(self.target, prediction, present) | source

    def _answer(self, features: np.ndarray, present: np.ndarray) -> dict[str, Any]:
        return self.describe(predict(self.model, features[None], present[None], self.target.shape)[0], present)

    def _checked(self, name: str, values: Any) -> np.ndarray:
        try:
            array = np.asarray(values)
        except ValueError:
            array = np.empty((), object)
        if array.dtype.kind not in "iuf" or array.ndim != 1:
            raise InputError(f"Station {name!r}: its features must be one list of numbers.")
        if array.shape != self.inputs.shape:
            raise InputError(
                f"Station {name!r}: has {len(array)} features, and the model takes {self.inputs.shape[0]}."
            )
        if not np.abs(array).max() <= _LARGEST_FEATURE:
            raise InputError(f"Station {name!r}: a feature is not a finite number up to {_LARGEST_FEATURE:g}.")
        return array

    def _rows(
        self, parts: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]], smooth: bool
    ) -> Iterator[dict[str, Any]]:
        smoothers: defaultdict[str, Smoother] = defaultdict(self.smoother)
        for features, present, time_ns, sources in parts:
            predictions = predict(self.model, features, present, self.target.shape)
            for prediction, heard, at_ns, source in zip(predictions, present, time_ns.tolist(), sources, strict=True):
                # A picture goes into the table as a PNG, so it is not made into lists first.
                answer = self.describe(prediction[:0] if self.target.size else prediction, heard)
                if self.target.size and not answer.get("abstained"):
                    answer["prediction"] = png_bytes(prediction)
                if smooth:
                    answer = smoothers[source].update(at_ns / 1e9, answer)
                yield {"source": source, "time_s": at_ns / 1e9, "time_ns": at_ns} | answer_row(self.target, answer)


def _as_files(captures: Any) -> list[File]:
    if isinstance(captures, str | bytes | os.PathLike):
        captures = [captures]
    pairs = captures.items() if isinstance(captures, Mapping) else captures
    named = [pair if isinstance(pair, tuple) else (None, pair) for pair in pairs]
    return [(station, file if isinstance(file, bytes) else os.fspath(file)) for station, file in named]
