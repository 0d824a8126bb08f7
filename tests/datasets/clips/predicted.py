import numpy as np

from csiray.datasets.clips import clips_from_files


def all_clips(inputs, files):
    """Features, present, time and source, with the batches joined."""
    *arrays, names = map(np.concatenate, zip(*clips_from_files(inputs, files), strict=True))
    return *arrays, names.tolist()
