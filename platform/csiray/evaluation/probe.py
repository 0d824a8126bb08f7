"""A quick estimate of the validation error averaged over station counts, for choosing epochs and trials."""

import numpy as np
import torch

from csiray.datasets.store import Samples
from csiray.evaluation.metrics import as_values, squared_error
from csiray.evaluation.scores import batch_rows, device_of
from csiray.models.base import Model


class Probe:
    """Shows each sample with one random subset of each size, the same for every model.

    The estimate is an RMSE. For classes it is that of the probabilities, which unlike accuracy moves smoothly on
    a small validation set.
    """

    def __init__(self, samples: Samples, shape: tuple[int, ...], most_rows: int) -> None:
        random = np.random.default_rng(0)
        stations = samples.present.shape[1]
        samples = samples.take(np.sort(random.permutation(len(samples))[: max(most_rows // stations, 32)]))
        self._shape = shape
        self._features = torch.from_numpy(samples.features)
        self._values = as_values(torch.from_numpy(samples.target), shape)
        draws = np.where(samples.present, random.random((stations, *samples.present.shape)), np.inf)
        counts = np.arange(1, stations + 1)[:, None]
        self._subsets = torch.from_numpy(draws.argsort().argsort() < counts[..., None])
        self._possible = torch.from_numpy(samples.present.sum(axis=1) >= counts)

    @torch.no_grad()
    def error(self, model: Model) -> float:
        device = device_of(model)
        errors = torch.zeros(self._possible.shape, dtype=torch.float64)
        for rows in batch_rows(self._features, self._shape):
            predict, values = model.over_subsets(self._features[rows].to(device)), self._values[rows].to(device)
            for count, subsets in enumerate(self._subsets):
                errors[count, rows] = squared_error(predict(subsets[rows].to(device)), values).cpu()
        by_count = (errors * self._possible).sum(dim=1) / self._possible.sum(dim=1)
        return by_count[self._possible.any(dim=1)].sqrt().mean().item()
