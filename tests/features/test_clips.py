import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from csiray.config.clips import ClipConfig
from csiray.features.clips import (
    clip_shape,
    compression_steps,
    fit_length,
    majority_classes,
    make_clip,
    resample,
    sliding_starts,
)


def slow_dwt(series):
    """Convolve the periodically continued series with db4's low-pass filter, and keep every second value."""
    taps = pywt.Wavelet("db4").dec_lo
    outputs = range((len(series) + 7) // 2)
    return np.array([sum(tap * series[(2 * at + 1 - k) % len(series)] for k, tap in enumerate(taps)) for at in outputs])


@given(st.integers(9, 70), st.integers(1, 3), st.integers(1, 3), st.integers(0, 2))
def test_a_clip_is_the_slow_compression_of_each_subcarrier(length, decimate, average, levels):
    frames = np.random.default_rng(length).normal(size=(length, 2, 3)).astype(np.float32)
    config = ClipConfig(length=length, decimate=decimate, average=average, dwt_levels=levels)
    clip = make_clip(frames, config)
    assert (clip.shape, clip.dtype) == (clip_shape(2, 3, config), np.float32)
    for antenna, subcarrier in np.ndindex(2, 3):
        series = frames[::decimate, antenna, subcarrier]
        series = np.array([series[at : at + average].mean() for at in range(0, len(series) - average + 1, average)])
        for _ in range(levels):
            series = slow_dwt(series)
        np.testing.assert_allclose(clip[antenna, :, subcarrier], series, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({"average": 2}, (3, 197, 60)),
        ({"average": 2, "channels": "one"}, (1, 197, 180)),
        ({"average": 2, "dwt_levels": 1}, (3, 387, 60)),
        ({"average": 6, "dwt_levels": 0, "channels": "copies"}, (3, 256, 180)),
    ],
)
def test_the_input_layouts_of_table_4(settings, shape):
    assert clip_shape(3, 60, ClipConfig(length=1536, **settings)) == shape


def test_the_steps_have_the_lengths_of_section_3_2():
    steps = compression_steps(np.zeros(1800), ClipConfig(length=1536, average=2))
    assert {name: len(step) for name, step in steps.items()} == {
        "raw": 1536,
        "averaged": 768,
        "dwt1": 387,
        "dwt2": 197,
    }


def test_antennas_lie_side_by_side():
    frames = np.arange(12.0).reshape(2, 2, 3)
    clip = make_clip(frames, ClipConfig(length=2, dwt_levels=0, channels="copies"))
    assert clip.tolist() == [[[0, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11]]] * 3


@pytest.mark.parametrize(("keep", "kept"), [("start", [0, 1, 2]), ("middle", [2, 3, 4]), ("end", [4, 5, 6])])
def test_long_trials_are_cut_and_short_ones_hold_their_last_frame(keep, kept):
    config = ClipConfig(length=3, keep=keep)
    assert fit_length(np.arange(7), config).tolist() == kept
    assert fit_length(np.arange(2), config).tolist() == [0, 1, 1]


@given(st.lists(st.integers(-20, 220), max_size=60))
def test_resampling_averages_each_step_and_interpolates_the_empty_ones(times):
    time_ns, edges_ns = np.array(sorted(times), np.int64), np.arange(0, 201, 10)
    frames = np.random.default_rng(0).normal(size=(len(times), 1, 1)).astype(np.float32)
    regular, share = resample(time_ns, frames, edges_ns)
    means = {step: frames[time_ns // 10 == step].mean() for step in range(20) if step in time_ns // 10}
    expected = np.interp(range(20), list(means), list(means.values())) if means else np.zeros(20)
    np.testing.assert_allclose(regular.ravel(), expected, atol=1e-5)
    holes = "".join("x" if step in means else "." for step in range(20)).split("x")
    assert share == pytest.approx(1 - sum(len(hole) for hole in holes if len(hole) > 2) / 20)


@given(st.lists(st.integers(-1, 1), max_size=40), st.integers(1, 10), st.integers(1, 5))
def test_a_class_needs_more_than_the_majority(classes, length, stride):
    config = ClipConfig(length=length, stride=stride)
    expected = [
        next((one for one in (0, 1) if 10 * classes[start : start + length].count(one) > 6 * length), -1)
        for start in range(0, len(classes) - length + 1, stride)
    ]
    starts = sliding_starts(len(classes), config)
    assert majority_classes(np.array(classes, int), starts, config).tolist() == expected
