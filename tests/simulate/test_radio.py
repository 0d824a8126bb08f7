from dataclasses import replace

import numpy as np
import pytest

from csiray.simulate import esp32, nexmon
from csiray.simulate.propagation import Paths
from csiray.simulate.traffic import Traffic

TRAFFIC = Traffic(rate_hz=100, jitter=0.2, loss=0.1, margin_s=0.5, outage_every_s=20, outage_s=(1, 2))


def measure(radio, gains):
    """The RSSI, occupied subcarriers and their indices for one path with a gain per frame."""
    paths = Paths(gains[:, None], np.zeros((len(gains), 1)))
    rssi_dbm, iq = radio.measure(paths, np.random.default_rng(0))
    assert not iq[:, ~radio.band.occupied].any()
    return rssi_dbm, (iq @ [1, 1j])[:, radio.band.occupied], radio.band.subcarriers[radio.band.occupied]


def test_gain_control_holds_the_level_in_steps_while_rssi_follows_the_power():
    radio = nexmon.RADIO
    path_db = np.linspace(-60, -40, 500)
    rssi_dbm, csi, _ = measure(radio, 10 ** (path_db / 20))
    level_db = 10 * np.log10((abs(csi) ** 2).mean(axis=1) / radio.level**2)
    np.testing.assert_allclose(rssi_dbm, radio.transmit_dbm + path_db, atol=2)
    assert abs(level_db).max() < 2.5
    steps = (level_db - path_db) / 2
    np.testing.assert_allclose(steps, np.rint(steps), atol=0.1)


def test_each_frame_has_its_own_carrier_phase_and_a_delay_within_half_a_sample():
    _, csi, k = measure(replace(nexmon.RADIO, distortion_db=-80), np.full(1000, 0.1))
    upper = csi[:, k > 0]
    delays = -np.angle((upper[:, 1:] * upper[:, :-1].conj()).sum(axis=1)) * 256 / (2 * np.pi)
    np.testing.assert_allclose(np.quantile(delays, [0, 0.25, 0.5, 0.75, 1]), np.linspace(-0.5, 0.5, 5), atol=0.05)
    assert abs(np.exp(1j * np.angle(upper[:, 0])).mean()) < 0.1


@pytest.mark.parametrize(("path_db", "snr_db"), [(-20, 26), (-67, 23)])
def test_noise_is_distortion_plus_the_floor(path_db, snr_db):
    _, csi, _ = measure(nexmon.RADIO, np.full(300, 10 ** (path_db / 20)))
    amplitude = abs(csi) / abs(csi).mean(axis=1, keepdims=True)
    # Half of the noise power is in phase with the signal.
    assert -10 * np.log10(2 * amplitude.var()) == pytest.approx(snr_db, abs=0.2)


def test_values_saturate_and_do_not_wrap():
    _, csi, _ = measure(replace(esp32.RADIO, level=400), np.full(100, 0.01))
    assert (csi.real.min(), csi.real.max()) == (-128, 127)
    assert abs(csi).min() >= 127


def test_frames_are_sent_at_the_rate_with_the_jitter_through_both_margins():
    times_s = np.concatenate(list(TRAFFIC.sent(200, np.random.default_rng(0))))
    gaps_s = np.diff(times_s)
    assert gaps_s.min() > 0
    assert gaps_s.mean() == pytest.approx(0.01, rel=0.01)
    assert gaps_s.std() == pytest.approx(0.002, rel=0.03)
    np.testing.assert_allclose(times_s[[0, -1]], [-0.5, 200.5], atol=0.02)


def test_outages_silence_a_link_and_loss_thins_the_rest():
    times_s = np.arange(30_000) / 1000
    heard = TRAFFIC.heard(times_s, np.array([[20.0, 22], [5, 6]]), np.random.default_rng(0))
    silent = np.isin(times_s // 1, [5, 20, 21])
    assert not heard[silent].any()
    assert heard[~silent].mean() == pytest.approx(0.9, abs=0.01)


def test_outages_come_as_often_as_asked_and_spare_the_margins():
    rng = np.random.default_rng(0)
    starts_s, ends_s = np.concatenate([TRAFFIC.outages(10, rng) for _ in range(2000)]).T
    assert len(starts_s) == pytest.approx(1000, rel=0.1)
    assert starts_s.min() >= 0
    assert ends_s.max() == 10
    np.testing.assert_allclose(np.quantile((ends_s - starts_s)[ends_s < 10], [0, 1]), [1, 2], atol=0.02)
