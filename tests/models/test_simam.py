import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from csiray.models.simam import SimAM


@given(times=st.integers(2, 9), subcarriers=st.integers(1, 9), scale=st.sampled_from([1e-3, 1.0, 1e3]))
def test_is_the_sigmoid_of_the_inverse_minimal_energy(times, subcarriers, scale):
    x = scale * np.random.default_rng(times).normal(1, 1, (2, 3, times, subcarriers))
    mean, variance = x.mean((2, 3), keepdims=True), x.var((2, 3), ddof=1, keepdims=True)
    energy = 4 * (variance + 1e-4) / ((x - mean) ** 2 + 2 * variance + 2e-4)
    np.testing.assert_allclose(SimAM()(torch.from_numpy(x)), x * expit(1 / energy), rtol=1e-10)


def test_a_single_position_is_not_divided_by_zero():
    assert SimAM()(torch.full((1, 1, 1, 1), 2.0)).item() == pytest.approx(2 * expit(0.5))
