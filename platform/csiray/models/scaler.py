"""Standardisation of inputs."""

import torch
from torch import Tensor, nn

_CLIP_DEVIATIONS = 8.0
_DEVIATION_FLOOR = 0.1
_VALUES_AT_A_TIME = 1 << 18


class Scaler(nn.Module):
    """Standardises each station's window features, or its clip channels. If `raw`, it changes nothing.

    A feature that barely moved in training is not blown up, and a wild value is clipped.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, stations: int, shape: tuple[int, ...], *, raw: bool = False) -> None:
        super().__init__()
        self.raw = raw
        pooled = (stations, shape[0], *[1] * len(shape[1:]))
        self.register_buffer("mean", torch.zeros(pooled))
        self.register_buffer("deviation", torch.ones(pooled))

    def fit(self, features: Tensor, present: Tensor) -> None:
        """Goes through the samples a slice at a time, since they may be larger than memory."""
        count, total, squares = torch.zeros(3, *self.mean.shape, dtype=torch.float64)
        pooled, size = [0, *range(3, features.ndim)], max(_VALUES_AT_A_TIME // features.shape[1:].numel(), 1)
        for values, heard in zip(features.split(size), present.split(size), strict=True):
            heard = heard.view(*heard.shape, *[1] * (values.ndim - 2))
            values = values.double().masked_fill(~heard, 0)
            count += heard.sum(dim=0) * features.shape[3:].numel()
            total += values.sum(dim=pooled, keepdim=True)[0]
            squares += values.square().sum(dim=pooled, keepdim=True)[0]
        deviations = ((squares - total**2 / count) / (count - 1)).clamp(min=0).sqrt()
        for station in (present.sum(dim=0) > 1).nonzero().flatten():
            self.mean[station] = total[station] / count[station]
            floor = max(_DEVIATION_FLOOR * float(deviations[station].median()), 1e-4)
            self.deviation[station] = deviations[station].clamp(min=floor)

    def forward(self, features: Tensor) -> Tensor:
        if self.raw:
            return features
        return (features - self.mean).div_(self.deviation).clamp_(-_CLIP_DEVIATIONS, _CLIP_DEVIATIONS)


class ClipScaler(Scaler):
    """Also compands the channels `change`, unless `compand` is 0.

    Their deviation is set by the moments when a body blocks a strong path, beside which other movement is faint.
    """

    def __init__(self, stations: int, shape: tuple[int, ...], change: slice, compand: float) -> None:
        super().__init__(stations, shape)
        self.change = change
        self.compand = compand

    def forward(self, features: Tensor) -> Tensor:
        scaled = super().forward(features)
        if self.compand:
            scaled[:, :, self.change] = (self.compand * scaled[:, :, self.change]).asinh()
        return scaled
