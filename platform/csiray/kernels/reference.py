"""The SSD scan as its definition: one step at a time. Slow, and what the other backends are held to."""

import torch
from torch import Tensor


def reference_ssd(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None = None) -> Tensor:
    """Run the recurrence in fp32, or in float64 if `x` is. Shapes are those of `csiray.kernels.ssd`."""
    batch, length, heads, head_dim = x.shape
    result_dtype = x.dtype
    dtype = torch.promote_types(x.dtype, torch.float32)
    x, dt, A = x.to(dtype), dt.to(dtype), A.to(dtype)
    B, C = (t.to(dtype).repeat_interleave(heads // t.shape[2], dim=2) for t in (B, C))

    state = x.new_zeros(batch, heads, head_dim, B.shape[-1])
    outputs = []
    for t in range(length):
        step = dt[:, t, :, None, None]
        written = x[:, t, :, :, None] * B[:, t, :, None, :]
        state = torch.exp(step * A[:, None, None]) * state + step * written
        outputs.append((state * C[:, t, :, None, :]).sum(-1))
    y = torch.stack(outputs, dim=1)
    if D is not None:
        y = y + D.to(dtype)[:, None] * x
    return y.to(result_dtype)
