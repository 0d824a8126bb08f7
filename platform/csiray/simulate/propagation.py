"""Rays between two antennas: those that the room fixes, and what moving bodies add and take away.

Lengths are in metres, with z up. Points are arrays whose last axis is (x, y, z).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

LIGHT_M_S = 299_792_458.0
# The radar equation diverges at the antenna; a body this close is no longer a point.
_NEAR_FIELD_M = 0.5


class Ray(NamedTuple):
    """A fixed path: its corners `(points, 3)` from transmitter to receiver, and what the bounces leave."""

    corners: np.ndarray
    reflection: complex


class Paths(NamedTuple):
    """Complex voltage gains and lengths, both `(frames, paths)`. The gains leave out the phase of travel."""

    gains: np.ndarray
    lengths_m: np.ndarray


@dataclass(frozen=True)
class Bodies:
    """Moving parts. `positions` maps times `(frames,)` to `(frames, parts, 3)`; the rest are `(parts,)`.

    A part takes `shadow_db` from a ray through its centre, and nothing from one `shadow_radius_m` away.
    """

    positions: Callable[[np.ndarray], np.ndarray]
    cross_section_m2: np.ndarray
    shadow_radius_m: np.ndarray
    shadow_db: np.ndarray


class Link:
    """The paths from one transmitter to one receiver, which are the two ends of every ray.

    `drifts`, if given, has a function for each ray, from times to the metres by which the ray has grown.
    """

    def __init__(
        self,
        rays: Sequence[Ray],
        bodies: Bodies,
        carrier_hz: float,
        drifts: Sequence[Callable[[np.ndarray], np.ndarray]] = (),
    ) -> None:
        self._drifts = drifts
        self._bodies = bodies
        self._wavelength_m = LIGHT_M_S / carrier_hz
        self._ends = rays[0].corners[[0, -1]]
        self._legs = np.array([leg for ray in rays for leg in pairwise(ray.corners)], np.float32)
        self._ray_of_leg = np.repeat(np.arange(len(rays)), [len(ray.corners) - 1 for ray in rays])
        self._lengths_m = np.array([_norm(np.diff(ray.corners, axis=0)).sum() for ray in rays])
        free_space = self._wavelength_m / (4 * np.pi * self._lengths_m)
        self._gains = np.array([ray.reflection for ray in rays]) * free_space

    def paths(self, times_s: np.ndarray) -> Paths:
        """The fixed rays as shadowed at each instant, followed by one echo per body part."""
        bodies = self._bodies
        positions = bodies.positions(times_s)
        loss_db = _shadow_db(
            np.ascontiguousarray(positions.transpose(1, 2, 0), np.float32),
            bodies.shadow_radius_m.astype(np.float32),
            bodies.shadow_db.astype(np.float32),
            self._legs,
            self._ray_of_leg,
        )
        fixed = self._gains * np.exp(loss_db.T * np.float32(-np.log(10) / 20))
        lengths_m = np.tile(self._lengths_m, (len(times_s), 1))
        for ray, drift in enumerate(self._drifts):
            lengths_m[:, ray] += drift(times_s)

        out_m, back_m = (_norm(positions - end) for end in self._ends)
        spreading_m2 = np.maximum(out_m, _NEAR_FIELD_M) * np.maximum(back_m, _NEAR_FIELD_M)
        echoes = self._wavelength_m * np.sqrt(bodies.cross_section_m2 / (4 * np.pi) ** 3) / spreading_m2
        return Paths(np.hstack([fixed, echoes]), np.hstack([lengths_m, out_m + back_m]))


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


@njit(cache=True, error_model="numpy")
def _shadow_db(
    positions: np.ndarray,
    radii_m: np.ndarray,
    depths_db: np.ndarray,
    legs: np.ndarray,
    ray_of_leg: np.ndarray,
) -> np.ndarray:
    """Loss `(rays, frames)` from positions `(parts, 3, frames)`: depth * (1 - (distance / radius)^2)^2."""
    zero, one = np.float32(0), np.float32(1)
    loss_db = np.zeros((ray_of_leg[-1] + 1, positions.shape[2]), np.float32)
    for leg in range(len(legs)):
        x0, y0, z0 = legs[leg, 0, 0], legs[leg, 0, 1], legs[leg, 0, 2]
        dx, dy, dz = legs[leg, 1, 0] - x0, legs[leg, 1, 1] - y0, legs[leg, 1, 2] - z0
        per_length2 = one / (dx * dx + dy * dy + dz * dz)
        total = loss_db[ray_of_leg[leg]]
        for part in range(len(positions)):
            xs, ys, zs = positions[part, 0], positions[part, 1], positions[part, 2]
            per_radius2, depth_db = one / (radii_m[part] * radii_m[part]), depths_db[part]
            for frame in range(len(total)):
                x, y, z = xs[frame] - x0, ys[frame] - y0, zs[frame] - z0
                along = min(max((x * dx + y * dy + z * dz) * per_length2, zero), one)
                x, y, z = x - along * dx, y - along * dy, z - along * dz
                cover = max(one - (x * x + y * y + z * z) * per_radius2, zero)
                total[frame] += depth_db * cover * cover
    return loss_db
