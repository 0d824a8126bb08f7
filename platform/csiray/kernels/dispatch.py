"""The public operator: check the arguments, then choose a backend."""

import operator
import warnings
from importlib.util import find_spec
from typing import Literal, get_args

import torch
from torch import Tensor

from csiray.kernels.chunked import chunked_ssd
from csiray.kernels.reference import reference_ssd

Backend = Literal["auto", "triton", "torch", "reference"]

BACKENDS = get_args(Backend)
HAS_TRITON = find_spec("triton") is not None
TRITON_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
TRITON_MAX_STATE = 256  # a program holds all of the state's modes at once


def ssd(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None = None, backend: Backend = "auto"
) -> Tensor:
    """Mamba-2's selective scan, from a zero state, differentiable in every argument.

        h[t] = exp(dt[t] * A) * h[t-1] + dt[t] * outer(x[t], B[t])        y[t] = h[t] @ C[t] + D * x[t]

    Args:
        x: (batch, length, heads, head_dim). Any strides will do, here and below.
        dt: (batch, length, heads), positive.
        A: (heads,), negative.
        B: (batch, length, groups, state). Consecutive heads share a group.
        C: As B.
        D: (heads,), or None for no skip connection.
        backend: `auto` takes `triton` on CUDA once it has passed a check on that device, and otherwise
            `torch`, the chunked PyTorch path. `reference` is the recurrence itself.

    Returns:
        y, with the shape and type of x. Sums and decays are at least fp32, also under autocast.
    """
    if backend not in BACKENDS:
        raise ValueError(f"Unknown SSD backend {backend!r}; choose one of {', '.join(BACKENDS)}.")
    _check_arguments(x, dt, A, B, C, D)
    if backend == "reference":
        return reference_ssd(x, dt, A, B, C, D)
    if backend == "triton":
        _require_triton(x, B)
    elif backend == "torch" or not (x.is_cuda and _triton_suits(x, B)):
        return chunked_ssd(x, dt, A, B, C, D)

    from csiray.kernels.triton_op import triton_ssd

    return triton_ssd(x, dt, A, B, C, D)


def _check_arguments(x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None) -> None:
    """The kernels trust these shapes, and would read out of bounds without them."""
    if x.ndim != 4 or B.ndim != 4:
        raise ValueError(
            "x must be (batch, length, heads, head_dim) and B (batch, length, groups, state), "
            f"not {tuple(x.shape)} and {tuple(B.shape)}."
        )
    batch, length, heads, head_dim = x.shape
    groups, state = B.shape[2:]
    if length == 0 or heads == 0 or head_dim == 0 or groups == 0 or state == 0:
        raise ValueError(f"Only the batch may be empty, but x is {tuple(x.shape)} and B {tuple(B.shape)}.")
    if heads % groups:
        raise ValueError(f"The {groups} groups of B and C must divide the {heads} heads of x.")
    for name, tensor, shape in (
        ("x", x, x.shape),
        ("dt", dt, (batch, length, heads)),
        ("A", A, (heads,)),
        ("B", B, (batch, length, groups, state)),
        ("C", C, (batch, length, groups, state)),
        ("D", A if D is None else D, (heads,)),
    ):
        if tensor.shape != shape:
            raise ValueError(f"{name} must have shape {shape} to go with x and B, not {tuple(tensor.shape)}.")
        if not tensor.is_floating_point():
            raise ValueError(f"{name} must be of a floating-point type, not {tensor.dtype}.")
        if tensor.device != x.device:
            raise ValueError(f"{name} is on {tensor.device}; move it to {x.device}, where x is.")


def _triton_suits(x: Tensor, B: Tensor) -> bool:
    # An exported graph must run where our operator is not registered.
    if torch.compiler.is_exporting() or torch.jit.is_tracing():
        return False
    if x.dtype not in TRITON_DTYPES or B.shape[3] > TRITON_MAX_STATE:
        return False
    if not HAS_TRITON:
        if not torch.compiler.is_compiling():
            warnings.warn("The SSD scan takes its slower PyTorch path; `pip install triton`.", stacklevel=3)
        return False

    from csiray.kernels.self_check import triton_is_sound

    # `index` makes torch.compile specialise on these sizes, as the kernels do.
    sizes = [operator.index(size) for size in (*x.shape[2:], *B.shape[2:])]
    return triton_is_sound(x.device, x.dtype, *sizes)


def _require_triton(x: Tensor, B: Tensor) -> None:
    if not HAS_TRITON:
        raise ModuleNotFoundError("backend='triton' needs Triton: `pip install triton`.", name="triton")
    if x.dtype not in TRITON_DTYPES:
        raise ValueError(f"backend='triton' takes fp32, fp16 or bf16, not {x.dtype}; use backend='torch'.")
    if B.shape[3] > TRITON_MAX_STATE:
        limit = f"a state of up to {TRITON_MAX_STATE}, not {B.shape[3]}"
        raise ValueError(f"backend='triton' takes {limit}; use backend='torch'.")

    from csiray.kernels.triton_op import INTERPRETED

    if not x.is_cuda and not INTERPRETED:
        raise ValueError(
            f"backend='triton' needs CUDA tensors, but x is on {x.device}. Use backend='torch', "
            "or start Python with TRITON_INTERPRET=1 to debug the kernels on a CPU."
        )
    if INTERPRETED and x.dtype == torch.bfloat16:
        raise ValueError("Triton's interpreter gives wrong values in bf16; use fp16 or fp32 with it.")
