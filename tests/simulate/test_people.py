import io

import numpy as np
import pytest
from PIL import Image

from csiray.simulate import activity, movements, walking
from csiray.simulate.camera import Camera
from csiray.simulate.room import Room

RED, BLUE = (255, 0, 0), (0, 0, 255)


def coats(places, colours):
    """For each colour, where in the picture it is."""
    camera = Camera(Room((6, 5, 3), np.random.default_rng(0)))
    picture = np.asarray(Image.open(io.BytesIO(camera.png(np.array(places), [1.7] * len(places), colours))))
    return [np.argwhere((picture == colour).all(axis=2)) for colour in colours]


def test_twice_as_far_from_the_camera_is_half_the_size_and_half_as_far_off_centre():
    near, far = coats([[4.2, 0.8], [4.2, 3.8]], [RED, BLUE])
    assert np.ptp(near[:, 0]) == pytest.approx(2 * np.ptp(far[:, 0]), abs=3)
    assert near[:, 1].mean() - 63.5 == pytest.approx(2 * (far[:, 1].mean() - 63.5), abs=1.5)
    assert far[:, 1].mean() > 70


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_person_hides_the_farther(order):
    near, _ = coats([[3, 1.0], [3, 1.5]][::order], [RED, BLUE][::order])[::order]
    assert len(near) >= len(coats([[3, 1.0]], [RED])[0])


def test_a_lane_is_walked_end_to_end_and_back():
    route = walking.to_and_fro((1, 2), (4, 2))
    np.testing.assert_allclose(route(np.arange(5) / 4), [[1, 2], [2.5, 2], [4, 2], [2.5, 2], [1, 2]])


def test_wander_has_the_size_asked_for():
    wander = walking.Wander(0.3, (5, 20), np.random.default_rng(0))
    assert wander(np.arange(20_000) / 2).std() == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("label", movements.MOVEMENTS)
def test_a_movement_starts_standing_moves_and_stays_above_the_floor(label):
    poses = movements.MOVEMENTS[label](np.linspace(0, 1, 100))
    np.testing.assert_allclose(poses[0], movements.STANDING, atol=1e-9)
    assert abs(poses - movements.STANDING).max() > 0.2
    assert poses[..., 2].min() > 0


def test_a_subject_never_jumps_from_place_to_place():
    subject = activity.draw_subject(63, np.random.default_rng(0))
    steps_m = np.linalg.norm(np.diff(subject.positions(np.arange(-500, 64_000) / 1000), axis=0), axis=2)
    assert 0.002 < steps_m.max() < 0.015


def test_subjects_move_while_labelled_and_only_sway_just_before():
    subject = activity.draw_subject(60, np.random.default_rng(0))
    for trial in subject.trials:
        before = subject.positions(trial.start_s - np.linspace(0, 0.2, 20))
        during = subject.positions(trial.start_s + np.linspace(0, 3, 60))
        assert np.ptp(before, axis=0).max() < 0.06
        assert np.ptp(during, axis=0).max() > 0.3
