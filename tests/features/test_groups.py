import numpy as np
import pytest

from csiray.captures import Layout
from csiray.config.clips import ClipConfig
from csiray.config.data import WindowConfig
from csiray.features.clips import make_clip
from csiray.features.groups import WindowFeatures
from csiray.features.phase import _fill
from csiray.features.windows import _slide

SUBCARRIERS = np.array([k for k in range(-26, 27) if k])
WINDOW = WindowConfig(width_s=1, features=("rssi", "delay", "phase", "deviation"))


def channel(antennas, frames=40):
    random = np.random.default_rng(antennas)
    paths = np.exp(-2j * np.pi * np.array([0.3, 1.4, 3.0])[:, None] * SUBCARRIERS / 64)
    gains = np.array([2, 0.5, 0.3]) * np.exp(1j * random.uniform(0, 6, (antennas, 3)))
    return (gains * random.uniform(0.8, 1.2, (frames, antennas, 3))) @ paths


def one_window(csi, rssi=-50.0):
    maker = WindowFeatures(Layout(tuple(SUBCARRIERS), tuple((rx, 0) for rx in range(csi.shape[1]))), WINDOW)
    values = maker.per_frame(csi.astype(np.complex64), np.full(len(csi), rssi, np.float32))
    out = np.empty((2, maker.count), np.float32)
    assert maker.windows(np.arange(len(csi)), values, np.array([0, 10**10]), out).tolist() == [True, False]
    assert not out[1].any()
    return {group: out[0, columns] for group, columns in maker.columns.items()}


def test_groups_equal_their_definitions():
    csi = channel(3)
    groups = one_window(csi)
    csi /= np.sqrt((np.abs(csi) ** 2).mean(axis=(1, 2), keepdims=True))
    assert list(groups) == ["amplitude", "deviation", "phase", "delay", "rssi"]
    np.testing.assert_allclose(groups["amplitude"], np.abs(csi).mean(0).ravel(), atol=1e-5)
    np.testing.assert_allclose(groups["deviation"], np.log(np.abs(csi).std(0) + 0.01).ravel(), atol=1e-3)
    products = (csi * np.roll(csi, -1, axis=1).conj()).mean(0).ravel()
    np.testing.assert_allclose(groups["phase"][::2] + 1j * groups["phase"][1::2], products, atol=1e-5)
    assert groups["rssi"] == pytest.approx(-0.5)
    assert one_window(csi, np.nan)["rssi"] == 0


@pytest.mark.parametrize("antennas", [1, 2, 3])
def test_no_group_sees_the_radios_gain_phase_or_timing(antennas):
    csi, random = channel(antennas), np.random.default_rng(0)
    gain, phase, slope = (random.uniform(*span, (len(csi), 1, 1)) for span in [(1, 50), (0, 6), (-0.4, 0.4)])
    impaired = one_window(csi * gain * np.exp(1j * (phase + slope * SUBCARRIERS)))
    for group, values in one_window(csi).items():
        np.testing.assert_allclose(impaired[group], values, atol=2e-3, err_msg=group)


@pytest.mark.parametrize("antennas", [1, 3])
@pytest.mark.parametrize("subcarriers", [SUBCARRIERS, np.r_[-28:-1:2, -1, 1:28:2, 28], np.r_[-122:-2, 3:123]])
def test_phase_and_delay_equal_a_slow_reference(antennas, subcarriers):
    random = np.random.default_rng(0)
    csi = (3 + random.normal(size=(9, antennas, len(subcarriers), 2))) @ [1, 1j]
    csi *= np.exp(1j * random.uniform(-0.5, 0.5, (9, 1, 1)) * subcarriers)
    maker = WindowFeatures(Layout(tuple(subcarriers), tuple((rx, 0) for rx in range(antennas))), WINDOW)
    values = maker.per_frame(csi.astype(np.complex64), np.zeros(9, np.float32))

    csi /= np.sqrt((np.abs(csi) ** 2).mean(axis=(1, 2), keepdims=True))
    offsets = subcarriers - subcarriers[0]
    steps = (csi[..., 1:] * csi[..., :-1].conj())[..., np.diff(offsets) == offsets[1]]
    level = csi * np.exp(-1j * np.angle(steps.sum(axis=(1, 2), keepdims=True)) * offsets / offsets[1])
    position = (offsets + 1) / (offsets[-1] + 2)
    transform = np.exp(2j * np.pi * position[:, None] * np.arange(-6, 10)) / len(offsets)
    delay = np.abs((level * np.sin(np.pi * position) ** 2) @ transform)
    np.testing.assert_allclose(values[:, maker.columns["delay"]], delay.reshape(9, -1), atol=1e-5)
    phase = csi * np.roll(csi, -1, axis=1).conj()
    if antennas == 1:
        phase = level * np.exp(-1j * np.angle(level.sum(axis=2, keepdims=True)))
    np.testing.assert_allclose(values[:, maker.columns["phase"]], phase.reshape(9, -1).view(float), atol=1e-4)


def test_no_number_of_frames_or_stations_compiles_anything_new():
    maker = WindowFeatures(Layout(tuple(SUBCARRIERS), ((0, 0),)), WINDOW)
    for frames, stations in [(1, 1), (1, 3), (5, 1), (5, 3)]:
        values = maker.per_frame(channel(1, frames).astype(np.complex64), np.zeros(frames, np.float32))
        out = np.empty((frames, stations, maker.count), np.float32)
        maker.windows(np.arange(frames), values, np.arange(frames), out[:, 0])
    assert len(_fill.signatures) == len(_slide.signatures) == 1


def test_an_echo_shows_at_its_delay():
    echo = 1 + 0.2 * np.exp(-2j * np.pi * 5 * SUBCARRIERS / 54)
    profile = one_window(echo[None, None])["delay"]
    assert profile.argmax() == 6
    assert 9 + profile[9:].argmax() == 6 + 5


def test_motion_channels_show_a_fast_movement_and_not_the_room():
    random = np.random.default_rng(0)
    frames = 1 + 0.002 * random.normal(size=(800, 1, 20))
    frames[400:480] += 0.1 * np.sin(np.arange(80)[:, None, None] * 1.1 + random.uniform(0, 6, 20))
    config = ClipConfig(length=800, average=2, features=("change", "motion"))
    clip = make_clip(frames, config)
    assert clip.shape == (11, 105, 5)
    assert 400 <= clip[2].mean(axis=1).argmax() * 800 / 105 <= 480
    assert clip[2].max() > 5
    np.testing.assert_allclose(make_clip(30 * frames, config), clip, atol=1e-2)
    assert np.abs(make_clip(frames + np.linspace(0, 3, 20), config)[0].mean(axis=0)).max() < 1e-5
