"""Standardisation of inputs."""

import torch
from torch import Tensor, nn

_CLIP_DEVIATIONS = 8.0
_DEVIATION_FLOOR = 0.1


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
        for station in range(len(self.mean)):
            heard = features[present[:, station], station]
            if len(heard) > 1:
                deviation, mean = torch.std_mean(heard, dim=[0, *range(2, heard.ndim)], keepdim=True)
                self.mean[station] = mean[0]
                self.deviation[station] = deviation[0].clamp(
                    min=max(_DEVIATION_FLOOR * float(deviation.median()), 1e-4)
                )

    def forward(self, features: Tensor) -> Tensor:
        if self.raw:
            return features
        return (features - self.mean).div_(self.deviation).clamp_(-_CLIP_DEVIATIONS, _CLIP_DEVIATIONS)
