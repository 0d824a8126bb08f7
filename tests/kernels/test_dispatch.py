import subprocess
import sys

import pytest
import torch

from csiray.kernels import dispatch, ssd
from csiray.kernels.comparison import example_inputs


@pytest.fixture
def arguments():
    inputs = example_inputs(batch=2, length=5, heads=4, head_dim=3, groups=2, state=6)
    return dict(zip(["x", "dt", "A", "B", "C", "D"], inputs, strict=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"backend": "cuda"}, "'cuda'; choose one of auto, triton, torch, reference"),
        ({"x": torch.zeros(2, 5, 12)}, r"x must be \(batch, length, heads, head_dim\)"),
        ({"x": torch.zeros(2, 0, 4, 3)}, "Only the batch may be empty"),
        ({"x": torch.zeros(2, 5, 4, 3, dtype=torch.int32)}, "x must be of a floating-point type"),
        ({"dt": torch.zeros(2, 4, 4)}, r"dt must have shape \(2, 5, 4\)"),
        ({"A": torch.zeros(1)}, r"A must have shape \(4,\)"),
        ({"B": torch.zeros(2, 5, 3, 6)}, "3 groups of B and C must divide the 4 heads"),
        ({"B": torch.zeros(1, 5, 2, 6)}, r"B must have shape \(2, 5, 2, 6\)"),
        ({"C": torch.zeros(2, 5, 2, 7)}, r"C must have shape \(2, 5, 2, 6\)"),
        ({"D": torch.zeros(4, 3)}, r"D must have shape \(4,\)"),
        ({"D": torch.zeros(4, device="meta")}, "D is on meta; move it to cpu"),
    ],
)
def test_bad_arguments_are_named(arguments, change, message):
    with pytest.raises(ValueError, match=message):
        ssd(**arguments | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": torch.zeros(2, 5, 4, 3, dtype=torch.float64)}, "not torch.float64"),
        ({"B": torch.zeros(2, 5, 2, 257), "C": torch.zeros(2, 5, 2, 257)}, "up to 256, not 257"),
        ({}, "needs CUDA tensors"),
    ],
)
def test_triton_says_what_it_cannot_take(arguments, change, message):
    pytest.importorskip("triton")
    with pytest.raises(ValueError, match=message):
        ssd(**arguments | change, backend="triton")


def test_missing_triton_is_named(arguments, monkeypatch):
    monkeypatch.setattr(dispatch, "HAS_TRITON", False)
    with pytest.raises(ModuleNotFoundError, match="pip install triton"):
        ssd(**arguments, backend="triton")
    assert torch.equal(ssd(**arguments), ssd(**arguments, backend="torch"))


def test_the_model_runs_on_a_cpu_without_loading_anything_heavy():
    script = (
        "import sys, torch, csiray.models as models; models.WiCSNet(1, 2, width=4)(torch.ones(2, 1, 16, 16));"
        "print([m for m in ('triton', 'torch._dynamo', 'pydantic', 'pyarrow', 'ray') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
