"""Confidence intervals for the difference between two methods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from csiray.evaluation.scores import Scores

_DRAWS = 1000
_LEVEL = 0.95


@dataclass(frozen=True)
class Difference:
    """One error minus another, and its 95% interval. The interval is NaN when there is a single block."""

    mean: float
    low: float
    high: float


def resample_errors(kind: str, by_fold: Sequence[Sequence[Scores]]) -> np.ndarray:
    """A method's mean error by seed: (1 + draws, seeds), first as measured, then with blocks drawn anew.

    Overlapping windows are far from independent, so whole blocks of them are resampled. Every method gets the
    same draws, which pairs them.
    """
    folds = []
    for fold, seeds in enumerate(by_fold):
        blocks = seeds[0].samples.shape[1]
        draws = np.random.default_rng(fold).multinomial(blocks, np.full(blocks, 1 / blocks), _DRAWS)
        weights = np.vstack([np.ones(blocks), draws]).T
        folds.append(np.stack([scores.mean_error(kind, weights) for scores in seeds], axis=1))
    return np.mean(folds, axis=0)


def paired_difference(first: np.ndarray, second: np.ndarray, blocks: int) -> Difference:
    """From two results of `resample_errors`, over `blocks` blocks in all.

    The variance is that between blocks plus that between seeds. There are few of either, so the interval is
    Student's, with Welch's degrees of freedom.
    """
    measured, resampled = (first - second)[0], (first - second)[1:].mean(axis=1)
    mean = float(measured.mean())
    if blocks < 2:
        return Difference(mean, np.nan, np.nan)
    parts = [(np.nanvar(resampled) * blocks / (blocks - 1), blocks - 1)]
    if len(measured) > 1:
        parts.append((measured.var(ddof=1) / len(measured), len(measured) - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return Difference(mean, mean, mean)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    reach = float(stdtrit(freedom, (1 + _LEVEL) / 2) * np.sqrt(variance))
    return Difference(mean, mean - reach, mean + reach)
