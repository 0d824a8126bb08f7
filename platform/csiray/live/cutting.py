"""When a live stream is cut into the model's samples, and how: by the functions that made the training set."""

from collections.abc import Mapping

import numpy as np

from csiray.datasets.specs import InputSpec
from csiray.errors import InputError
from csiray.features.clips import frames_ns, make_clip, resample, stride_of
from csiray.features.groups import WindowFeatures
from csiray.features.power import normalized_amplitude
from csiray.features.windows import grid_ns


class Cutter:
    """`reach` is how far a sample extends before and after its instant, in nanoseconds."""

    def __init__(self, inputs: InputSpec) -> None:
        self._inputs, self._windows = inputs, None
        if inputs.radio and inputs.window:
            self._rate_hz = inputs.window.labeled_hz
            self._windows = WindowFeatures(inputs.radio.layout, inputs.window)
            self.reach = self._windows.reach_ns
        elif inputs.radio and inputs.clip and inputs.clip.rate_hz:
            self._rate_hz = inputs.clip.rate_hz / stride_of(inputs.clip)
            self._edges_ns = frames_ns(np.arange(inputs.clip.length + 1) - inputs.clip.length / 2, inputs.clip.rate_hz)
            self.reach = -int(self._edges_ns[0]), int(self._edges_ns[-1])
        else:
            raise InputError(
                "This model was trained on trials with no times, so a stream cannot be cut for it. "
                "Send whole clips, or train on captures with data.clip.rate_hz."
            )

    def instants_ns(self, start_ns: int, stop_ns: int) -> np.ndarray:
        return grid_ns(self._rate_hz, start_ns, stop_ns)

    def per_frame(self, csi: np.ndarray, rssi: np.ndarray) -> np.ndarray:
        """What is kept of each frame. It is computed once, however many samples the frame is in."""
        return self._windows.per_frame(csi, rssi) if self._windows else normalized_amplitude(csi).reshape(csi.shape)

    def cut(
        self, heard: Mapping[int, tuple[np.ndarray, np.ndarray]], at_ns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features (instants, stations, ...) and present, from times and `per_frame` values by station."""
        clip = self._inputs.clip
        present = np.zeros((len(at_ns), len(self._inputs.stations)), bool)
        features = np.zeros((*present.shape, *self._inputs.shape), np.float32)
        for station, (time_ns, values) in heard.items():
            if self._windows:
                present[:, station] = self._windows.windows(time_ns, values, at_ns, features[:, station])
            elif clip:
                for row, middle_ns in enumerate(at_ns):
                    regular, share = resample(time_ns, values, middle_ns + self._edges_ns)
                    if share >= clip.min_share:
                        features[row, station], present[row, station] = make_clip(regular, clip), True
        return features, present
