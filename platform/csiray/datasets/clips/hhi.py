"""HHI (Alazrai et al., Mendeley Data 3dhn4xnjxw): a MATLAB cell of packets for each trial."""

from collections.abc import Sequence

import numpy as np

from csiray.captures.origin import Origin
from csiray.datasets.clips.loader import Loader, as_frames, contents
from csiray.errors import InputError

_VARIABLE = "Raw_Cell_Matrix"
_STEADY_STATE = "I13"
_PACKET = (2, 3, 30)


class HHI(Loader):
    def trials(self, file: Origin) -> Sequence[np.ndarray]:
        """The interaction's packets, and steady state only as far as the clip's length needs it."""
        from scipy.io import loadmat
        from scipy.io.matlab import MatReadError

        data = contents(file)
        try:
            packets = loadmat(data, variable_names=[_VARIABLE])[_VARIABLE].ravel()
            kept = [packet for packet in packets if packet["CSI"].item().shape == _PACKET]
            csi = np.stack([packet["CSI"].item() for packet in kept])
            active = np.array([packet["label"].item().item() != _STEADY_STATE for packet in kept])
        except (MatReadError, LookupError, NotImplementedError, OSError, TypeError, ValueError) as error:
            raise InputError(
                f"{file.name}: is not an HHI trial, with {_PACKET} packets in {_VARIABLE} ({error!r}). "
                "Download it again, or remove it."
            ) from None
        start = min(int(active.argmax()), max(len(csi) - self.clip.length, 0))
        return [csi[start : max(start + self.clip.length, len(csi) - int(active[::-1].argmax()))]]

    def frames(self, trial: np.ndarray, name: str) -> np.ndarray:
        """Receive antennas are the channels, and the two transmit antennas lie side by side."""
        if trial.shape[1:] != _PACKET:
            raise InputError(f"{name}: has shape {trial.shape}, and an HHI trial is (packets, 2, 3, 30).")
        return as_frames(trial.transpose(0, 2, 1, 3), _PACKET[1], name)
