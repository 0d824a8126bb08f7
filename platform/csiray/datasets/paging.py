"""Arrays of samples that may be larger than memory."""

import ctypes
import math
import mmap
import os
import sys
import tempfile
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

LARGEST_IN_MEMORY = 512 << 20

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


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


def prefetch(values: np.ndarray, rows: np.ndarray) -> None:
    """Ask the disk for scattered rows at once. Touched in turn, each would wait, and bring its neighbours along."""
    if values.nbytes > LARGEST_IN_MEMORY:
        size = values.strides[0]
        for start in (values.ctypes.data + size * rows).tolist():
            _madvise(start - start % mmap.PAGESIZE, size + start % mmap.PAGESIZE, mmap.MADV_WILLNEED)


def take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows` are numbers, or a mask."""
    rows = np.arange(len(values))[rows]
    # In its default mode, numpy would fill a copy in memory first.
    return values.take(rows, 0, allocate((len(rows), *values.shape[1:]), values.dtype), "clip")


def concatenate(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, out=allocate((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype))
