"""Guessing the offset between the labels' clock and the captures'.

Two moments with the same channel should have the same label. Pairs of similar windows are found once, and the
shift is the one under which their labels disagree least. This assumes no model of how CSI depends on a label.
"""

import numpy as np

from csiray.datasets.labels.timeline import Labels
from csiray.features.windows import NS_PER_S, to_ns

_MOST_WINDOWS = 1500
_FEWEST_WINDOWS = 200
_LABELLED_SHARE = 0.6
_SHORTEST_S = 30
# Neighbours in time are alike under every shift, so they say nothing.
_APART_S = 3.0
_REACH_S = 30.0
_STEP_S = 0.05
_SMALLEST_S = 0.2
# A shift is clear if its disagreement is below this share of that of no shift, any other, and a poor fit.
_CLEAR = 0.6
_POOR_FIT = 0.5
_SAME_DIP_S = 1.5


def suggest_offset(time_ns: np.ndarray, features: np.ndarray, labels: Labels) -> float | None:
    """Seconds to add to `labels.offset_s`, or None unless one shift of up to 30 s clearly fits better.

    `features` (windows, features) describe the ascending instants `time_ns` of one recording.
    """
    if labels.kind == "pictures" or len(time_ns) < _FEWEST_WINDOWS:
        return None
    duration_s = (time_ns[-1] - time_ns[0]) / NS_PER_S
    if duration_s < _SHORTEST_S:
        return None
    pairs_ns = _similar_pairs(time_ns, features)
    steps = int(min(_REACH_S, duration_s / 4) / _STEP_S)
    shifts_s = np.arange(-steps, steps + 1) * _STEP_S
    values = _comparable(labels)
    scores = np.array([_disagreement(values, labels.at(pairs_ns - to_ns(shift))) for shift in shifts_s])
    best = scores.argmin()
    elsewhere = np.abs(shifts_s - shifts_s[best]) > _SAME_DIP_S
    rival = min(scores[steps], scores[elsewhere].min(), _POOR_FIT)
    if abs(shifts_s[best]) < _SMALLEST_S or scores[best] >= _CLEAR * rival:
        return None
    return round(float(shifts_s[best]), 2)


def _similar_pairs(time_ns: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The instants (2, pairs) of windows and their closest matches, for the better matched half of them."""
    every = -(-len(time_ns) // _MOST_WINDOWS)
    time_ns, points = time_ns[::every], features[::every].reshape(-1, features[0].size).astype(np.float32)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-6)
    squares = np.square(points).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    distances[np.abs(time_ns[:, None] - time_ns) < to_ns(_APART_S)] = np.inf
    kept = np.sort(np.argsort(distances.min(axis=1))[: len(points) // 2])
    return time_ns[[kept, distances.argmin(axis=1)[kept]]]


def _comparable(labels: Labels) -> np.ndarray:
    """The labels as (rows, columns), between which a distance means something."""
    if labels.kind == "classes":
        return np.eye(len(labels.names))[labels.numbers(labels.names)]
    return labels.values


def _disagreement(values: np.ndarray, rows: np.ndarray) -> float:
    """How much the labels of pairs differ, where 1 is as much as those of unrelated moments do."""
    first, second = values[rows[:, (rows >= 0).all(axis=0)]]
    # A shift must not win by leaving the hard pairs unlabelled.
    if len(first) < _LABELLED_SHARE * rows.shape[1]:
        return np.inf
    by_chance = np.abs(first - np.roll(second, len(second) // 3, axis=0)).sum()
    return float(np.abs(first - second).sum() / by_chance) if by_chance else np.inf
