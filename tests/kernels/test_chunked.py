import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tests.kernels import ssd_cases as cases

from csiray.kernels import ssd
from csiray.kernels.comparison import example_inputs


@given(
    batch=st.integers(1, 3),
    length=st.sampled_from([1, 2, 63, 64, 65, 128, 129]) | st.integers(1, 200),
    groups=st.integers(1, 3),
    group_size=st.integers(1, 3),
    head_dim=st.integers(1, 9),
    state=st.integers(1, 9),
    seed=st.integers(0, 999),
)
def test_matches_the_recurrence_in_float64(groups, group_size, **sizes):
    inputs = example_inputs(heads=groups * group_size, groups=groups, **sizes)
    cases.assert_within(cases.errors("torch", [t.double() for t in inputs]), 1e-10)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float16, 1e-3), (torch.bfloat16, 8e-3)])
def test_rounds_only_its_results(dtype, tolerance):
    cases.assert_within(cases.random_errors("torch", batch=1, length=200, dtype=dtype), tolerance)


@pytest.mark.parametrize("regime", cases.DECAYS)
def test_extreme_decays(regime):
    cases.assert_within(cases.decay_errors("torch", regime), 1e-5)


def test_strided_inputs():
    cases.assert_within(cases.strided_errors("torch"), 1e-5)


def test_without_a_skip_connection():
    cases.assert_within(cases.no_skip_errors("torch"), 1e-5)


def test_an_empty_batch():
    assert cases.empty_batch_results("torch") == [[], [], [], [0, 0], [], [], [0, 0]]


def test_autocast_does_not_lower_its_precision():
    inputs = example_inputs(length=100, **cases.SMALL)
    with torch.autocast("cpu", torch.bfloat16):
        y = ssd(*inputs)
    assert torch.equal(y, ssd(*inputs))
