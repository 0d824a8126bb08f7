"""A model's errors on each subset of stations, encoding each station once."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.datasets.store import Samples
from csiray.evaluation.calibration import conformal_threshold, misfit
from csiray.evaluation.metrics import as_values, error_of, squared_error
from csiray.features.windows import to_ns
from csiray.models.base import Model

_VALUES_PER_BATCH = 1 << 19
_FEWEST_RECORDINGS = 8
_MOST_BLOCKS = 64
_BLOCKS_IN_TIME = 12
_WIDTHS_PER_BLOCK = 3


@dataclass(frozen=True)
class Scores:
    """Sums by subset and by block of samples. A sample counts for a subset only if all of it is present."""

    subsets: np.ndarray
    """bool (subsets, stations)."""
    samples: np.ndarray
    """(subsets, blocks)."""
    losses: np.ndarray
    """(subsets, blocks): the squared errors, or the number of wrong classes."""
    confusion: np.ndarray
    """(subsets, true class, predicted class); no classes for other tasks."""
    thresholds: np.ndarray
    """(subsets,): the conformal thresholds, NaN where there were too few samples to set one."""
    covered: np.ndarray
    """(subsets,): how many samples are within them."""

    def mean_error(self, kind: str, block_weights: np.ndarray | None = None) -> np.ndarray:
        """The error of each subset, averaged within each station count and then over the counts.

        With `block_weights` (blocks, draws), one such mean a draw.
        """
        weights = np.ones((self.samples.shape[1], 1)) if block_weights is None else block_weights
        samples, counts = self.samples @ weights, self.subsets.sum(axis=1)
        errors = error_of(kind, self.losses @ weights / np.maximum(samples, 1))
        of_count = (counts == np.unique(counts)[:, None]).astype(float)
        scored = of_count @ (samples > 0)
        with np.errstate(invalid="ignore"):
            return (of_count @ errors / np.maximum(scored, 1)).sum(axis=0) / (scored > 0).sum(axis=0)


def device_of(model: nn.Module) -> torch.device:
    return next(iter(model.state_dict().values())).device


def batch_rows(features: Tensor, shape: tuple[int, ...]) -> list[slice]:
    """Batches small enough to stay in cache, given the size of an input and of a prediction."""
    # Fewer rows of a window model's numbers would spend their time in Python, once for each subset.
    fewest = 128 if features.ndim == 3 and len(shape) == 1 else 16
    size = max(fewest, _VALUES_PER_BATCH // max(math.prod(features.shape[1:]), math.prod(shape), 512))
    return [slice(start, start + size) for start in range(0, len(features), size)]


@torch.inference_mode()
def predict(model: Model, features: np.ndarray, present: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    device, inputs, masks = device_of(model), torch.from_numpy(features), torch.from_numpy(present)
    batches = [model(inputs[rows].to(device), masks[rows].to(device)).cpu() for rows in batch_rows(inputs, shape)]
    return torch.cat(batches).numpy()


def correlated_blocks(samples: Samples, inputs: InputSpec) -> np.ndarray:
    """A block number for each sample, such that overlapping or neighbouring samples mostly share a block.

    Whole recordings where there are enough of them, and otherwise stretches several windows long.
    """
    recording = np.unique(samples.recording, return_inverse=True)[1]
    recordings = recording.max() + 1
    if recordings >= _FEWEST_RECORDINGS:
        return recording % _MOST_BLOCKS
    shortest_ns = _WIDTHS_PER_BLOCK * to_ns(inputs.window.width_s) if inputs.window else 1
    stretch = np.zeros(len(samples), np.int64)
    for number in range(recordings):
        time_ns = samples.time_ns[recording == number]
        duration_ns = np.ptp(time_ns) + 1
        count = np.clip(duration_ns // shortest_ns, 1, math.ceil(_BLOCKS_IN_TIME / recordings))
        stretch[recording == number] = (time_ns - time_ns.min()) / duration_ns * count
    return np.unique(recording * _BLOCKS_IN_TIME + stretch, return_inverse=True)[1]


@torch.inference_mode()
def score_subsets(
    model: Model,
    samples: Samples,
    target: TargetSpec,
    subsets: np.ndarray,
    *,
    blocks: np.ndarray,
    scales: np.ndarray,
    calibration: float | np.ndarray,
) -> Scores:
    """`calibration` is a coverage to find thresholds for, or the thresholds to check."""
    device, features = device_of(model), torch.from_numpy(samples.features)
    classes = target.shape[0] if target.kind == "classes" else 0
    counts, losses = np.zeros((2, len(subsets), blocks.max() + 1))
    confusion = np.zeros((len(subsets), classes, classes), np.int64)
    misfits = np.full((len(subsets), len(samples)), np.nan, np.float32)
    masks = torch.from_numpy(subsets).to(device)
    for rows in batch_rows(features, target.shape):
        from_present, truth = model.over_subsets(features[rows].to(device)), samples.target[rows]
        values = as_values(torch.from_numpy(truth).to(device), target.shape)
        counted = (samples.present[rows] | ~subsets[:, None]).all(axis=2)
        own, loss = torch.zeros(2, *counted.shape, dtype=torch.float64, device=device)
        predicted = torch.zeros(counted.shape, dtype=torch.int64, device=device)
        for subset in np.flatnonzero(counted.any(axis=1)).tolist():
            prediction = from_present(masks[subset].expand(len(truth), -1))
            own[subset] = misfit(target.kind, prediction, values, scales)
            if classes:
                predicted[subset] = prediction.argmax(dim=1)
            elif target.kind == "regression":
                loss[subset] = squared_error(prediction, values)
        misfits[:, rows] = np.where(counted, own.cpu().numpy(), np.nan)
        errors = (own**2 if target.kind == "pictures" else loss).cpu().numpy()
        if classes:
            guesses, (subset_of, row_of) = predicted.cpu().numpy(), np.nonzero(counted)
            np.add.at(confusion, (subset_of, truth[row_of], guesses[counted]), 1)
            errors = guesses != truth
        in_block = np.eye(counts.shape[1])[blocks[rows]]
        counts += counted @ in_block
        losses += np.where(counted, errors, 0) @ in_block
    if not isinstance(calibration, np.ndarray):
        calibration = np.array([conformal_threshold(own, calibration) for own in misfits])
    return Scores(subsets, counts, losses, confusion, calibration, (misfits <= calibration[:, None]).sum(axis=1))
