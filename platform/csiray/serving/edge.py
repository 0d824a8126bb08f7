"""`csiray export`: the ONNX file, and what exporting did to the validation score."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from csiray import storage
from csiray.bundle import Predictor, export
from csiray.datasets.store import Samples
from csiray.errors import InputError
from csiray.evaluation.metrics import as_values, squared_error
from csiray.runs.folder import MANIFEST, Run
from csiray.runs.selection import at_most_labels

_CALIBRATION_SAMPLES = 128
_BATCH = 16

Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]


def export_bundle(bundle: str, out: str, *, int8: bool = False, run: str | None = None) -> dict[str, Any]:
    """Samples come from `run`, by default the one that holds the bundle. Without one there are no scores."""
    export.require_onnx()
    predictor = Predictor(bundle)
    splits = _splits(predictor, bundle, run)
    if int8 and not splits:
        raise InputError(f"{bundle}: --int8 needs samples to calibrate on. Name the run that made it, with --run.")
    graph = export.to_onnx(predictor.model, (len(predictor.stations), *predictor.inputs.shape), predictor.card)
    if int8 and splits:
        graph = export.to_int8(graph, *_calibration(splits[0]))
    summary = {"file": out, "bytes": len(graph), "model": predictor.name, "precision": "int8" if int8 else "fp32"}
    exported = export.OnnxModel(graph)
    if splits:
        before, after = (_score(predict, predictor, splits[1]) for predict in (predictor.predict_arrays, exported))
        summary |= {
            "metric": "accuracy" if predictor.target.kind == "classes" else "rmse",
            "samples": len(splits[1]),
            "held_out": predictor.card.get("trained_on") != "all the data",
            "bundle": before,
            "exported": after,
            "change": after - before,
        }
    storage.write_bytes(out, graph)
    return summary


def describe_export(summary: dict[str, Any]) -> str:
    wrote = "Wrote {file}: {model} in {precision}, {bytes:,} bytes.".format(**summary)
    if "metric" not in summary:
        return f"{wrote}\nName its run with --run to see the change in validation score."
    scores = "Validation {metric} on {samples} samples: {bundle:.4f} before, {exported:.4f} after ({change:+.4f})."
    caveat = "" if summary["held_out"] else "\nThe bundle was refitted on these samples too, so both scores flatter it."
    return f"{wrote}\n{scores.format(**summary)}{caveat}"


def _splits(predictor: Predictor, bundle: str, given: str | None) -> tuple[Samples, Samples] | None:
    """The training and validation samples of the bundle's fit."""
    path, mark, query = storage.absolute(bundle).partition("?")
    holder = path.rstrip("/").removesuffix("/best") + mark + query
    if not given and not storage.exists(storage.join(holder, MANIFEST)):
        return None
    run = Run(given or holder)
    cell = min(at_most_labels(run.manifest.cells)[run.manifest.best], key=lambda cell: cell.validation_error)
    dataset = run.dataset(cell)
    if (dataset.manifest.inputs, dataset.manifest.target) != (predictor.inputs, predictor.target):
        raise InputError(f"{run.folder}: has other inputs or targets than {bundle}. Name the run that made it.")
    return dataset.load("train", cell.fold, whole=False), dataset.load("validation", cell.fold)


def _calibration(training: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Every other sample loses stations, since activations must stay in range then too."""
    rng = np.random.default_rng(0)
    chosen = training.take(rng.permutation(len(training))[:_CALIBRATION_SAMPLES])
    fewer = chosen.present & (rng.random(chosen.present.shape) < 0.5)
    is_masked = fewer.any(axis=1) & (np.arange(len(chosen)) % 2 == 1)
    return chosen.features, np.where(is_masked[:, None], fewer, chosen.present)


def _score(predict: Predict, predictor: Predictor, samples: Samples) -> float:
    batches = [slice(start, start + _BATCH) for start in range(0, len(samples), _BATCH)]
    predictions = np.concatenate([predict(samples.features[rows], samples.present[rows]) for rows in batches])
    if predictor.target.kind == "classes":
        return float((predictions.argmax(axis=1) == samples.target).mean())
    truth = as_values(torch.from_numpy(samples.target), predictor.target.shape)
    return float(squared_error(torch.from_numpy(predictions), truth).mean().sqrt())
