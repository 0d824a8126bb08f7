"""Two ways to give several stations' clips (samples, stations, channels, time, subcarriers) to Wi-CSNet."""

import torch
from torch import Tensor, nn

from csiray.models.base import Model
from csiray.models.extractor import hide
from csiray.models.wicsnet import WiCSNet


class StackedStations(Model):
    """One network on all the stations' channels together, with zeros for a station that is missing."""

    def __init__(self, network: WiCSNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, clips: Tensor, present: Tensor) -> Tensor:
        return self.network(hide(clips, present).flatten(1, 2).contiguous(memory_format=torch.channels_last))


class EachStation(nn.Module):
    """A station encoder: the same network on each station's clip, giving (samples, stations, width)."""

    def __init__(self, network: WiCSNet) -> None:
        super().__init__()
        self.network = network
        self.width = network.embedding_width

    def forward(self, clips: Tensor) -> Tensor:
        embeddings = self.network.embed(clips.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        return embeddings.unflatten(0, (-1, clips.shape[1]))
