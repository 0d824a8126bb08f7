"""Split conformal prediction, with a threshold for each subset of the stations."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from csiray.config.section import Section
from csiray.datasets.specs import TargetSpec


def column_scales(target: TargetSpec, training_labels: np.ndarray) -> np.ndarray:
    """What makes the errors of regression columns comparable: their spread in training."""
    return training_labels.std(axis=0).clip(min=1e-12) if target.kind == "regression" else np.ones(1)


def misfit(kind: str, prediction: Tensor, values: Tensor, scales: np.ndarray) -> Tensor:
    """How large a threshold each sample needs to be covered. `values` are the targets as `metrics.as_values`."""
    if kind == "regression":
        return ((prediction - values).abs() / torch.from_numpy(scales).to(values.device)).amax(dim=1)
    if kind == "pictures":
        return (prediction - values).square_().flatten(1).mean(dim=1).sqrt()
    # The most likely class is in every set, so that none is empty.
    likelihood = (prediction * values).sum(dim=1)
    return (1 - likelihood) * (likelihood < prediction.amax(dim=1))


def conformal_threshold(misfits: np.ndarray, coverage: float) -> float:
    """The ceil((n + 1) * coverage)-th smallest of the misfits that are not NaN; NaN if there are too few."""
    ordered = np.sort(misfits[~np.isnan(misfits)])
    rank = math.ceil(round((len(ordered) + 1) * coverage, 9))
    return float(ordered[rank - 1]) if rank <= len(ordered) else math.nan


def subset_code(present: np.ndarray) -> str:
    return "".join("01"[heard] for heard in present.tolist())


class Calibration(Section):
    coverage: float
    scales: list[float]
    by_subset: dict[str, float]
    """Thresholds by `subset_code`."""
    by_count: dict[int, float]
    """For a subset that was not scored: the largest threshold among those of its size."""

    @classmethod
    def of(cls, coverage: float, scales: np.ndarray, subsets: np.ndarray, thresholds: np.ndarray) -> "Calibration":
        subsets, thresholds = subsets[~np.isnan(thresholds)], thresholds[~np.isnan(thresholds)]
        counts = subsets.sum(axis=1)
        return cls(
            coverage=coverage,
            scales=scales.tolist(),
            by_subset=dict(zip(map(subset_code, subsets), thresholds.tolist(), strict=True)),
            by_count={int(count): thresholds[counts == count].max() for count in np.unique(counts)},
        )

    def bounds(self, target: TargetSpec, prediction: np.ndarray, present: np.ndarray) -> dict[str, Any]:
        """What one answer says of its uncertainty; nothing if validation had too few samples to tell."""
        code = subset_code(present)
        threshold = self.by_subset.get(code, self.by_count.get(code.count("1")))
        if threshold is None:
            return {}
        bounds: dict[str, Any] = {"rmse_bound": threshold}
        if target.kind == "regression":
            radius = threshold * np.array(self.scales)
            bounds = {"interval": {"low": (prediction - radius).tolist(), "high": (prediction + radius).tolist()}}
        elif target.kind == "classes":
            likely = np.argsort(-prediction, kind="stable")[: max((1 - prediction <= threshold).sum(), 1)]
            bounds = {"classes": [target.names[number] for number in likely]}
        return bounds | {"coverage": self.coverage}
