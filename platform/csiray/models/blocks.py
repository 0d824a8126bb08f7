"""The CroSSL paper's building block: dense, ReLU, batch normalisation, dropout."""

import torch
from torch import Tensor, nn

# ReLU leaves some units dead in training, with a running variance of zero. When new data wakes one, batch
# normalisation multiplies it by eps ** -0.5: 316 with PyTorch's eps, and again in each later block.
NORM_EPS = 0.05


class Dropout(nn.Module):
    """Dropout at a multiple of 1/256. On CPU, drawing a byte a unit is several times faster than a float."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(rate * 256), 255)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return values
        words = torch.empty((values.numel() + 7) // 8, dtype=torch.int64, device=values.device)
        noise = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()].view(values.shape)
        keep = noise.ge_(self.threshold).to(values.dtype).mul_(256 / (256 - self.threshold))
        return values * keep


class StationwiseLinear(nn.Module):
    """A dense layer of its own for each station, on (samples, stations * features), in one batched product."""

    def __init__(self, stations: int, features: int, width: int) -> None:
        super().__init__()
        bound = features**-0.5
        self.weight = nn.Parameter(torch.empty(stations, features, width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(stations, 1, width).uniform_(-bound, bound))

    def forward(self, values: Tensor) -> Tensor:
        by_station = values.unflatten(1, self.weight.shape[:2]).transpose(0, 1)
        return torch.baddbmm(self.bias, by_station, self.weight).transpose(0, 1).flatten(1)


def blocks(features: int, width: int, depth: int, dropout: float, stations: int = 1) -> nn.Sequential:
    """`depth` blocks from (samples, stations * features) to (samples, stations * width), stations apart."""
    layers: list[nn.Module] = []
    for inputs in [features] + [width] * (depth - 1):
        dense = nn.Linear(inputs, width) if stations == 1 else StationwiseLinear(stations, inputs, width)
        layers += [
            dense,
            nn.ReLU(inplace=stations == 1),
            nn.BatchNorm1d(stations * width, eps=NORM_EPS),
            Dropout(dropout),
        ]
    return nn.Sequential(*layers)
