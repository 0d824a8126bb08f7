"""Clip channels that show movement and hide the room, which is what carries over to new people."""

import numpy as np
import pywt

_OCTAVES = 5
_SMOOTHING = (3, 1, 5)
_FLOOR = 1e-6


def change(compressed: np.ndarray) -> np.ndarray:
    """Amplitudes (time, antennas, subcarriers) less each subcarrier's mean, as a share of the antenna's mean."""
    return (compressed - compressed.mean(axis=0)) / _level(compressed)


def motion(frames: np.ndarray, steps: int) -> list[np.ndarray]:
    """Ten maps (steps, antennas, subcarriers) of the energy of movement, from uncompressed frames.

    They are five octaves around the speed at which compression cuts off, the fastest first: with each frame's gain
    divided out, and then with it left in. How fast a body moves carries over between people far better than the
    waveform does.
    """
    fastest = max(round(np.log2(len(frames) / steps)) - _OCTAVES // 2, 1)
    steady = frames / np.maximum(frames.mean(axis=2, keepdims=True), 0.05 * _level(frames))
    return [
        _energy(band, steps)
        for signal in (steady, frames / _level(frames))
        for band in _details(signal, fastest + _OCTAVES - 1)[-_OCTAVES:]
    ]


def _level(frames: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(frames).mean(axis=(0, 2), keepdims=True), 1e-20)


def _details(frames: np.ndarray, levels: int) -> list[np.ndarray]:
    details = []
    for _ in range(levels):
        frames, detail = pywt.dwt(frames, "db4", "symmetric", axis=0)
        details.append(detail)
    return details


def _energy(band: np.ndarray, steps: int) -> np.ndarray:
    """The logarithm of the local energy, over each subcarrier's median."""
    from scipy import ndimage  # A tenth of a second, which windows need not pay.

    total = np.concatenate([np.zeros_like(band[:1]), np.cumsum(np.square(band, dtype=np.float64), axis=0)])
    edges = np.arange(steps + 1) * len(band) / steps
    first, stop = np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int).clip(max=len(band))
    pooled = (total[stop] - total[first]) / (stop - first)[:, None, None]
    energy = np.log(ndimage.uniform_filter(pooled, _SMOOTHING, mode="nearest").clip(min=0) + _FLOOR)
    return (energy - np.median(energy, axis=0)).astype(np.float32)
