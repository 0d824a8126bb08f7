"""Network heads: an embedding to the raw output of a task."""

from itertools import pairwise

from torch import Tensor, nn


def mlp_head(embedding: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(embedding, width), nn.ReLU(), nn.Linear(width, outputs))


class PictureDecoder(nn.Module):
    """Upsampling and convolution from (samples, embedding) to (samples, height, width, 3).

    It starts at zero output. The last doubling is a pixel shuffle, so no convolution runs at full size.
    """

    def __init__(self, embedding: int, channels: int, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size
        self.seed_shape = (-(-size[0] // 16), -(-size[1] // 16), channels)
        self.seed = nn.Linear(embedding, self.seed_shape[0] * self.seed_shape[1] * channels)
        widths = [channels, channels, max(channels // 2, 8), max(channels // 4, 8)]
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            layers += [
                nn.Upsample(scale_factor=2),
                nn.Conv2d(inputs, outputs, 3, padding=1),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
        last = nn.Conv2d(widths[-1], 3 * 4, 3, padding=1)
        for values in last.parameters():
            nn.init.zeros_(values)
        self.layers = nn.Sequential(*layers, last, nn.PixelShuffle(2))

    def forward(self, embedding: Tensor) -> Tensor:
        seed = self.seed(embedding).unflatten(1, self.seed_shape).permute(0, 3, 1, 2)
        return self.layers(seed).permute(0, 2, 3, 1)[:, : self.size[0], : self.size[1]]
