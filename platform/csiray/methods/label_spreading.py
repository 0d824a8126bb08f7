"""Labels for the unlabelled windows that lie close in time to labelled ones."""

from dataclasses import replace

import numpy as np

from csiray.datasets.store import Samples


def spread_labels(labeled: Samples, unlabeled: Samples, reach_ns: int) -> tuple[Samples, np.ndarray]:
    """The unlabelled windows within `reach_ns` of a labelled one, and that one's row for each.

    Both are in order of recording and time. The windows come back with a target only if it is made of numbers,
    interpolated between the labels on either side where both are within twice the reach.
    """
    nearest = np.full(len(unlabeled), -1)
    numeric = labeled.target.dtype.kind == "f"
    target = np.zeros((len(unlabeled), labeled.target.shape[1] if numeric else 0))
    for recording in np.unique(labeled.recording):
        own, rows = np.flatnonzero(labeled.recording == recording), np.flatnonzero(unlabeled.recording == recording)
        label_ns, time_ns = labeled.time_ns[own], unlabeled.time_ns[rows]
        after = np.searchsorted(label_ns, time_ns)
        before, after = (after - 1).clip(min=0), after.clip(max=len(own) - 1)
        since_ns, until_ns = np.abs(time_ns - label_ns[before]), np.abs(label_ns[after] - time_ns)
        closer, distance_ns = np.where(since_ns <= until_ns, before, after), np.minimum(since_ns, until_ns)
        nearest[rows] = np.where((distance_ns > 0) & (distance_ns <= reach_ns), own[closer], -1)
        if numeric:
            between = np.maximum(since_ns, until_ns) <= 2 * reach_ns
            share = np.where(between, since_ns / np.maximum(since_ns + until_ns, 1), closer == after)[:, None]
            target[rows] = (1 - share) * labeled.target[own[before]] + share * labeled.target[own[after]]
    kept = np.flatnonzero(nearest >= 0)
    return replace(unlabeled, target=target).take(kept), nearest[kept]
