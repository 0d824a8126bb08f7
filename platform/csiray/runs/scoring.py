"""Scoring a finished fit on the validation and test splits, and keeping the result beside its weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save

from csiray import storage
from csiray.bundle.pictures import png_bytes
from csiray.datasets.store import Samples
from csiray.evaluation.calibration import column_scales
from csiray.evaluation.scores import Scores, correlated_blocks, predict, score_subsets
from csiray.evaluation.subsets import example_subsets, station_subsets
from csiray.models.base import Model
from csiray.runs.fits import Fit

SCORED_SPLITS = ("validation", "test")
_EXAMPLE_PICTURES = 4
_PLACE_TYPES = {"stations": pa.int64(), "subset": pa.string(), "recording": pa.int32(), "time_ns": pa.int64()}
_VALUE_TYPES = {"regression": pa.list_(pa.float64()), "classes": pa.string(), "pictures": pa.binary()}


@dataclass(frozen=True)
class Scoring:
    fit: Fit
    max_subsets: int
    coverage: float

    @cached_property
    def folder(self) -> str:
        return storage.join(self.fit.folder, f"scores-{self.max_subsets}-{self.coverage}")

    def is_done(self) -> bool:
        return storage.exists(storage.join(self.folder, "predictions.parquet"))

    def execute(self, device: str) -> None:
        model, problem = self.fit.model().to(device), self.fit.problem
        subsets = station_subsets(problem.stations, self.max_subsets)
        scales = column_scales(problem.target, self.fit.samples("train", features=False).target)
        calibration: float | np.ndarray = self.coverage
        for split in SCORED_SPLITS:
            samples = self.fit.samples(split)
            blocks = correlated_blocks(samples, problem.inputs)
            scores = score_subsets(
                model, samples, problem.target, subsets, blocks=blocks, scales=scales, calibration=calibration
            )
            storage.write_bytes(storage.join(self.folder, f"{split}.safetensors"), save(vars(scores)))
            calibration = scores.thresholds
        value = _VALUE_TYPES[problem.target.kind]
        schema = pa.schema(_PLACE_TYPES | {"target": value, "prediction": value})
        batches = [pa.record_batch(columns, schema) for columns in self._predictions(model, self.fit.samples("test"))]
        storage.write_table(storage.join(self.folder, "predictions.parquet"), pa.Table.from_batches(batches, schema))

    def _predictions(self, model: Model, samples: Samples) -> Iterator[dict[str, Any]]:
        """Test predictions from the example subsets. Of pictures, only a few are kept."""
        inputs, target = self.fit.problem.inputs, self.fit.problem.target
        if target.kind == "pictures":
            samples = samples.take(np.unique(np.linspace(0, len(samples) - 1, _EXAMPLE_PICTURES).astype(int)))
        for subset in example_subsets(len(inputs.stations)):
            own = samples.take(np.flatnonzero(samples.present[:, subset].all(axis=1)))
            if not len(own):
                continue
            predicted = predict(model, own.features, own.present & subset, target.shape)
            if target.kind == "pictures":
                pair = [[png_bytes(picture) for picture in pictures] for pictures in (own.target / 255, predicted)]
            elif target.kind == "classes":
                pair = [np.array(target.names)[numbers].tolist() for numbers in (own.target, predicted.argmax(axis=1))]
            else:
                pair = [own.target.tolist(), predicted.tolist()]
            yield {
                "stations": np.full(len(own), subset.sum()),
                "subset": subset_names(inputs.stations, subset[None]) * len(own),
                "recording": own.recording,
                "time_ns": own.time_ns,
                "target": pair[0],
                "prediction": pair[1],
            }


def subset_names(stations: tuple[str, ...], subsets: np.ndarray) -> list[str]:
    return [",".join(compress(stations, subset)) for subset in subsets.tolist()]


def read_scores(folder: str, split: str) -> Scores:
    return Scores(**load(storage.read_bytes(storage.join(folder, f"{split}.safetensors"))))
