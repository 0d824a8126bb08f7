"""Power normalisation, which removes the receiver's gain from each frame."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def normalized_amplitude(csi: np.ndarray) -> np.ndarray:
    """Equation 3 of the CroSSL paper: each frame's amplitudes over their root mean square.

    complex64 (frames, antennas, subcarriers) to float32 (frames, antennas * subcarriers). Antennas are
    normalised together, which keeps their relative strength. A frame of zeros stays zero.
    """
    frames, width = len(csi), csi.shape[1] * csi.shape[2]
    parts = csi.view(np.float32).reshape(frames, 2 * width)
    amplitude = np.empty((frames, width), np.float32)
    for frame in range(frames):
        row, out = parts[frame], amplitude[frame]
        total = np.float32(0)
        for k in range(width):
            out[k] = row[2 * k] * row[2 * k] + row[2 * k + 1] * row[2 * k + 1]
            total += out[k]
        scale = np.float32(width) / total if total > 0 else np.float32(0)
        for k in range(width):
            out[k] = np.sqrt(out[k] * scale)
    return amplitude
