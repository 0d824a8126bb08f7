"""The Triton kernels, run by Triton's interpreter, against the float64 recurrence."""

import random
import warnings
from functools import partial
from unittest import mock

import pytest
import torch
from tests.kernels import ssd_cases as cases
from torch.utils.checkpoint import checkpoint

from csiray.kernels import ssd
from csiray.kernels.comparison import example_inputs, results
from csiray.models import WiCSNet

triton_scan = partial(ssd, backend="triton")


@pytest.mark.parametrize("length", [1, 2, 31, 32, 33, 63, 64, 65, 200, 513])
def test_awkward_lengths(interpreted, length):
    found = interpreted(cases.random_errors, "triton", batch=1, length=length, head_dim=8, state=5)
    assert len(found) == 7
    cases.assert_within(found, 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_random_sizes(interpreted, seed):
    draw = partial(random.Random(seed).randint, 1)
    groups = draw(2)
    sizes = {"batch": draw(2), "length": draw(70), "head_dim": draw(70), "state": draw(70)}
    found = interpreted(cases.random_errors, "triton", heads=groups * draw(3), groups=groups, seed=seed, **sizes)
    cases.assert_within(found, 1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 2e-3)])
def test_the_papers_shape(interpreted, dtype, tolerance):
    cases.assert_within(interpreted(cases.random_errors, "triton", batch=1, length=200, dtype=dtype), tolerance)


@pytest.mark.parametrize("regime", cases.DECAYS)
def test_extreme_decays(interpreted, regime):
    cases.assert_within(interpreted(cases.decay_errors, "triton", regime), 1e-5)


def test_strided_inputs(interpreted):
    cases.assert_within(interpreted(cases.strided_errors, "triton"), 1e-5)


def test_without_a_skip_connection(interpreted):
    cases.assert_within(interpreted(cases.no_skip_errors, "triton"), 1e-5)


def test_an_empty_batch(interpreted):
    assert interpreted(cases.empty_batch_results, "triton") == [[], [], [], [0, 0], [], [], [0, 0]]


def test_bf16_is_refused_by_the_interpreter(interpreted):
    with pytest.raises(ValueError, match="wrong values in bf16"):
        interpreted(cases.random_errors, "triton", batch=1, length=4, dtype=torch.bfloat16)


def far_apart_errors(path, axis):
    """x's last index on one axis lies past 2**31 elements of a sparse file; every stride fits int32."""
    inputs = example_inputs(batch=3, length=3, heads=3, head_dim=3, state=4, dtype=torch.float16)
    strides = [27, 9, 3, 1]
    strides[axis] = 2**30 + 64
    holder = torch.from_file(str(path), shared=True, size=2**31 + 256, dtype=torch.float16)
    path.unlink()
    inputs[0] = holder.as_strided((3, 3, 3, 3), strides).copy_(inputs[0])
    return cases.errors("triton", inputs)


@pytest.mark.parametrize("axis", range(4))
def test_offsets_beyond_int32(interpreted, tmp_path, axis):
    cases.assert_within(interpreted(far_apart_errors, tmp_path / "sparse", axis), 2e-3)


def check_operator():
    from csiray.kernels.triton_op import ssd_forward

    inputs = [t.requires_grad_() for t in example_inputs(batch=2, length=3, head_dim=4, state=4)]
    return set(torch.library.opcheck(ssd_forward, (*inputs, True)).values())


def test_is_a_well_formed_torch_operator(interpreted):
    assert interpreted(check_operator) == {"SUCCESS"}


def compiled_equals_eager():
    inputs = example_inputs(length=35, **cases.SMALL)
    compiled = torch.compile(triton_scan, backend="aot_eager", fullgraph=True)
    return list(map(torch.equal, results(compiled, inputs, inputs[0]), results(triton_scan, inputs, inputs[0])))


def test_compiles_as_one_graph(interpreted):
    assert interpreted(compiled_equals_eager) == [True] * 7


def inference_equals_training():
    inputs = example_inputs(length=35, **cases.SMALL)
    with torch.inference_mode():
        y = triton_scan(*inputs)
    return torch.equal(y, results(triton_scan, inputs, inputs[0])[0])


def test_inference_gives_the_same_output(interpreted):
    assert interpreted(inference_equals_training)


def mixer_gradients(backend):
    torch.manual_seed(0)
    block = WiCSNet(1, 2, width=8, backend=backend).cs_ssd
    features = torch.randn(1, 32, 9, 4)
    with torch.autocast("cpu", torch.float16):
        output = block(features)
    output.square().sum().backward()
    return torch.cat([p.grad.flatten() for p in block.mixer.parameters()]).tolist()


def test_trains_the_block_under_autocast(interpreted):
    found, wanted = (torch.tensor(interpreted(mixer_gradients, backend)) for backend in ("triton", "reference"))
    assert (found - wanted).norm() < 5e-3 * wanted.norm()


def self_check_outcome(fault):
    """Two verdicts, how often the kernels ran, and the warnings."""
    from csiray.kernels import self_check
    from csiray.kernels.triton_op import triton_ssd

    def scan(x, dt, A, B, C, D):
        if fault == "crash":
            raise RuntimeError("no compiler")
        if not B.requires_grad:
            return triton_ssd(x, dt, A, B, C, D) * (1.01 if fault == "inference" else 1)
        if fault in ("gradient", "nan"):
            B.register_hook(lambda gradient: gradient * {"gradient": 1.01, "nan": torch.nan}[fault])
        return triton_ssd(x, dt, A, B, C, D)

    def ask():
        return self_check.triton_is_sound(torch.device("cpu"), torch.float32, 1, 4, 1, 4)

    with (
        mock.patch.object(self_check, "triton_ssd", side_effect=scan) as spy,
        mock.patch.dict(self_check._verdicts, clear=True),
        warnings.catch_warnings(record=True) as caught,
        torch.inference_mode(),
        torch.autocast("cpu", torch.bfloat16),
    ):
        warnings.simplefilter("always", RuntimeWarning)
        return (
            [ask(), ask()],
            spy.call_count,
            [str(w.message) for w in caught if w.category is RuntimeWarning],
        )


def test_the_self_check_passes_sound_kernels_once(interpreted):
    assert interpreted(self_check_outcome, "none") == ([True, True], 2, [])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("gradient", "dB by 1.0e-02"),
        ("nan", "dB by inf"),
        ("inference", "y in inference by 1.0e-02"),
        ("crash", "no compiler"),
    ],
)
def test_the_self_check_rejects_faulty_kernels_once(interpreted, fault, message):
    verdicts, calls, (warning,) = interpreted(self_check_outcome, fault)
    assert (verdicts, calls) == ([False, False], 1 if fault == "crash" else 2)
    assert message in warning


def first_use_verdicts(setting):
    """Make `auto`'s decision for the first time inside a compiled or a checkpointed function."""
    from csiray.kernels import dispatch, self_check

    def scan(x, dt, A, B, C, D):
        return ssd(x, dt, A, B, C, D, backend="triton" if dispatch._triton_suits(x, B) else "torch")

    wrapped = {
        "compiled": torch.compile(scan, backend="aot_eager", fullgraph=True, dynamic=True),
        "checkpointed": partial(checkpoint, scan, use_reentrant=False),
    }[setting]
    inputs = example_inputs(batch=2, length=5, head_dim=4, state=3)
    with mock.patch.dict(self_check._verdicts, clear=True):
        same = map(torch.equal, results(wrapped, inputs, inputs[0]), results(triton_scan, inputs, inputs[0]))
        return list(self_check._verdicts.values()), all(same)


@pytest.mark.parametrize("setting", ["compiled", "checkpointed"])
def test_the_self_check_can_run_inside_other_machinery(interpreted, setting):
    assert interpreted(first_use_verdicts, setting) == ([True], True)
