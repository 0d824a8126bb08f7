import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csiray.simulate import esp32, nexmon
from csiray.simulate.ofdm import response
from csiray.simulate.propagation import Bodies, Link, Paths, Ray
from csiray.simulate.room import Room

LIGHT_M_S = 299_792_458
BAND = nexmon.RADIO.band
WAVELENGTH_M = LIGHT_M_S / BAND.carrier_hz
TRANSMITTER, RECEIVER = np.array([1.0, 1, 1]), np.array([5.0, 1, 1])
DIRECT = Ray(np.array([TRANSMITTER, RECEIVER]), 1)


def frequencies_hz(band):
    return band.carrier_hz + np.fft.fftfreq(band.fft_size) * band.fft_size * 312_500


def bodies(starts, velocity=(0, 0, 0), cross_section_m2=0.0, shadow_db=0.0):
    return Bodies(
        lambda times_s: np.array(starts) + times_s[:, None, None] * velocity,
        *(np.full(len(starts), value) for value in (cross_section_m2, 0.5, shadow_db)),
    )


def paths(body, times_s=(0.0,), ray=DIRECT, drifts=()):
    return Link([ray], body, BAND.carrier_hz, drifts).paths(np.array(times_s))


@settings(max_examples=25)
@given(st.sampled_from([esp32.RADIO.band, BAND]), st.integers(0, 300), st.integers(1, 12), st.integers(0, 99))
def test_the_response_is_the_sum_over_paths(band, frames, count, seed):
    rng = np.random.default_rng(seed)
    gains = rng.normal(size=(frames, count)) + 1j * rng.normal(size=(frames, count))
    lengths_m = rng.uniform(1, 60, (frames, count))
    travel = np.exp(-2j * np.pi * lengths_m[..., None] * frequencies_hz(band) / LIGHT_M_S)
    expected = (gains[..., None] * travel).sum(axis=1)
    np.testing.assert_allclose(response(Paths(gains, lengths_m), band), expected, atol=2e-4)


def test_the_direct_ray_follows_friis_in_gain_and_phase():
    expected = WAVELENGTH_M / (4 * np.pi * 4) * np.exp(-2j * np.pi * frequencies_hz(BAND) * 4 / LIGHT_M_S)
    np.testing.assert_allclose(response(paths(bodies([[3, 4, 1]])), BAND)[0], expected, rtol=1e-4)


def test_an_echo_follows_the_bistatic_radar_equation():
    gains, lengths_m = paths(bodies([[1, 4, 1]], cross_section_m2=0.7))
    assert lengths_m[0, 1] == pytest.approx(3 + 5)
    assert abs(gains[0, 1]) ** 2 == pytest.approx(WAVELENGTH_M**2 * 0.7 / ((4 * np.pi) ** 3 * 3**2 * 5**2))


def test_a_body_at_the_antenna_echoes_less_than_the_direct_ray():
    gains, _ = paths(bodies([TRANSMITTER], cross_section_m2=1.0))
    assert abs(gains[0, 1]) < abs(gains[0, 0])


@pytest.mark.parametrize("speed_m_s", [-1.5, 0.4])
def test_doppler_is_the_bistatic_closed_form(speed_m_s):
    times_s = np.array([-0.001, 0.001])
    moving = response(paths(bodies([[3, 2.5, 1]], (0, speed_m_s, 0), 1.0), times_s), BAND)
    echo = (moving - response(paths(bodies([[3, 2.5, 1]]), times_s), BAND))[:, 0]
    doppler_hz = np.angle(echo[1] / echo[0]) / (2 * np.pi * 0.002)
    cos_half_bistatic_angle = 1.5 / 2.5
    assert doppler_hz == pytest.approx(-2 * speed_m_s * cos_half_bistatic_angle / WAVELENGTH_M, rel=1e-3)


@pytest.mark.parametrize(
    ("places", "loss_db"),
    [
        ([[3, 1, 1]], 8),
        ([[3, 1.25, 1]], 8 * 0.75**2),
        ([[3, 1, 0.75]], 8 * 0.75**2),
        ([[5.25, 1, 1]], 8 * 0.75**2),
        ([[3, 1.5, 1]], 0),
        ([[6, 1, 1]], 0),
        ([[2, 1, 1], [4, 1, 1]], 16),
    ],
)
def test_shadowing_depends_on_the_distance_from_the_ray(places, loss_db):
    ratio = paths(bodies(places, shadow_db=8.0)).gains[0, 0] / paths(bodies(places)).gains[0, 0]
    assert -20 * np.log10(abs(ratio)) == pytest.approx(loss_db, abs=1e-4)


def test_every_leg_of_a_ray_can_be_shadowed():
    bounced = Ray(np.array([TRANSMITTER, [3, 5, 1], RECEIVER]), 0.5)
    crossing = paths(bodies([[0, 3, 1]], (1, 0, 0), shadow_db=20.0), [0.0, 2, 3, 4], bounced)
    clear = 0.5 * WAVELENGTH_M / (4 * np.pi * 2 * np.sqrt(20))
    np.testing.assert_allclose(crossing.gains[:, 0], clear * np.array([1, 0.1, 1, 0.1]), rtol=1e-5)


def test_half_a_wavelength_of_drift_flips_a_ray():
    drifting = paths(bodies([[3, 4, 1]]), [0.0, 1], drifts=[lambda times_s: times_s * WAVELENGTH_M / 2])
    before, after = response(drifting, BAND)[:, 0]
    assert after / before == pytest.approx(-1, abs=1e-4)


def test_surface_rays_are_as_long_as_the_way_to_the_mirror_image():
    rays = Room((6, 5, 3), np.random.default_rng(0)).rays(TRANSMITTER, np.array([5.0, 2, 1.5]))
    images = [[-5, 2, 1.5], [7, 2, 1.5], [5, -2, 1.5], [5, 8, 1.5], [5, 2, -1.5], [5, 2, 4.5]]
    lengths_m = [np.linalg.norm(np.diff(ray.corners, axis=0), axis=1).sum() for ray in rays[1:7]]
    np.testing.assert_allclose(lengths_m, np.linalg.norm(images - TRANSMITTER, axis=1))
