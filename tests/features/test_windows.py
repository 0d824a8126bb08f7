from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csiray.features.power import normalized_amplitude
from csiray.features.windows import grid_ns, reach_ns, window_means


def test_power_normalisation_is_equation_3():
    random = np.random.default_rng(0)
    csi = (random.normal(size=(20, 2, 52)) + 1j * random.normal(size=(20, 2, 52))) * random.uniform(1, 900, (20, 1, 1))
    amplitude = np.abs(csi).reshape(20, -1)
    expected = amplitude / np.sqrt((amplitude**2).mean(axis=1, keepdims=True))
    np.testing.assert_allclose(normalized_amplitude(csi.astype(np.complex64)), expected, rtol=1e-5)
    assert not normalized_amplitude(np.zeros((1, 1, 4), np.complex64)).any()


@given(
    st.lists(st.integers(0, 300), max_size=80),
    st.lists(st.integers(-20, 320), max_size=40),
    st.tuples(st.integers(0, 60), st.integers(0, 60)),
)
def test_windows_equal_a_mean_taken_window_by_window(times, instants, reach):
    time_ns, at_ns = np.sort(times).astype(np.int64), np.sort(instants).astype(np.int64)
    values = np.random.default_rng(len(times)).uniform(-8, 8, (len(times), 5)).astype(np.float32)
    means, present = window_means(time_ns, values, at_ns, reach)
    for window, at in enumerate(at_ns):
        inside = values[(time_ns >= at - reach[0]) & (time_ns <= at + reach[1])]
        assert present[window] == (len(inside) > 0)
        np.testing.assert_allclose(means[window], inside.mean(0, np.float64) if len(inside) else 0, atol=1e-6)
        alone, _ = window_means(time_ns, values, at_ns[window : window + 1], reach)
        assert np.array_equal(alone[0], means[window])


@given(st.sampled_from(["5", "30", "160", "29.97", "0.3"]), st.integers(-(10**10), 2 * 10**18), st.integers(0, 10**10))
def test_the_grid_is_exact_wherever_it_starts(rate, start_ns, length_ns):
    period = 10**9 / Fraction(rate)
    steps = range(int(start_ns / period) - 2, int((start_ns + length_ns) / period) + 3)
    expected = [step * period // 1 for step in steps if start_ns <= step * period // 1 < start_ns + length_ns]
    assert grid_ns(float(rate), start_ns, start_ns + length_ns).tolist() == expected


@pytest.mark.parametrize(("align", "expected"), [("center", (10**9, 10**9)), ("causal", (2 * 10**9, 0))])
def test_reach(align, expected):
    assert reach_ns(2.0, align) == expected
