"""The Triton kernels as the torch operators `csiray::ssd_forward` and `csiray::ssd_backward`.

Nothing here reads a value back or launches anything but the three kernels, so a call can be captured in a
CUDA graph. Tile sizes are fixed: there is no autotuning, and the length is not compiled in.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import triton
from torch import Tensor

from csiray.kernels.triton_backward_chunks import chunks_backward
from csiray.kernels.triton_backward_scan import scan_backward
from csiray.kernels.triton_forward import scan_forward

INTERPRETED = not isinstance(scan_forward, triton.JITFunction)

# Chunks of 64 spill registers on sm_80. Slices of 32 channels turn the paper's
# 64 sequences of one head into 256 programs, enough to fill a large GPU.
CHUNK = 32
SLICE = 32
SMALLEST_TILE = 16

Gradients = tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]


def triton_ssd(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None = None) -> Tensor:
    """Scan with the Triton kernels. Shapes are those of `csiray.kernels.ssd`."""
    trains = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in (x, dt, A, B, C, D))
    return ssd_forward(x, dt, A, B, C, D, trains)[0]


@torch.library.custom_op("csiray::ssd_forward", mutates_args=())
def ssd_forward(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None, keep_states: bool
) -> tuple[Tensor, Tensor]:
    """y, and the state before each chunk if `keep_states`, which the backward pass needs."""
    y, states = _allocate_outputs(x, dt, A, B, C, D, keep_states)
    batch, length, heads, head_dim = x.shape
    with _on_device(x):
        scan_forward[(batch * heads * _blocks(head_dim, SLICE),)](
            *(x, dt, A, B, C, D, y, states if keep_states else None),
            *_strides(x, dt, A, B, C, D),
            length,
            **_constants(x, B),
        )
    return y, states


@torch.library.custom_op("csiray::ssd_backward", mutates_args=())
def ssd_backward(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None, states: Tensor, dy: Tensor
) -> Gradients:
    """The gradients of x, dt, A, B, C and D, each contiguous and in its input's type."""
    dx, ddt, dA, dB, dC, dD = _allocate_gradients(x, dt, A, B, C, D, states, dy)
    batch, length, heads, head_dim = x.shape
    if batch == 0:
        return dx, ddt, dA.zero_(), dB, dC, dD.zero_()
    scans = batch * heads * _blocks(head_dim, SLICE)
    saved = (states, torch.empty_like(states), x.new_empty(scans, 2, dtype=torch.float32))
    *strides, D_stride = _strides(x, dt, A, B, C, D)
    sizes, constants = (dy.stride(), batch, length), _constants(x, B)
    with _on_device(x):
        scan_backward[(scans,)](x, dt, A, B, C, D, dy, *saved, dx, *strides, D_stride, *sizes, **constants)
        chunks_backward[(batch * _blocks(length, CHUNK) * B.shape[2],)](
            x, dt, A, B, C, dy, *saved, ddt, dA, dB, dC, dD, *strides, *sizes, **constants
        )
    return dx, ddt, dA, dB, dC, dD


def _allocate_outputs(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None, keep_states: bool
) -> tuple[Tensor, Tensor]:
    batch, length, heads, head_dim = x.shape
    chunks = _blocks(length, CHUNK) if keep_states else 0
    return x.new_empty(x.shape), x.new_empty(batch, heads, chunks, B.shape[3], head_dim)


def _allocate_gradients(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None, states: Tensor, dy: Tensor
) -> Gradients:
    dx, ddt, dA, dB, dC, dD = (t.new_empty(t.shape) for t in (x, dt, A, B, C, A if D is None else D))
    return dx, ddt, dA, dB, dC, dD


def _save(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.kept_states = inputs
    ctx.save_for_backward(*tensors, output[1])
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)  # a zero gradient for the states would cost a fourth launch


def _differentiate(ctx: Any, dy: Tensor | None, _: Tensor | None) -> tuple[Tensor | None, ...]:
    if not ctx.kept_states:
        raise RuntimeError("csiray::ssd_forward needs keep_states=True to be differentiated.")
    if dy is None:
        return (None,) * 7
    *inputs, D, states = ctx.saved_tensors
    *gradients, dD = ssd_backward(*inputs, D, states, dy)
    return *gradients, None if D is None else dD, None


def _strides(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None) -> tuple:
    """dt's are passed singly: Triton compiles anew when a tuple's members change their alignment."""
    return x.stride(), *dt.stride(), B.stride(), C.stride(), A.stride(0), 0 if D is None else D.stride(0)


def _constants(x: Tensor, B: Tensor) -> dict[str, int]:
    heads, head_dim = x.shape[2:]
    groups, state = B.shape[2:]
    return {
        "HEADS": heads,
        "GROUPS": groups,
        "HEAD_DIM": head_dim,
        "STATE": state,
        "CHUNK": CHUNK,
        "SLICE": SLICE,
        "PADDED_STATE": max(1 << (state - 1).bit_length(), SMALLEST_TILE),
        "num_warps": 4 if state * x.element_size() <= 128 else 8,
        "num_stages": 2,
    }


def _blocks(size: int, block: int) -> int:
    return (size + block - 1) // block


def _on_device(x: Tensor) -> AbstractContextManager:
    """Triton launches on the current device, wherever the tensors are."""
    return torch.cuda.device(x.device) if x.is_cuda else nullcontext()


ssd_forward.register_fake(_allocate_outputs)
ssd_backward.register_fake(_allocate_gradients)
ssd_forward.register_autograd(_differentiate, setup_context=_save)
