"""The public operator: check the arguments, then choose a backend."""

from typing import Literal, get_args

from torch import Tensor

from csiray.kernels.chunked import chunked_ssd
from csiray.kernels.reference import reference_ssd

Backend = Literal["auto", "triton", "torch", "reference"]


def ssd(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor | None = None, backend: Backend = "auto"
) -> Tensor:
    """Mamba-2's selective scan."""
    if backend not in get_args(Backend):
        raise ValueError(f"Unknown SSD backend {backend!r}; choose one of {', '.join(get_args(Backend))}.")
    if backend == "reference":
        return reference_ssd(x, dt, A, B, C, D)
    return chunked_ssd(x, dt, A, B, C, D)
