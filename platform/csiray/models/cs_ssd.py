"""Wi-CSNet's cross-scanning block. The paper gives no sizes; these reproduce its 71,172 parameters."""

import torch
from torch import Tensor, nn

from csiray.kernels import Backend
from csiray.models.mamba2 import Mamba2

REDUCTION = 4

# Small, so that training starts near the plain backbone; not zero, so that the branch learns from step one.
INITIAL_SCALE = 0.1


class CrossScanSSD(nn.Module):
    """Scan a feature map along time and along subcarriers, and add the gated mix of the two (equation 9).

    Shapes are (batch, channels, time, subcarriers). One Mamba-2 layer serves every scan, in one batch.
    With `reverse_scans` each order also runs backwards and the two directions are averaged.
    """

    def __init__(self, channels: int, *, reverse_scans: bool = False, backend: Backend = "auto") -> None:
        super().__init__()
        width = channels // REDUCTION
        self.reverse_scans = reverse_scans
        # On channels-last features a 1 x 1 convolution is a linear layer.
        self.reduce = nn.Linear(channels, width, bias=False)
        self.mixer = Mamba2(width, state=width, backend=backend)
        self.gate = nn.Sequential(
            nn.Linear(2 * width, width // 2, bias=False),
            nn.ReLU(),
            nn.Linear(width // 2, 2, bias=False),
            nn.Softmax(dim=-1),
        )
        self.restore = nn.Linear(width, channels, bias=False)
        self.scale = nn.Parameter(torch.tensor(INITIAL_SCALE))

    def forward(self, features: Tensor) -> Tensor:
        along_time, along_subcarriers = self.scan(self.reduce(features.permute(0, 2, 3, 1)))
        pooled = torch.cat([along_time.mean((1, 2)), along_subcarriers.mean((1, 2))], dim=-1)
        weights = (self.scale * self.gate(pooled)).to(along_time.dtype)[:, None, None]
        fused = weights[..., :1] * along_time + weights[..., 1:] * along_subcarriers
        return features + self.restore(fused).permute(0, 3, 1, 2)

    def scan(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Mix (batch, time, subcarriers, width) with time, then subcarriers, as the fastest axis."""
        _, times, subcarriers, _ = grid.shape
        paths = [grid.transpose(1, 2).flatten(1, 2), grid.flatten(1, 2)]
        if self.reverse_scans:
            paths += [path.flip(1) for path in paths]
        mixed = self.mixer(torch.cat(paths)).unflatten(0, (len(paths), -1))
        if self.reverse_scans:
            mixed = (mixed[:2] + mixed[2:].flip(2)) / 2
        along_time, along_subcarriers = mixed.unbind()
        return (
            along_time.unflatten(1, (subcarriers, times)).transpose(1, 2),
            along_subcarriers.unflatten(1, (times, subcarriers)),
        )
