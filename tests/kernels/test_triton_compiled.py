"""The kernels compile for real GPUs. The operator is called as usual, but a launch only compiles."""

import re
import subprocess
import tempfile
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from csiray.kernels.comparison import example_inputs

ARCHITECTURES = [80, 90]
PORTABLE_SHARED_BYTES = 99 * 1024  # the least that a GPU of either generation allows a block


class RecordOperators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if not operator.is_view:
            self.names.append(operator.name())
        return operator(*args, **kwargs or {})


def describe(kernel):
    import triton

    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    return SimpleNamespace(
        hash=kernel.hash,
        target=re.search(r"\.target sm_(\d+)", kernel.asm["ptx"])[1],
        spilled_bytes=int(re.search(r"STACK:(\d+)", usage)[1]),
        shared_bytes=kernel.metadata.shared,
        tensor_cores="mma" in kernel.asm["ptx"],
        atomics=bool(re.search(r"\b(atom|red)\.", kernel.asm["ptx"])),
    )


def launches(architecture, *, skip=True, trains=True, **sizes):
    """The kernels that a forward and a backward pass launch, and the torch operators that they call."""
    import triton
    from triton.backends.compiler import GPUTarget

    from csiray.kernels.triton_op import triton_ssd

    driver = SimpleNamespace(
        get_current_device=lambda: architecture,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    run, kernels = triton.JITFunction.run, []

    def compile_only(kernel, *args, warmup, **kwargs):
        kernels.append(describe(run(kernel, *args, warmup=True, **kwargs)))

    inputs = [t.requires_grad_(trains) for t in example_inputs(**sizes)[: 6 if skip else 5]]
    dy = torch.ones(inputs[0].shape, dtype=inputs[0].dtype)
    with mock.patch.object(triton.JITFunction, "run", compile_only), RecordOperators() as operators:
        y = triton_ssd(*inputs)
        if trains:
            torch.autograd.grad(y, inputs, dy)
    return kernels, operators.names


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_three_launches_without_spills_at_the_papers_shapes(compiling, architecture):
    hashes = set()
    for length in (128, 200, 512):
        kernels, operators = compiling(launches, architecture, batch=64, length=length, dtype=torch.bfloat16)
        assert operators == ["csiray::ssd_forward", "csiray::ssd_backward"]
        assert [(k.target, k.spilled_bytes) for k in kernels] == [(str(architecture), 0)] * 3
        assert all(k.tensor_cores and not k.atomics for k in kernels)
        hashes |= {k.hash for k in kernels}
    assert len(hashes) == 3, "a new length must not compile anything again"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_inference_is_one_launch_without_spills(compiling, architecture):
    kernels, _ = compiling(launches, architecture, trains=False, batch=64, length=200, dtype=torch.bfloat16)
    assert [k.spilled_bytes for k in kernels] == [0]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    "sizes",
    [
        {"batch": 2, "length": 200, "dtype": torch.float32},
        {"batch": 1, "length": 1, "heads": 6, "groups": 2, "head_dim": 5, "state": 3, "dtype": torch.float16},
        {"batch": 1, "length": 70, "head_dim": 1, "state": 256, "skip": False, "dtype": torch.bfloat16},
    ],
    ids=["fp32", "odd fp16", "largest state"],
)
def test_other_types_and_sizes_fit_in_shared_memory(compiling, architecture, sizes):
    kernels, _ = compiling(launches, architecture, **sizes)
    assert [k.shared_bytes <= PORTABLE_SHARED_BYTES for k in kernels] == [True] * 3
