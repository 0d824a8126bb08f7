"""Decide whether `backend="auto"` may use the Triton kernels on a device.

Some Triton releases silently miscompile kernels of this kind, which no test on another machine can rule out.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor

import torch

from csiray.kernels.chunked import chunked_ssd
from csiray.kernels.comparison import TOLERANCES, example_inputs, relative_error, relative_errors
from csiray.kernels.triton_op import CHUNK, triton_ssd

_verdicts: dict[tuple, bool] = {}


@torch.compiler.assume_constant_result
def triton_is_sound(
    device: torch.device, dtype: torch.dtype, heads: int, head_dim: int, groups: int, state: int
) -> bool:
    """Whether the kernels for these sizes agree with the PyTorch path. Checked once; warns if not."""
    key = (device, dtype, heads, head_dim, groups, state)
    if key not in _verdicts:
        if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
            return False  # the check reads values back, which a CUDA graph cannot capture
        # A fresh thread is free of the caller's inference mode, autocast, checkpointing hooks and tracing.
        with ThreadPoolExecutor(1) as thread:
            fault = thread.submit(_find_fault, *key).result()
        if fault:
            warnings.warn(
                f"The Triton SSD kernels {fault} ({device}, {dtype}). The slower PyTorch path is used. "
                "Install triton 3.7.1 or later, or pass backend='torch' to silence this.",
                RuntimeWarning,
                stacklevel=2,
            )
        _verdicts[key] = fault is None
    return _verdicts[key]


def _find_fault(
    device: torch.device, dtype: torch.dtype, heads: int, head_dim: int, groups: int, state: int
) -> str | None:
    sizes = {"heads": heads, "head_dim": head_dim, "groups": groups, "state": state}
    inputs = example_inputs(batch=2, length=2 * CHUNK + 7, **sizes, dtype=dtype, device=device, seed=0)
    try:
        errors = relative_errors(triton_ssd, chunked_ssd, inputs)
        # Without gradients no states are kept, which is another compiled kernel.
        errors["y in inference"] = relative_error(triton_ssd(*inputs), chunked_ssd(*(t.double() for t in inputs)))
    except Exception as error:  # compilers and drivers share no narrower base class
        return f"failed to run: {type(error).__name__}: {error}"
    wrong = [f"{name} by {error:.1e}" for name, error in errors.items() if error > TOLERANCES[dtype]]
    return f"differ from PyTorch: {', '.join(wrong)}" if wrong else None
