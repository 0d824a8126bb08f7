"""Arrays of samples that may be larger than memory."""

import math
import os
import sys
import tempfile
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

LARGEST_IN_MEMORY = 512 << 20


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty array. A large one is a nameless temporary file, of which the system keeps in memory what fits."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        try:
            # Writing to a mapped file with no room behind it would kill the process with SIGBUS.
            os.posix_fallocate(file.fileno(), 0, size) if sys.platform == "linux" else file.truncate(size)
        except OSError as error:
            raise OSError(
                f"{tempfile.gettempdir()}: cannot hold {size / 1e9:.1f} GB of samples ({error.strerror}). "
                "Point TMPDIR at a larger disk."
            ) from error
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows` are numbers, or a mask."""
    rows = np.arange(len(values))[rows]
    # In its default mode, numpy would fill a copy in memory first.
    return values.take(rows, 0, allocate((len(rows), *values.shape[1:]), values.dtype), "clip")


def concatenate(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, out=allocate((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype))
