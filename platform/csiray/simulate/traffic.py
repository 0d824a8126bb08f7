"""When frames are sent, and which of them arrive."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

_FRAMES_PER_BLOCK = 1024


@dataclass(frozen=True)
class Traffic:
    """Frames at a mean `rate_hz`, with gaps whose standard deviation is `jitter` times their mean.

    A share `loss` is lost one by one. Each link also falls silent, on average every `outage_every_s`.
    Sending runs `margin_s` past both ends of the recording, so that windows at its ends are full.
    """

    rate_hz: float
    jitter: float
    loss: float
    margin_s: float
    outage_every_s: float
    outage_s: tuple[float, float]

    def sent(self, seconds: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Blocks of rising send times. The blocks of all senders cover the same stretches of time.

        `rng` is left as it is, so every receiver that passes it overhears the same frames.
        """
        rng = deepcopy(rng)
        shape = self.jitter**-2
        until_s, end_s = -self.margin_s, seconds + self.margin_s
        pending = np.array([until_s + rng.random() / self.rate_hz])
        while until_s < end_s:
            until_s = min(until_s + _FRAMES_PER_BLOCK / self.rate_hz, end_s)
            while pending[-1] < until_s:
                gaps_s = rng.gamma(shape, 1 / (shape * self.rate_hz), _FRAMES_PER_BLOCK)
                pending = np.append(pending, pending[-1] + np.cumsum(gaps_s))
            block, pending = np.split(pending, [np.searchsorted(pending, until_s)])
            yield block

    def outages(self, seconds: float, rng: np.random.Generator) -> np.ndarray:
        """One link's silences as `(outages, 2)` starts and ends. They spare the margins."""
        starts_s = rng.uniform(0, seconds, rng.poisson(seconds / self.outage_every_s))
        ends_s = np.minimum(starts_s + rng.uniform(*self.outage_s, len(starts_s)), seconds)
        return np.column_stack([starts_s, ends_s])

    def heard(self, times_s: np.ndarray, outages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A mask of the frames that arrive."""
        silent = ((outages[:, :1] <= times_s) & (times_s < outages[:, 1:])).any(axis=0)
        return (rng.random(len(times_s)) >= self.loss) & ~silent
