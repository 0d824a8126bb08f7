"""SimAM, attention without parameters (Yang et al., ICML 2021)."""

import torch
from torch import Tensor, nn


class SimAM(nn.Module):
    """Weigh each position by how far it stands out in its own channel and sample.

    With d = (x - mean(x))^2 at n positions, y = x * sigmoid(d / (4 * (sum(d) / (n - 1) + floor)) + 1/2).
    `variance_floor` is the authors' lambda. Shapes are (batch, channels, time, subcarriers).
    """

    def __init__(self, variance_floor: float = 1e-4) -> None:
        super().__init__()
        self.variance_floor = variance_floor

    def forward(self, features: Tensor) -> Tensor:
        positions = features.shape[2] * features.shape[3]
        # The gradient of `mean` is written out in its own memory order, and adding to it is then slow.
        deviation = (features - features.sum((2, 3), keepdim=True) / positions).square()
        variance = deviation.sum((2, 3), keepdim=True) / max(positions - 1, 1)
        return features * torch.sigmoid(deviation * (0.25 / (variance + self.variance_floor)) + 0.5)
