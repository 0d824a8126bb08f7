"""A body of six parts, and how each activity moves them.

A movement maps progress `(frames,)`, from 0 to 1, to a pose `(frames, parts, 3)`: metres forward, to the left
and up from the spot where an adult of 1.7 m stands. Every movement starts from `STANDING`.
"""

from collections.abc import Callable

import numpy as np

Movement = Callable[[np.ndarray], np.ndarray]

# The parts: trunk, head, left arm, right arm, left leg, right leg.
CROSS_SECTION_M2 = np.array([0.6, 0.1, 0.12, 0.12, 0.2, 0.2])
SHADOW_RADIUS_M = np.array([0.55, 0.3, 0.3, 0.3, 0.35, 0.35])
SHADOW_DB = np.array([7.0, 2.0, 1.5, 1.5, 2.5, 2.5])
STANDING = np.array([[0, 0, 1.15], [0, 0, 1.6], [0, 0.25, 0.95], [0, -0.25, 0.95], [0, 0.1, 0.4], [0, -0.1, 0.4]])

_SEATED = np.array(
    [
        [-0.3, 0, 0.75],
        [-0.25, 0, 1.2],
        [-0.05, 0.25, 0.6],
        [-0.05, -0.25, 0.6],
        [0.1, 0.1, 0.3],
        [0.1, -0.1, 0.3],
    ]
)
_RIGHT_ARM = 3
_STRIDE = np.array([0, 0, -0.7, 0.7, 1, -1])
_LYING_HEIGHT_M = 0.15


def ease(progress: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 until `start` and 1 after `end`, with no jump in speed."""
    return np.sin(np.pi / 2 * np.clip((progress - start) / (end - start), 0, 1)) ** 2


def turned(pose: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    """`pose` turned to the left about the vertical, by one angle or by `(frames, 1)` of them."""
    floor = (pose[..., 0] + 1j * pose[..., 1]) * np.exp(1j * angle)
    return np.stack([floor.real, floor.imag, pose[..., 2]], axis=-1)


def _standing(progress: np.ndarray) -> np.ndarray:
    return np.tile(STANDING, (len(progress), 1, 1))


def _under_way(progress: np.ndarray) -> np.ndarray:
    return ease(progress, 0, 0.15) - ease(progress, 0.85, 1)


def _circle(progress: np.ndarray, radius_m: float, strides: float, swing_m: float) -> np.ndarray:
    """Once round a circle, which brings the person back to the spot."""
    pose = _standing(progress)
    stride = 2 * np.pi * strides * progress
    pose[..., 0] += np.outer(swing_m * np.sin(stride) * _under_way(progress), _STRIDE)
    pose[..., 2] += (0.15 * swing_m * np.sin(2 * stride) * _under_way(progress))[:, None]
    centre = np.array([0, radius_m, 0])
    angle = 2 * np.pi * (progress + ease(progress, 0, 1)) / 2
    return turned(pose - centre, angle[:, None]) + centre


def walk(progress: np.ndarray) -> np.ndarray:
    return _circle(progress, radius_m=0.4, strides=2.5, swing_m=0.2)


def run(progress: np.ndarray) -> np.ndarray:
    return _circle(progress, radius_m=0.85, strides=4.5, swing_m=0.3)


def sit(progress: np.ndarray) -> np.ndarray:
    return STANDING + ease(progress, 0.1, 0.8)[:, None, None] * (_SEATED - STANDING)


def fall(progress: np.ndarray) -> np.ndarray:
    """Topple forwards about the feet, faster and faster until the floor."""
    tilt = np.pi / 2 * np.clip((progress - 0.15) / 0.35, 0, 1)[:, None] ** 2
    pose = _standing(progress)
    pose[..., 0] = STANDING[:, 2] * np.sin(tilt)
    pose[..., 2] = np.maximum(STANDING[:, 2] * np.cos(tilt), _LYING_HEIGHT_M)
    return pose


def wave(progress: np.ndarray) -> np.ndarray:
    pose, raised = _standing(progress), _under_way(progress)
    pose[:, _RIGHT_ARM, 1] += raised * (0.2 * np.sin(2 * np.pi * 5 * progress) - 0.15)
    pose[:, _RIGHT_ARM, 2] += raised * 0.7
    return pose


def jump(progress: np.ndarray) -> np.ndarray:
    """Three jumps, each from a crouch."""
    pose = _standing(progress)
    pose[..., 2] -= (0.25 * np.sin(2 * np.pi * 3 * progress) * _under_way(progress))[:, None]
    return pose


MOVEMENTS: dict[str, Movement] = {move.__name__: move for move in (walk, run, sit, fall, wave, jump)}
