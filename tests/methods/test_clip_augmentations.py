import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from csiray.config.params import ClipParams
from csiray.methods.clip_augmentations import augment_clips, random_erasing, random_gain, time_warp


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@pytest.mark.parametrize("augment", [random_erasing, random_gain, time_warp])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_depends_only_on_its_generator_and_leaves_its_input_alone(augment, dtype):
    clips = torch.randn(1, 2, 40, 9, generator=seeded()).repeat(16, 1, 1, 1).to(dtype)
    original, global_state = clips.clone(), torch.get_rng_state()
    result = augment(clips, seeded(1))
    assert (result.shape, result.dtype) == (clips.shape, dtype)
    assert torch.equal(result, augment(clips, seeded(1)))
    assert not torch.equal(result, augment(clips, seeded(2)))
    assert len(result.float().unique(dim=0)) > 4, "samples must have their own draws"
    assert torch.equal(clips, original)
    assert torch.equal(torch.get_rng_state(), global_state)


@given(times=st.integers(1, 60), subcarriers=st.integers(1, 60), seed=st.integers(0, 99))
def test_erasing_zeroes_one_rectangle_in_all_channels(times, subcarriers, seed):
    for erased in random_erasing(torch.ones(4, 2, times, subcarriers), seeded(seed), probability=1) == 0:
        rows, columns = erased[0].nonzero().T
        rectangle = torch.zeros_like(erased)
        rectangle[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] = True
        assert torch.equal(erased, rectangle)


@pytest.mark.parametrize("shape", [(60, 60), (253, 30), (20, 180)])
def test_erasing_follows_its_probability_and_area_whatever_the_shape(shape):
    erased = random_erasing(torch.ones(1000, 1, *shape), seeded(), probability=0.7, area=(0.1, 0.3)) == 0
    shares = erased.float().mean((1, 2, 3))
    assert (shares > 0).float().mean() == pytest.approx(0.7, abs=0.05)
    assert shares[shares > 0].quantile(torch.tensor([0, 0.5, 1])) == pytest.approx([0.1, 0.2, 0.3], abs=0.015)
    assert erased[..., 0, :].any()
    assert erased[..., -1, :].any()


def test_warping_resamples_every_channel_along_one_straight_time_axis():
    clips = torch.randn(300, 2, 101, 3, generator=seeded())
    clips[:, 0, :, 0] = torch.arange(101)  # so the result shows where each step came from
    warped = time_warp(clips, seeded(), shift=0.1, stretch=0.25).numpy()
    sources = warped[:, 0, :, 0]
    shifts, speeds = sources[:, 50] - 50, (sources[:, 60] - sources[:, 40]) / 20
    assert set(shifts) == set(range(-10, 11))
    assert (speeds.min(), speeds.max()) == pytest.approx((0.8, 1.25), abs=0.01)
    for clip, result, shift, speed in zip(clips, warped, shifts, speeds, strict=True):
        wanted = np.interp((np.arange(101) - 50) * speed + 50 + shift, np.arange(101), clip[1, :, 2])
        np.testing.assert_allclose(result[1, :, 2], wanted, atol=1e-3)


@pytest.mark.parametrize("times", [1, 2, 31])
def test_no_warp_is_the_identity(times):
    clips = torch.randn(3, 2, times, 4, generator=seeded())
    assert torch.equal(time_warp(clips, seeded(), shift=0, stretch=0), clips)


def test_gain_is_one_factor_a_clip_as_often_up_as_down():
    gains = random_gain(torch.full((1000, 2, 3, 4), 2.0), seeded(), spread=1.0).flatten(1) / 2
    assert torch.equal(gains.amin(1), gains.amax(1))
    assert gains.quantile(torch.tensor([0, 0.5, 1])) == pytest.approx([0.5, 1, 2], rel=0.05)


@pytest.mark.parametrize("name", ["mirror", "invert"])
def test_a_share_of_the_clips_is_mirrored_or_has_its_change_negated(name):
    clip = torch.randn(2, 3, 4, 5, generator=seeded())
    changed = clip.flip(3) if name == "mirror" else clip * torch.tensor([1, -1, 1])[:, None, None]
    params = ClipParams(shift=0, stretch=0, gain=0, **{name: 0.3})
    results = augment_clips(clip.expand(2000, -1, -1, -1, -1), params, slice(1, 2), seeded())
    is_same, is_changed = ((results == each).flatten(1).all(dim=1) for each in (clip, changed))
    assert (is_same ^ is_changed).all()
    assert is_changed.float().mean() == pytest.approx(0.3, abs=0.03)
