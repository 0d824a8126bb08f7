"""What a frame's phases say about the channel, once the radios' own offsets are taken out.

The loops hold a frame as float32 (2, antennas, subcarriers), real and imaginary parts apart, which the compiler can
vectorise. A frame's features never depend on the other frames.
"""

import math

import numba
import numpy as np

from csiray.features.windows import LARGEST_VALUE

DELAY_TAPS = 16
_EARLIEST_TAP = -6
_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


class PhaseFeatures:
    def __init__(self, subcarriers: np.ndarray) -> None:
        self._offsets = subcarriers - subcarriers[0]
        self._spacing = int(self._offsets[1]) if len(subcarriers) > 1 else 1
        self._is_neighbour = (np.diff(subcarriers) == self._spacing).astype(np.float32)
        # A tapered inverse transform that allows for the gaps between subcarriers.
        position = (self._offsets + 1) / (np.ptp(subcarriers) + 2)
        taps = np.arange(_EARLIEST_TAP, _EARLIEST_TAP + DELAY_TAPS)[:, None]
        basis = np.sin(np.pi * position) ** 2 * np.exp(2j * np.pi * taps * position) / len(position)
        self._basis = np.array([basis.real, basis.imag], np.float32)

    def fill(self, csi: np.ndarray, out: np.ndarray, phase: slice | None, delay: slice | None) -> None:
        """Write these columns of float32 `out` (frames, features), from complex64 (frames, antennas, subcarriers)."""
        starts = [columns.start if columns else -1 for columns in (phase, delay)]
        _fill(csi.view(np.float32), self._offsets, self._spacing, self._is_neighbour, self._basis, out, *starts)


@_compiled
def _fill(
    parts: np.ndarray,
    offsets: np.ndarray,
    spacing: int,
    is_neighbour: np.ndarray,
    basis: np.ndarray,
    out: np.ndarray,
    phase_at: int,
    delay_at: int,
) -> None:
    frame = np.empty((2, parts.shape[1], len(offsets)), np.float32)
    turns = np.empty((2, 2 * (offsets[-1] + 1)), np.float32)
    for row in range(len(parts)):
        _normalize(parts[row], frame)
        _remove_slope(frame, offsets, spacing, is_neighbour, turns)
        if phase_at >= 0 and parts.shape[1] > 1:
            _antenna_products(frame, out[row, phase_at:])
        elif phase_at >= 0:
            _without_mean_phase(frame, out[row, phase_at:])
        if delay_at >= 0:
            _delay_profile(frame, basis, out[row, delay_at:])


@_compiled
def _normalize(parts: np.ndarray, frame: np.ndarray) -> None:
    """Divide by the root mean square."""
    total = 0.0
    for antenna in range(len(parts)):
        for k in range(parts.shape[1]):
            total += parts[antenna, k] * parts[antenna, k]
    scale = np.float32(1 / math.sqrt(2 * total / parts.size + 1e-30))
    for antenna in range(len(parts)):
        for k in range(frame.shape[2]):
            frame[0, antenna, k] = parts[antenna, 2 * k] * scale
            frame[1, antenna, k] = parts[antenna, 2 * k + 1] * scale


@_compiled
def _remove_slope(
    frame: np.ndarray, offsets: np.ndarray, spacing: int, is_neighbour: np.ndarray, turns: np.ndarray
) -> None:
    """The timing offset is a phase linear in the subcarrier. Neighbours give its slope, with no unwrapping."""
    step_re = step_im = np.float32(0)
    for antenna in range(frame.shape[1]):
        re, im = frame[0, antenna], frame[1, antenna]
        for k in range(len(is_neighbour)):
            step_re += is_neighbour[k] * (re[k + 1] * re[k] + im[k + 1] * im[k])
            step_im += is_neighbour[k] * (im[k + 1] * re[k] - re[k + 1] * im[k])
    back = -math.atan2(float(step_im), float(step_re)) / spacing
    # The turn for each offset, doubling the number that are known at each pass.
    cos, sin, known = math.cos(back), math.sin(back), 1
    turns[0, 0], turns[1, 0] = 1, 0
    while known <= offsets[-1]:
        next_re, next_im = turns[0, known:], turns[1, known:]
        for k in range(known):
            next_re[k] = turns[0, k] * np.float32(cos) - turns[1, k] * np.float32(sin)
            next_im[k] = turns[0, k] * np.float32(sin) + turns[1, k] * np.float32(cos)
        cos, sin, known = cos * cos - sin * sin, 2 * cos * sin, 2 * known
    for k in range(len(offsets)):
        at = np.uint64(offsets[k])
        turns[0, k], turns[1, k] = turns[0, at], turns[1, at]
    for antenna in range(frame.shape[1]):
        re, im = frame[0, antenna], frame[1, antenna]
        for k in range(len(offsets)):
            re[k], im[k] = re[k] * turns[0, k] - im[k] * turns[1, k], re[k] * turns[1, k] + im[k] * turns[0, k]


@_compiled
def _antenna_products(frame: np.ndarray, out: np.ndarray) -> None:
    """Each antenna times the next one's conjugate. They share an oscillator and a clock, so the offsets cancel."""
    _, antennas, width = frame.shape
    most = np.float32(LARGEST_VALUE)
    for one in range(antennas if antennas > 2 else 1):
        other, own = (one + 1) % antennas, out[2 * one * width :]
        for k in range(width):
            re = frame[0, one, k] * frame[0, other, k] + frame[1, one, k] * frame[1, other, k]
            im = frame[1, one, k] * frame[0, other, k] - frame[0, one, k] * frame[1, other, k]
            own[2 * k], own[2 * k + 1] = min(max(re, -most), most), min(max(im, -most), most)


@_compiled
def _without_mean_phase(frame: np.ndarray, out: np.ndarray) -> None:
    re, im = frame[0, 0], frame[1, 0]
    cos = sin = np.float32(0)
    for k in range(len(re)):
        cos += re[k]
        sin += im[k]
    size = np.float32(math.sqrt(cos * cos + sin * sin) + 1e-20)
    cos, sin = cos / size, sin / size
    for k in range(len(re)):
        out[2 * k], out[2 * k + 1] = re[k] * cos + im[k] * sin, im[k] * cos - re[k] * sin


@_compiled
def _delay_profile(frame: np.ndarray, basis: np.ndarray, out: np.ndarray) -> None:
    """Each antenna's amplitude by path delay, around the mean delay."""
    for antenna in range(frame.shape[1]):
        for tap in range(DELAY_TAPS):
            re = im = np.float32(0)
            for k in range(frame.shape[2]):
                re += frame[0, antenna, k] * basis[0, tap, k] - frame[1, antenna, k] * basis[1, tap, k]
                im += frame[0, antenna, k] * basis[1, tap, k] + frame[1, antenna, k] * basis[0, tap, k]
            out[antenna * DELAY_TAPS + tap] = math.sqrt(re * re + im * im)
