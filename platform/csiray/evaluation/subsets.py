"""Which subsets of the stations are scored."""

import math
from itertools import combinations

import numpy as np


def station_subsets(stations: int, most_per_count: int) -> np.ndarray:
    """bool (subsets, stations): every non-empty subset, by size.

    A size with more than `most_per_count` subsets gets a sample that uses the stations evenly, the same for
    every model.
    """
    random = np.random.default_rng(0)
    chosen: list[tuple[int, ...]] = []
    for count in range(1, stations + 1):
        if math.comb(stations, count) <= most_per_count:
            chosen += combinations(range(stations), count)
            continue
        sample: set[tuple[int, ...]] = set()
        uses = np.zeros(stations)
        while len(sample) < most_per_count:
            least_used = np.argsort(uses + random.random(stations))[:count]
            uses[least_used] += 1
            sample.add(tuple(sorted(least_used.tolist())))
        chosen += sorted(sample)
    subsets = np.zeros((len(chosen), stations), bool)
    for row, members in enumerate(chosen):
        subsets[row, members] = True
    return subsets


def example_subsets(stations: int) -> np.ndarray:
    """The first station, the first half and all of them: the subsets whose predictions a run keeps."""
    counts = sorted({1, max(stations // 2, min(stations, 2)), stations})
    return np.arange(stations) < np.array(counts)[:, None]
