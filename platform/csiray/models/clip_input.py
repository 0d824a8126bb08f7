"""What stands between stored clips and a clip network."""

import torch
from torch import Tensor, nn

from csiray.models.base import Model
from csiray.models.extractor import hide


class ClipScaler(nn.Module):
    """Standardises each channel of clips (samples, stations, channels, time, subcarriers).

    With `remove_static`, each subcarrier's mean over the clip goes first. That mean is the room and where the
    radios stand, which tells a network the recording rather than the activity.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, stations: int, channels: int, *, remove_static: bool) -> None:
        super().__init__()
        self.remove_static = remove_static
        self.register_buffer("mean", torch.zeros(stations, channels, 1, 1))
        self.register_buffer("deviation", torch.ones(stations, channels, 1, 1))

    def fit(self, clips: Tensor, present: Tensor) -> None:
        for station in range(len(self.mean)):
            if present[:, station].any():
                heard = self._moving(clips[present[:, station], station])
                deviation, mean = torch.std_mean(heard, dim=(0, 2, 3), keepdim=True, correction=0)
                self.mean[station], self.deviation[station] = mean[0], deviation[0].clamp(min=1e-6)

    def forward(self, clips: Tensor) -> Tensor:
        return (self._moving(clips) - self.mean) / self.deviation

    def _moving(self, clips: Tensor) -> Tensor:
        return clips - clips.mean(dim=-2, keepdim=True) if self.remove_static else clips


class StackedStations(Model):
    """One network on all the stations' channels together, with zeros for a station that is missing."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, clips: Tensor, present: Tensor) -> Tensor:
        stacked = hide(clips, present).flatten(1, 2)
        return self.network(stacked.contiguous(memory_format=torch.channels_last))
