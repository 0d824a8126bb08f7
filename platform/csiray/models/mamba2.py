"""One Mamba-2 layer (Dao and Gu, 2024, arXiv 2405.21060) around `csiray.kernels.ssd`."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from csiray.kernels import Backend, ssd

INITIAL_STEP_RANGE = (1e-3, 1e-1)
INITIAL_RATE_RANGE = (1.0, 16.0)


class Mamba2(nn.Module):
    """Projection, short causal convolution, selective scan and gated RMS norm, on (batch, length, width).

    Parameters are named as in `transformers`, so the weights of its layer with one group load as they are.
    """

    def __init__(
        self,
        width: int,
        *,
        state: int = 64,
        heads: int = 1,
        expand: int = 2,
        convolution_size: int = 4,
        backend: Backend = "auto",
    ) -> None:
        super().__init__()
        inner = expand * width
        if inner % heads:
            raise ValueError(f"heads={heads} must divide expand * width = {inner}.")
        self.inner, self.state, self.heads, self.backend = inner, state, heads, backend
        mixed = inner + 2 * state
        self.in_proj = nn.Linear(width, inner + mixed + heads, bias=False)
        self.conv1d = nn.Conv1d(mixed, mixed, convolution_size, groups=mixed)
        step = torch.empty(heads).uniform_(*map(math.log, INITIAL_STEP_RANGE)).exp()
        self.dt_bias = nn.Parameter(step.expm1().log())  # the inverse of softplus
        self.A_log = nn.Parameter(torch.empty(heads).uniform_(*INITIAL_RATE_RANGE).log())
        self.D = nn.Parameter(torch.ones(heads))
        self.norm = nn.RMSNorm(inner, eps=1e-5)
        self.out_proj = nn.Linear(inner, width, bias=False)

    def forward(self, sequence: Tensor) -> Tensor:
        gate, mixed, dt = self.in_proj(sequence).split([self.inner, self.conv1d.in_channels, self.heads], -1)
        x, B, C = functional.silu(self._convolve(mixed)).split([self.inner, self.state, self.state], -1)
        y = ssd(
            x.unflatten(-1, (self.heads, -1)),
            functional.softplus(dt + self.dt_bias),
            -self.A_log.exp(),
            B[:, :, None],
            C[:, :, None],
            self.D,
            backend=self.backend,
        )
        gated = y.flatten(2) * functional.silu(gate)
        return self.out_proj(self.norm(gated.to(self.norm.weight.dtype)))

    def _convolve(self, mixed: Tensor) -> Tensor:
        """Convolve causally along the sequence.

        (batch, length, channels) is already a channels-last image of height 1. Convolving it as one
        avoids the two transposing copies of `Conv1d`, and leaves rows contiguous for the scan.
        """
        weight = self.conv1d.weight
        image = functional.pad(mixed, (0, 0, weight.shape[-1] - 1, 0))[:, None].permute(0, 3, 1, 2)
        image = functional.conv2d(image, weight[:, :, None], self.conv1d.bias, groups=weight.shape[0])
        return image.permute(0, 2, 3, 1).squeeze(1)
