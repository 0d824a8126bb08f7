"""Causal smoothing of a track of answers. It uses only the past, so it works on a live stream."""

from statistics import NormalDist
from typing import Any

import numpy as np

from csiray.datasets.specs import TargetSpec
from csiray.datasets.store import Samples
from csiray.features.windows import NS_PER_S

_LAG_S = 0.5


def agility(target: TargetSpec, training: Samples) -> list[float]:
    """How fast the training labels change: each column's acceleration noise, or changes of class a second."""
    time_s = (training.time_ns - training.time_ns[0]) / NS_PER_S
    gaps_s = np.diff(time_s)
    follows = (np.diff(training.recording) == 0) & (gaps_s > 0)
    if target.kind == "pictures" or not follows.any():
        return []
    if target.kind == "classes":
        return [(1 + (np.diff(training.target) != 0)[follows].sum()) / gaps_s[follows].sum()]
    # Labels have noise of their own, so the second difference spans a while, not one step.
    step_s = np.median(gaps_s[follows])
    lag = max(round(_LAG_S / step_s), 1)
    even = np.abs(time_s[2 * lag :] - time_s[: -2 * lag] - 2 * lag * step_s) < step_s / 2
    even &= training.recording[2 * lag :] == training.recording[: -2 * lag]
    bends = (training.target[2 * lag :] - 2 * training.target[lag:-lag] + training.target[: -2 * lag])[even]
    return (1.5 * np.square(bends).mean(axis=0) / (lag * step_s) ** 3).tolist() if len(bends) else []


class Smoother:
    """A constant-velocity Kalman filter for numbers, whose measurement noise is the calibrated interval of the
    stations present, or a forward filter for classes. Other answers pass through."""

    def __init__(self, target: TargetSpec, agility: list[float]) -> None:
        self._target = target
        self._agility = np.array(agility)
        self._time_s = -np.inf
        self._belief: Any = None

    def update(self, time_s: float, answer: dict[str, Any]) -> dict[str, Any]:
        """The answer with `smoothed` added. A time that does not move forward starts a new track."""
        if not len(self._agility) or answer["prediction"] is None or not {"interval", "probabilities"} & answer.keys():
            return answer | {"smoothed": answer["prediction"] if self._target.kind != "pictures" else None}
        step_s, self._time_s = time_s - self._time_s, time_s
        if step_s <= 0:
            self._belief = None
        follow = self._follow_classes if self._target.kind == "classes" else self._follow_numbers
        return answer | {"smoothed": follow(step_s, answer)}

    def _follow_classes(self, step_s: float, answer: dict[str, Any]) -> str:
        belief = np.array(list(answer["probabilities"].values())) + 1e-3
        if self._belief is not None:
            stays = np.exp(-self._agility[0] * step_s)
            belief *= stays * self._belief + (1 - stays) / len(belief)
        self._belief = belief / belief.sum()
        return self._target.names[belief.argmax()]

    def _follow_numbers(self, step_s: float, answer: dict[str, Any]) -> list[float]:
        measured = np.array(answer["prediction"])
        radius = np.array(answer["interval"]["high"]) - measured
        noise = np.square(radius / NormalDist().inv_cdf((1 + answer["coverage"]) / 2)) + 1e-24
        if self._belief is None:
            state = np.stack([measured, np.zeros_like(measured)], axis=1)
            spread = np.stack([noise, self._agility], axis=1)[:, None] * np.eye(2)
        else:
            move = np.array([[1, step_s], [0, 1]])
            drift = np.array([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]])
            state, spread = (
                self._belief[0] @ move.T,
                move @ self._belief[1] @ move.T + self._agility[:, None, None] * drift,
            )
            gain = spread[:, :, 0] / (spread[:, 0, 0] + noise)[:, None]
            state = state + gain * (measured - state[:, 0])[:, None]
            spread = spread - gain[:, :, None] * spread[:, None, 0]
        self._belief = (state, spread)
        return state[:, 0].tolist()
