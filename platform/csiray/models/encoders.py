"""Station encoders (equation 8): (samples, stations, features) to (samples, stations, width).

An encoder is built as `Encoder(stations, features, width, depth, dropout)`, has the attribute `width`, and
never mixes stations.
"""

from collections.abc import Callable

from torch import Tensor, nn

from csiray.models.blocks import blocks


class IdentityEncoder(nn.Identity):
    def __init__(self, stations: int, features: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.width = features


class MlpEncoder(nn.Module):
    def __init__(self, stations: int, features: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.blocks = blocks(features, width, depth, dropout, stations)

    def forward(self, features: Tensor) -> Tensor:
        return self.blocks(features.flatten(1)).unflatten(1, (-1, self.width))


ENCODERS: dict[str, Callable[[int, int, int, int, float], nn.Module]] = {
    "identity": IdentityEncoder,
    "mlp": MlpEncoder,
}
