"""What a frame's phases say about the channel, once the radios' own offsets are taken out.

Each function takes complex64 (frames, antennas, subcarriers), divides each frame by its root mean square, and
fills a float32 row of `out` a frame. A frame's row never depends on the other frames.
"""

import numba
import numpy as np

DELAY_TAPS = 16
_EARLIEST_TAP = -6


def delay_basis(subcarriers: np.ndarray) -> np.ndarray:
    """(taps, subcarriers): a tapered inverse transform that allows for the gaps between subcarriers."""
    position = (subcarriers - subcarriers[0] + 1) / (np.ptp(subcarriers) + 2)
    taps = np.arange(_EARLIEST_TAP, _EARLIEST_TAP + DELAY_TAPS)[:, None]
    return (np.sin(np.pi * position) ** 2 * np.exp(2j * np.pi * taps * position) / len(position)).astype(np.complex64)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def antenna_products(csi: np.ndarray, out: np.ndarray) -> None:
    """Each antenna times the next one's conjugate. They share an oscillator and a clock, so the offsets cancel."""
    _, antennas, width = csi.shape
    pairs = out.shape[1] // (2 * width)
    for frame in range(len(csi)):
        scale = np.float32(1 / _power(csi[frame]))
        for pair in range(pairs):
            for k in range(width):
                product = csi[frame, pair, k] * np.conj(csi[frame, (pair + 1) % antennas, k]) * scale
                out[frame, 2 * (pair * width + k)] = product.real
                out[frame, 2 * (pair * width + k) + 1] = product.imag


@numba.njit(cache=True, nogil=True, error_model="numpy")
def sanitized(csi: np.ndarray, subcarriers: np.ndarray, out: np.ndarray) -> None:
    """One antenna's values without the phase that is constant, or linear in the subcarrier."""
    level = np.empty(csi.shape[1:], np.complex64)
    for frame in range(len(csi)):
        _remove_slope(csi[frame], subcarriers, level)
        total = level[0].sum()
        turn = np.conj(total) / max(abs(total), np.float32(1e-20))
        for k in range(csi.shape[2]):
            value = level[0, k] * turn
            out[frame, 2 * k], out[frame, 2 * k + 1] = value.real, value.imag


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def delay_profile(csi: np.ndarray, subcarriers: np.ndarray, basis: np.ndarray, out: np.ndarray) -> None:
    """Each antenna's amplitude by path delay, around the mean delay, which the timing offset would move."""
    level = np.empty(csi.shape[1:], np.complex64)
    for frame in range(len(csi)):
        _remove_slope(csi[frame], subcarriers, level)
        for antenna in range(len(level)):
            for tap in range(len(basis)):
                total = np.complex64(0)
                for k in range(len(subcarriers)):
                    total += level[antenna, k] * basis[tap, k]
                out[frame, antenna * len(basis) + tap] = np.sqrt(total.real**2 + total.imag**2)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _power(frame: np.ndarray) -> float:
    total = 0.0
    for value in frame.flat:
        total += value.real * value.real + value.imag * value.imag
    return max(total / frame.size, 1e-30)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _remove_slope(frame: np.ndarray, subcarriers: np.ndarray, level: np.ndarray) -> None:
    """The slope comes from neighbours at the usual spacing, which needs no unwrapping."""
    spacing = subcarriers[min(1, len(subcarriers) - 1)] - subcarriers[0]
    step = 0j
    for antenna in range(len(frame)):
        for k in range(1, len(subcarriers)):
            if subcarriers[k] - subcarriers[k - 1] == spacing:
                step += frame[antenna, k] * np.conj(frame[antenna, k - 1])
    back = np.exp(-1j * np.angle(step) / max(spacing, 1))
    turn, at = complex(_power(frame) ** -0.5), subcarriers[0]
    for k in range(len(subcarriers)):
        while at < subcarriers[k]:
            turn, at = turn * back, at + 1
        for antenna in range(len(frame)):
            level[antenna, k] = frame[antenna, k] * turn
