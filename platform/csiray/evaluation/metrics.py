"""Errors of single samples, and the metrics that sum them up."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def as_values(target: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Stored targets on the scale of predictions: numbers as they are, classes one-hot, pictures in [0, 1]."""
    if target.dtype == torch.uint8:
        return target / 255
    return target if target.is_floating_point() else functional.one_hot(target, shape[0]).float()


def squared_error(prediction: Tensor, values: Tensor) -> Tensor:
    """Each sample's mean over target columns."""
    return (prediction - values).square_().flatten(1).mean(dim=1)


def error_of(kind: str, mean_loss: np.ndarray) -> np.ndarray:
    """The error from a mean of samples' losses: an RMSE, or for classes the share that is wrong."""
    return mean_loss if kind == "classes" else np.sqrt(mean_loss)


def macro_f1(confusion: np.ndarray) -> float:
    """The mean F1 of the classes that occur or are predicted. `confusion` is (true, predicted) counts."""
    involved = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float((2 * np.diag(confusion)[involved > 0] / involved[involved > 0]).mean())
