"""From paths to the frequency response on OFDM subcarriers."""

from typing import NamedTuple

import numpy as np
from numba import njit

from csiray.simulate.propagation import LIGHT_M_S, Paths

SPACING_HZ = 312_500.0
_FRAMES_PER_TILE = 128


class Band(NamedTuple):
    """A WiFi channel of `fft_size` subcarriers. Those with `lowest <= |k| <= highest` carry signal."""

    carrier_hz: float
    fft_size: int
    lowest: int
    highest: int

    @property
    def subcarriers(self) -> np.ndarray:
        """The signed index k of each bin, in FFT order."""
        return np.fft.ifftshift(np.arange(self.fft_size) - self.fft_size // 2)

    @property
    def occupied(self) -> np.ndarray:
        distance = np.abs(self.subcarriers)
        return (self.lowest <= distance) & (distance <= self.highest)


def response(paths: Paths, band: Band) -> np.ndarray:
    """H(f) = sum of gain * exp(-2 pi j f length / c): complex64 `(frames, fft_size)` in FFT order."""
    delays_s = paths.lengths_m.T / LIGHT_M_S
    edge_hz = band.carrier_hz - SPACING_HZ * (band.fft_size // 2)
    first = paths.gains.T.astype(np.complex64) * _phasor(-edge_hz * delays_s)
    return _sum_geometric(
        np.ascontiguousarray(first), np.ascontiguousarray(_phasor(-SPACING_HZ * delays_s)), band.fft_size
    )


def _phasor(turns: np.ndarray) -> np.ndarray:
    # Whole turns go in float64, so that the fast float32 sine loses nothing.
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.cos(angle) + 1j * np.sin(angle)


@njit(cache=True)
def _sum_geometric(first: np.ndarray, step: np.ndarray, fft_size: int) -> np.ndarray:
    """Sum first * step^n over paths, both `(paths, frames)`, for n from the lower band edge upwards.

    Frames are innermost and the real and imaginary parts are apart, which lets the loop use SIMD.
    """
    paths, frames = first.shape
    out = np.empty((frames, fft_size), np.complex64)
    state = np.empty((paths, 4, _FRAMES_PER_TILE), np.float32)
    sum_re, sum_im = np.empty(_FRAMES_PER_TILE, np.float32), np.empty(_FRAMES_PER_TILE, np.float32)
    for start in range(0, frames, _FRAMES_PER_TILE):
        count = min(_FRAMES_PER_TILE, frames - start)
        for path in range(paths):
            for i in range(count):
                value, ratio = first[path, start + i], step[path, start + i]
                state[path, 0, i], state[path, 1, i] = value.real, value.imag
                state[path, 2, i], state[path, 3, i] = ratio.real, ratio.imag
        for n in range(fft_size):
            sum_re[:] = 0
            sum_im[:] = 0
            for path in range(paths):
                re, im, step_re, step_im = state[path, 0], state[path, 1], state[path, 2], state[path, 3]
                for i in range(count):
                    a, b, c, d = re[i], im[i], step_re[i], step_im[i]
                    sum_re[i] += a
                    sum_im[i] += b
                    re[i], im[i] = a * c - b * d, a * d + b * c
            column = (n + fft_size // 2) % fft_size
            for i in range(count):
                out[start + i, column] = complex(sum_re[i], sum_im[i])
    return out
