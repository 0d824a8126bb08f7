"""A furnished box, and the rays that it carries between two antennas."""

import numpy as np

from csiray.simulate.propagation import Ray

_SURFACE_REFLECTION = (0.35, 0.65)
_FURNITURE_REFLECTION = (0.5, 0.9)
_FURNITURE_PIECES = 16
_FURNITURE_HEIGHT_M = (0.7, 1.6)
# Several bounces make the long delays without which a 20 MHz channel would be flat.
_BOUNCES = (1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4)


class Room:
    """The box from the origin to `size_m`, with furniture along its walls."""

    def __init__(self, size_m: tuple[float, float, float], rng: np.random.Generator) -> None:
        self.size_m = np.array(size_m)
        self._rng = rng
        self._surface_reflections = rng.uniform(*_SURFACE_REFLECTION, (3, 2))
        self.furniture = self.around(_FURNITURE_PIECES, 0.1, _FURNITURE_HEIGHT_M)

    def around(self, count: int, inset_m: float, height_m: tuple[float, float]) -> np.ndarray:
        """Points `(count, 3)` spread roughly evenly round the room, `inset_m` from its walls."""
        width, depth = self.size_m[:2] - 2 * inset_m
        corners_m = np.cumsum([0, width, depth, width, depth])
        along_m = (np.arange(count) + self._rng.uniform(0.25, 0.75, count)) / count * corners_m[-1]
        x = inset_m + np.interp(along_m, corners_m, [0, width, width, 0, 0])
        y = inset_m + np.interp(along_m, corners_m, [0, 0, depth, depth, 0])
        return np.column_stack([x, y, self._rng.uniform(*height_m, count)])

    def rays(self, transmitter: np.ndarray, receiver: np.ndarray) -> list[Ray]:
        """The direct ray, one off each of the six surfaces, and a random draw of those via furniture."""
        rays = [Ray(np.array([transmitter, receiver]), 1)]
        for (axis, side), reflection in np.ndenumerate(self._surface_reflections):
            plane_m = side * self.size_m[axis]
            image = receiver.copy()
            image[axis] = 2 * plane_m - receiver[axis]
            reach = (plane_m - transmitter[axis]) / (image[axis] - transmitter[axis])
            bounce = transmitter + reach * (image - transmitter)
            rays.append(Ray(np.array([transmitter, bounce, receiver]), -reflection))
        for count in _BOUNCES:
            via = self._rng.choice(self.furniture, count, replace=False)
            scatter = self._rng.uniform(*_FURNITURE_REFLECTION) * np.exp(2j * np.pi * self._rng.random())
            rays.append(Ray(np.array([transmitter, *via, receiver]), scatter))
        return rays
