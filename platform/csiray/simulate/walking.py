"""People who walk the same route again and again, never quite alike.

Every movement is a closed function of time, so radios and cameras can sample it at any instants.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from csiray.simulate.propagation import Bodies

# Maps laps completed `(frames,)` to floor positions `(frames, 2)`.
Route = Callable[[np.ndarray], np.ndarray]

_WANDER_TERMS = 4
_TURN_SHARPNESS = 0.99
_CHEST_SHARE_OF_HEIGHT = 0.65
ADULT_M = 1.7


class Wander:
    """A smooth random signal of time, with RMS `size` and periods within `period_s`."""

    def __init__(self, size: float, period_s: tuple[float, float], rng: np.random.Generator) -> None:
        self._amplitude = size * np.sqrt(2 / _WANDER_TERMS)
        self._rates = 2 * np.pi / rng.uniform(*period_s, (_WANDER_TERMS, 1))
        self._phases = rng.uniform(0, 2 * np.pi, (_WANDER_TERMS, 1))

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        return self._amplitude * np.sin(self._rates * times_s + self._phases).sum(axis=0)


def to_and_fro(start: Sequence[float], end: Sequence[float]) -> Route:
    """There and back at a steady speed, slowing only to turn."""

    def route(laps: np.ndarray) -> np.ndarray:
        swing = np.arcsin(_TURN_SHARPNESS * np.cos(2 * np.pi * laps)) / np.arcsin(_TURN_SHARPNESS)
        return start + np.outer((1 - swing) / 2, np.subtract(end, start))

    return route


def oval(centre: Sequence[float], radii_m: Sequence[float]) -> Route:
    def route(laps: np.ndarray) -> np.ndarray:
        return centre + np.column_stack([np.cos(2 * np.pi * laps), np.sin(2 * np.pi * laps)]) * radii_m

    return route


@dataclass(frozen=True)
class Walker:
    """Someone on `route` who has done `laps(t)` laps at time t, and is `stray(t)` off it in y."""

    route: Route
    laps: Callable[[np.ndarray], np.ndarray]
    stray: Wander
    height_m: float

    def chest(self, times_s: np.ndarray) -> np.ndarray:
        """Positions `(frames, 3)`."""
        x, y = self.route(self.laps(times_s)).T
        z = np.full_like(x, _CHEST_SHARE_OF_HEIGHT * self.height_m)
        return np.column_stack([x, y + self.stray(times_s), z])


def pace(lap_s: float, first_lap: float, *wanders: Wander) -> Callable[[np.ndarray], np.ndarray]:
    """Laps over time: steady, but for `wanders`, which say how many seconds ahead the walker is."""
    return lambda times_s: first_lap + sum((wander(times_s) for wander in wanders), times_s) / lap_s


def bodies(walkers: Sequence[Walker]) -> Bodies:
    """One part a walker. The shadow is wider than the body, by about the first Fresnel zone."""
    size = np.array([walker.height_m for walker in walkers]) / ADULT_M
    return Bodies(
        positions=lambda times_s: np.stack([walker.chest(times_s) for walker in walkers], axis=1),
        cross_section_m2=0.8 * size**2,
        shadow_radius_m=0.6 * size,
        shadow_db=9 * size,
    )
