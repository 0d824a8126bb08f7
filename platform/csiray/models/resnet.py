"""The parts of ResNet18 (He et al., 2016), with strides given per axis as (time, subcarrier)."""

from torch import Tensor, nn

Stride = tuple[int, int]


def convolution(in_channels: int, out_channels: int, size: int, stride: Stride = (1, 1)) -> nn.Sequential:
    """A padded convolution and its batch normalisation.

    The weights keep PyTorch's default initialisation. Under batch normalisation the effective learning rate
    goes as 1 / |weight|^2, and He's larger weights leave short schedules at the paper's rate undertrained.
    """
    layer = nn.Conv2d(in_channels, out_channels, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(out_channels))


class BasicBlock(nn.Module):
    """Two 3 x 3 convolutions beside a shortcut."""

    def __init__(self, in_channels: int, out_channels: int, stride: Stride = (1, 1)) -> None:
        super().__init__()
        self.first = convolution(in_channels, out_channels, 3, stride)
        self.second = convolution(out_channels, out_channels, 3)
        reshapes = stride != (1, 1) or in_channels != out_channels
        self.shortcut = convolution(in_channels, out_channels, 1, stride) if reshapes else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        residual = self.second(self.first(features).relu_())
        return residual.add_(self.shortcut(features)).relu_()


def stage(in_channels: int, out_channels: int, stride: Stride) -> nn.Sequential:
    """One of ResNet18's four layers: two blocks, of which the first is strided."""
    return nn.Sequential(
        BasicBlock(in_channels, out_channels, stride), BasicBlock(out_channels, out_channels)
    )
