"""The SSD scan as batched matrix products over chunks (Dao and Gu, 2024, arXiv 2405.21060).

Within a chunk the scan is causal attention with a decay mask; between chunks only the state is handed on.
Only plain operators are used, so autograd, `torch.compile` and ONNX export need nothing special.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

MAX_CHUNK = 64

# A decay below exp(-50) is taken as zero. That is far under fp32's resolution, and keeps products out of
# the denormal range, where processors are many times slower.
NEGLIGIBLE_LOG_DECAY = -50.0


def chunked_ssd(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None = None) -> Tensor:
    """Scan in fp32, or in float64 if `x` is. Shapes are those of `csiray.kernels.ssd`."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    with torch.autocast(x.device.type, enabled=False):
        wide_x = x.to(dtype)
        y = _scan(wide_x, dt.to(dtype), A.to(dtype), B.to(dtype), C.to(dtype))
        if D is not None:
            y = y + D.to(dtype)[:, None] * wide_x
    return y.to(x.dtype)


def _scan(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor) -> Tensor:
    length, groups = x.shape[1], B.shape[2]
    chunks = math.ceil(length / MAX_CHUNK)
    # Equal chunks pad least: 200 steps are 4 x 50 rather than 4 x 64. Padding has dt = 0, so it is inert.
    chunk = math.ceil(length / chunks)

    def split(sequence: Tensor) -> Tensor:
        """(batch, length, heads, width) to (chunks, batch, groups, heads in a group, chunk, width)."""
        if chunks * chunk > length:
            sequence = functional.pad(sequence, (0, 0, 0, 0, 0, chunks * chunk - length))
        blocks = sequence.unflatten(2, (groups, -1)).unflatten(1, (chunks, chunk))
        return blocks.permute(1, 0, 3, 4, 2, 5).contiguous()

    log_decay = split((dt * A)[..., None])
    x, dt, B, C = split(x), split(dt[..., None]), split(B), split(C)

    # Each span is summed on its own. Differences of one running sum would cancel after a large step.
    causal = torch.ones(chunk, chunk, dtype=x.dtype, device=x.device).tril()
    spans = (log_decay * causal.tril(-1)).cumsum(-2)
    weights = _decay(spans) * (causal * dt.mT)  # [i, j]: the share of step j's input in the state at step i
    y = ((C @ B.mT) * weights) @ x

    if chunks > 1:
        from_start = _decay(log_decay.cumsum(-2))
        written = (B * weights[..., -1, :, None]).mT @ x
        states = [torch.zeros_like(written[0])]
        for kept, added in zip(from_start[..., -1:, :].unbind()[:-1], written.unbind()[:-1], strict=True):
            states.append(kept * states[-1] + added)
        y = y + (C * from_start) @ torch.stack(states)
    return y.permute(1, 0, 4, 2, 3, 5).flatten(3, 4).flatten(1, 2)[:, :length]


def _decay(log_decay: Tensor) -> Tensor:
    return log_decay.clamp(min=NEGLIGIBLE_LOG_DECAY).exp() * (log_decay > NEGLIGIBLE_LOG_DECAY)
