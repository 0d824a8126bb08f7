"""Inputs that every fast backend must get right, and their errors against the float64 recurrence."""

from functools import partial

import torch

from csiray.kernels import ssd
from csiray.kernels.comparison import RESULTS, example_inputs, results

SMALL = {"batch": 1, "heads": 2, "head_dim": 8, "state": 5}


def errors(backend, inputs, dy=None):
    """The largest error over the largest value, for the output and each gradient."""
    if dy is None:
        dy = torch.randn(inputs[0].shape, generator=torch.Generator().manual_seed(1)).to(inputs[0].dtype)
    found = results(partial(ssd, backend=backend), inputs, dy)
    wanted = results(partial(ssd, backend="reference"), [t.double() for t in inputs], dy)
    assert [(t.dtype, t.shape) for t in found] == [(t.dtype, t.shape) for t in [inputs[0], *inputs]]
    return {
        name: ((a - b).abs().max() / b.abs().max().clamp(min=1e-12)).item()
        for name, a, b in zip(RESULTS, found, wanted, strict=False)
    }


def assert_within(found, tolerance):
    assert all(error < tolerance for error in found.values()), found


def random_errors(backend, **sizes):
    return errors(backend, example_inputs(**sizes))


def decay_errors(backend, regime):
    x, dt, A, B, C, D = example_inputs(length=130, **SMALL)
    draw = torch.rand(dt.shape, generator=torch.Generator().manual_seed(2))
    dt, A = DECAYS[regime](dt, A, draw)
    return errors(backend, [x, dt, A, B, C, D])


DECAYS = {
    "strong": lambda dt, A, draw: (1 + 4 * draw, 4 * A),
    "underflowing": lambda dt, A, draw: (1e3 * (1 + draw), 100 * A),
    "resets among small steps": lambda dt, A, draw: (torch.where(draw < 0.05, 1e4, dt), A),
    "none": lambda dt, A, draw: (dt, 0 * A),
    "steps of zero": lambda dt, A, draw: (dt * (draw < 0.5), A),
}


def strided_errors(backend):
    """Every axis reversed in memory, with gaps of NaN, odd offsets and a broadcast dy."""

    def scatter(tensor):
        holder = torch.full([3 * size + 1 for size in reversed(tensor.shape)], torch.nan)
        view = holder[(slice(1, None, 3),) * tensor.ndim].permute(*reversed(range(tensor.ndim)))
        return view.copy_(tensor)

    inputs = example_inputs(batch=2, length=37, heads=4, head_dim=5, groups=2, state=3)
    return errors(backend, [scatter(t) for t in inputs], dy=torch.tensor(0.5).expand(2, 37, 4, 5))


def no_skip_errors(backend):
    return errors(backend, example_inputs(length=40, **SMALL)[:5])


def empty_batch_results(backend):
    inputs = example_inputs(**{**SMALL, "batch": 0}, length=70)
    return [t.tolist() for t in results(partial(ssd, backend=backend), inputs, inputs[0])]
