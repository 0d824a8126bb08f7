"""The features of a window, in groups. Each is a mean over its frames, or a function of such means."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from csiray.captures import Layout
from csiray.config.data import WindowConfig
from csiray.features.phase import DELAY_TAPS, PhaseFeatures
from csiray.features.power import normalized_amplitude
from csiray.features.windows import LARGEST_VALUE, reach_ns, window_means

MEANINGS = {
    "amplitude": "the mean of each frame's amplitudes over their root mean square, by antenna and then subcarrier",
    "deviation": "the logarithm of those amplitudes' standard deviation plus 0.01",
    "phase": "the mean product of neighbouring antennas, or one antenna's sanitised values, as real and imaginary",
    "delay": "the logarithm of the mean amplitude at 16 path delays plus 0.001, by antenna",
    "rssi": "the mean RSSI in units of 100 dB, or 0 if the format has none",
}


class WindowFeatures:
    """One station's frames to its windows. Datasets, predictions and live streams all go through this."""

    def __init__(self, layout: Layout, window: WindowConfig) -> None:
        antennas, width = len(layout.antennas), len(layout.subcarriers)
        sizes = {
            "amplitude": antennas * width,
            "deviation": antennas * width,
            "phase": 2 * width * (antennas if antennas > 2 else 1),
            "delay": antennas * DELAY_TAPS,
            "rssi": 1,
        }
        groups: Sequence[str] = window.features or ("amplitude",)
        ends = list(accumulate(sizes[group] for group in groups))
        self.columns = {group: slice(end - sizes[group], end) for group, end in zip(groups, ends, strict=True)}
        self.count = ends[-1]
        self.reach_ns = reach_ns(window.width_s, window.align)
        self._phases = PhaseFeatures(np.array(layout.subcarriers))

    def per_frame(self, csi: np.ndarray, rssi: np.ndarray) -> np.ndarray:
        """float32 (frames, count): what the windows average, from (frames, antennas, subcarriers) and (frames,)."""
        amplitude, columns = normalized_amplitude(csi), self.columns
        if len(columns) == 1:
            return amplitude
        values = np.empty((len(csi), self.count), np.float32)
        values[:, columns["amplitude"]] = amplitude
        if "deviation" in columns:
            np.minimum(np.square(amplitude, out=amplitude), LARGEST_VALUE, out=values[:, columns["deviation"]])
        if "phase" in columns or "delay" in columns:
            self._phases.fill(csi, values, columns.get("phase"), columns.get("delay"))
        if "rssi" in columns:
            values[:, columns["rssi"]] = np.nan_to_num(rssi[:, None] / 100).clip(-LARGEST_VALUE, LARGEST_VALUE)
        return values

    def windows(self, time_ns: np.ndarray, values: np.ndarray, at_ns: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Fill `out` (windows, count) from `per_frame` values at ascending times. Returns `present` (windows,)."""
        (means, present), columns = window_means(time_ns, values, at_ns, self.reach_ns), self.columns
        if "deviation" in columns:
            variance = means[:, columns["deviation"]] - np.square(means[:, columns["amplitude"]])
            means[:, columns["deviation"]] = np.log(np.sqrt(variance.clip(min=0)) + np.float32(0.01))
        if "delay" in columns:
            means[:, columns["delay"]] = np.log(means[:, columns["delay"]] + np.float32(0.001))
        means[~present] = 0
        out[:] = means
        return present
