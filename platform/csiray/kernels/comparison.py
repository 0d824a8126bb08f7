"""Compare two implementations of the scan, in the output and in every gradient."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Scan = Callable[..., Tensor]

RESULTS = ("y", "dx", "ddt", "dA", "dB", "dC", "dD")

# Of the largest error over the largest value. The half types get about ten roundings' worth.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}


def example_inputs(
    *,
    batch: int,
    length: int,
    heads: int = 1,
    head_dim: int = 128,
    groups: int = 1,
    state: int = 64,
    dtype: torch.dtype = torch.float32,
    device: torch.device | str = "cpu",
    seed: int = 0,
) -> list[Tensor]:
    """Random x, dt, A, B, C and D as a Mamba-2 layer gives them: x, B and C are slices of one projection."""
    generator = torch.Generator().manual_seed(seed)

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device="cpu").uniform_(low, high, generator=generator).float().to(device)

    widths = [heads * head_dim, groups * state, groups * state]
    x, B, C = uniform(-1, 1, batch, length, sum(widths)).to(dtype).split(widths, dim=-1)
    dt = 10 ** uniform(-3, -1, batch, length, heads)
    B, C = B.unflatten(-1, (groups, state)), C.unflatten(-1, (groups, state))
    return [x.unflatten(-1, (heads, head_dim)), dt, uniform(-4, -1, heads), B, C, uniform(0.5, 1.5, heads)]


def results(scan: Scan, inputs: Sequence[Tensor], dy: Tensor) -> list[Tensor]:
    """The output, then the gradient of each input."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    y = scan(*leaves)
    return [y.detach(), *torch.autograd.grad(y, leaves, dy.to(y.dtype))]


def relative_errors(
    scan: Scan, oracle: Scan, inputs: Sequence[Tensor], oracle_dtype: torch.dtype = torch.float64
) -> dict[str, float]:
    """The `relative_error` of each result."""
    wide = [tensor.to(oracle_dtype) for tensor in inputs]
    # With dy near y, the terms of dA and dD mostly agree in sign. With a random dy those sums can come out
    # near zero by chance, and a relative error would then measure the chance.
    y = oracle(*wide)
    spread = torch.rand(y.shape, generator=torch.Generator().manual_seed(0), device="cpu").to(y)
    dy = (y / y.abs().max().clamp(min=1e-30) * (0.5 + spread)).to(inputs[0].dtype)
    errors = {}
    for name, found, wanted in zip(RESULTS, results(scan, inputs, dy), results(oracle, wide, dy), strict=False):
        errors[name] = relative_error(found, wanted)
    return errors


def relative_error(found: Tensor, wanted: Tensor) -> float:
    """The largest error over the largest wanted value. A NaN counts as infinite."""
    error = (found - wanted).abs().max() / wanted.abs().max().clamp(min=1e-15)
    return error.nan_to_num(nan=torch.inf, posinf=torch.inf).item()
