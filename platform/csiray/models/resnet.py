"""The parts of ResNet18 (He et al., 2016), with strides given per axis as (time, subcarrier)."""

from torch import Tensor, nn

Stride = tuple[int, int]


class TimeLast(nn.Sequential):
    """Run layers on a (batch, channels, subcarriers, time) view of the features, and view the result back.

    CPU convolutions work along the last axis, and by layer 4 only two subcarriers are left. With time there
    instead, that layer is nearly three times as fast in bf16. The views cost nothing, and one `TimeLast`
    after another keeps the memory in that order.
    """

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.transpose(2, 3)).transpose(2, 3)


class _Subsampling(nn.Conv2d):
    """A strided 1 x 1 convolution that picks its inputs itself. With under 16 channels, oneDNN's own way of doing so
    corrupts memory in the backward pass, for some lengths (torch 2.13, bf16, channels last)."""

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.conv2d(features[..., :: self.stride[0], :: self.stride[1]], self.weight)


def convolution(in_channels: int, out_channels: int, size: int, stride: Stride = (1, 1)) -> nn.Sequential:
    """A padded convolution and its batch normalisation, for use inside `TimeLast`.

    The weights keep PyTorch's default initialisation. Under batch normalisation the effective learning rate
    goes as 1 / |weight|^2, and He's larger weights leave short schedules at the paper's rate undertrained.
    """
    kind = _Subsampling if size == 1 and in_channels < 16 else nn.Conv2d
    layer = kind(in_channels, out_channels, size, stride[::-1], padding=size // 2, bias=False)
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


def stage(in_channels: int, out_channels: int, stride: Stride) -> TimeLast:
    """One of ResNet18's four layers: two blocks, of which the first is strided."""
    return TimeLast(BasicBlock(in_channels, out_channels, stride), BasicBlock(out_channels, out_channels))
